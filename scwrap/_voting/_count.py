"""A contest as the stopping rule sees it, and as the caller does."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from scwrap._answers import Grade
from scwrap._options import VoteOptions
from scwrap._result import Entry, Method, Result
from scwrap._stopping import Standing, confidence
from scwrap._voting._central import centrality, field_support
from scwrap._voting._contest import Contest, Group, Race
from scwrap._voting._paper import Paper, ballot

_NOTES: dict[Method, str] = {
    "central": "The replies are open-ended, so this is the one most like the others.",
    "judge": "The replies are open-ended, so a judge picked the most consistent one.",
    "fields": "No two samples agreed on every field, so this one agrees most, field by field.",
}


def standing(papers: Sequence[Paper], options: VoteOptions) -> Standing:
    """The state of the closest decision that the outcome rests on."""
    contest = Contest(papers, options)
    drawn = sum(paper.counted for paper in papers)
    races = contest.races
    if not races:
        return Standing((), drawn, 0.0, open_ended=bool(contest.free))
    margin = min(min(race.lead, race.count_lead) for race in races)
    disputed = any(race.count_lead < 0 for race in races)
    open_ended = False
    if records := _records(contest):
        # Large records seldom agree whole, yet are settled once each of their fields is.
        if by_field := _closest_field(records):
            races = [*races[:-1], max(races[-1], by_field, key=lambda race: race.count_lead)]
        elif len(races) == 1:
            open_ended = _is_wordy(records)
    closest = min(races, key=lambda race: race.count_lead)
    return Standing(
        counts=tuple(sorted(closest.counts, reverse=True)),
        drawn=drawn,
        margin=0.0 if contest.weights.scheme == "custom" else max(margin, 0.0),
        disputed=disputed,
        open_ended=open_ended,
    )


def _records(contest: Contest) -> list[Paper]:
    """The records or calls in dispute, if that is what most of the answers are."""
    rivals = [] if contest.is_median else contest.rivals
    papers = [paper for group in rivals for paper in group.papers]
    records = [paper for paper in papers if paper.reading.fields]
    return records if len(rivals) > 1 and 2 * len(records) > len(papers) else []


def _is_wordy(records: Sequence[Paper]) -> bool:
    return all(paper.reading.prose.count(" ") >= 7 for paper in records)


def _closest_field(records: Sequence[Paper]) -> Race | None:
    """The closest race over one field, of those on which any two records agree."""
    values: dict[str, Counter[Hashable]] = {}
    for paper in records:
        for path, key in paper.reading.fields.items():
            values.setdefault(path, Counter())[key] += 1
    races = []
    for tally in values.values():
        counts = sorted(filter(None, [*tally.values(), len(records) - tally.total()]), reverse=True)
        is_wording = counts[0] == 1 and all(isinstance(key, str) and " " in key for key in tally)
        if not is_wording:
            races.append(Race(tuple(counts), 0.0, tied=False))
    return min(races, key=lambda race: race.count_lead, default=None)


def count(papers: Sequence[Paper], options: VoteOptions, *, pick: int | None = None) -> Result[Any]:
    """The outcome of `papers`, which are in launch order. `pick` is the index a judge chose."""
    _raise_if_all_raised(papers)
    contest = Contest(papers, options)
    drawn = sum(paper.counted for paper in papers)
    groups, races, weights = contest.groups, contest.races, contest.weights
    method: Method = "median" if contest.is_median else "vote"
    notes = [weights.note]
    if contest.rivals:
        records = _records(contest)
        if records and (_is_wordy(records) or any(len(p.reading.fields) > 1 for p in records)):
            groups, method = _by_fields(contest, records)
        winner = _best(groups[0], contest)
        if winner.reading.tools and len({p.reading.prose for p in groups[0].papers}) > 1:
            notes.append("The winning calls differ in their free text. This is the most central.")
    else:
        winner, method = _without_answer(papers, contest, pick)
    tally = _tally(groups, contest)
    support = groups[0].size if contest.rivals else contest.texts.size

    return Result(
        answer=tally[0].answer if tally else None,
        text=winner.sample.text,
        tally=tuple(tally),
        samples=tuple(ballot(p, weights.of.get(p, 0.0), contest.excluded.get(p)) for p in papers),
        winner=papers.index(winner),
        agreement=support / drawn if drawn else 0.0,
        tied=any(race.tied for race in races),
        confidence=min((confidence(race.counts, drawn) for race in races), default=0.0),
        weighting=weights.scheme,
        method=method,
        field_agreement=_field_agreement(winner, papers, drawn),
        notes=tuple(filter(None, [*notes, _NOTES.get(method)])),
    )


def _raise_if_all_raised(papers: Sequence[Paper]) -> None:
    seen = [paper.reading for paper in papers if paper.reading.grade > Grade.VOID]
    errors = [reading.error for reading in seen if reading.error is not None]
    if errors and len(errors) == len(seen):
        raise errors[0]


def _by_fields(contest: Contest, records: Sequence[Paper]) -> tuple[list[Group], Method]:
    """Where agreement on whole records picks no winner, agreement on their fields does."""
    rivals, top = contest.rivals, contest.rivals[0]
    all_differ = all(group.size == 1 for group in rivals)
    level = [g for g in rivals if all_differ or (g.score, g.size) == (top.score, top.size)]
    if len(level) == 1:
        return contest.groups, "vote"
    support = field_support(records)
    central = centrality(records) if _is_wordy(records) else {}

    def rank(group: Group) -> tuple[float, float]:
        return max((support.get(p, -math.inf), central.get(p, 0)) for p in group.papers)

    level.sort(key=rank, reverse=True)
    return level + contest.groups[len(level) :], "fields" if all_differ else "vote"


def _best(group: Group, contest: Contest) -> Paper:
    """The heaviest sample, or among tool calls the most central, and then the earliest."""
    papers = group.papers
    central = centrality(papers) if papers[0].reading.tools and len(papers) > 2 else {}
    return max(papers, key=lambda p: (central.get(p, 0), contest.weights.of[p], -p.index))


def _without_answer(
    papers: Sequence[Paper], contest: Contest, pick: int | None
) -> tuple[Paper, Method]:
    if not contest.free:
        return max(contest.texts.papers or papers, key=_usefulness), "vote"
    for paper in contest.free:
        if paper.index == pick:
            return paper, "judge"
    return max(contest.free, key=centrality(contest.free).__getitem__), "central"


def _usefulness(paper: Paper) -> tuple[int, ...]:
    sample = paper.sample
    has_content = bool(sample.text.strip() or sample.tool_calls)
    return paper.reading.grade, sample.error is None, has_content, not sample.truncated


def _tally(groups: Sequence[Group], contest: Contest) -> list[Entry[Any]]:
    units = {paper.reading.unit for group in groups for paper in group.papers} - {""}
    tally = [Entry(_shown(g, contest, len(units) > 1), g.size, g.score) for g in groups]
    if contest.texts.papers and not contest.rivals:  # Replying in text beat calling a tool.
        tally.insert(0, Entry(None, contest.texts.size, contest.texts.score))
    return tally


def _shown(group: Group, contest: Contest, with_unit: bool) -> Any:
    """The group's answer in its commonest spelling."""
    best = _best(group, contest).reading
    if not isinstance(best.value, str):
        return best.value
    spellings = Counter(p.reading.value for p in group.papers if isinstance(p.reading.value, str))
    shown = min(spellings, key=lambda text: (-spellings[text], len(text), text))
    unit = max(paper.reading.unit for paper in group.papers)
    if not (unit and with_unit) or shown.endswith(unit):
        return shown
    if unit in "$€£¥₹":
        return unit + shown
    return f"{unit} {shown}" if unit.endswith("=") else f"{shown} {unit}"


def _field_agreement(winner: Paper, papers: Sequence[Paper], drawn: int) -> dict[str, float]:
    pairs = Counter(pair for p in papers if p.counted for pair in p.reading.fields.items())
    return {path: pairs[path, key] / drawn for path, key in winner.reading.fields.items() if path}
