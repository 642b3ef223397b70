"""A vote as the stopping rule sees it, and as the caller does."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from scwrap._answers.reading import Kind
from scwrap._answers.values.units import measure
from scwrap._options import Adaptive
from scwrap._result import Entry, Method, Note, Result
from scwrap._voting.confidence import confidence
from scwrap._voting.grouping import groups_of, shared_phrase
from scwrap._voting.ranking import Ranking
from scwrap._voting.read_sample import Group, ReadSample, grouped
from scwrap._voting.records import Records
from scwrap._voting.sides import Sides
from scwrap._voting.stopping import InFlight, Step, decide

_NOTES: dict[Method, str] = {
    "central": "The replies are open-ended, so this is the one most like the others.",
    "judge": "The replies were in doubt, so a judge grouped them by meaning.",
    "fields": "No two samples agreed on every field, so this one agrees most, field by field.",
}


def next_step(sides: Sides, rule: Adaptive, pending: InFlight, most_broken: int) -> Step:
    """How many samples to launch beside the `pending` ones, or the reason to stop."""
    decisions = sides.decisions
    scheme = sides.weights.scheme
    # One more sample could outweigh any lead.
    if scheme == "custom" or (scheme == "length" and rule.caution == math.inf):
        decisions = [decision._replace(lead=0) for decision in decisions]
    step = decide(rule, decisions, sides.drawn, pending, most_broken)
    is_open = sides.ranking and sides.ranking.groups[0].is_rest
    return "open_ended" if step == "settled" and is_open else step


class Count(NamedTuple):
    result: Result[Any]
    sides: Sides
    notes: list[Note]


def count(sides: Sides, *, is_judged: bool = False) -> Count:
    errors = [s.reading.error for s in sides.samples if s.reading.kind is not Kind.BROKEN]
    if errors and errors[0] and all(errors):
        raise errors[0]  # The answer function is at fault, and not the samples.
    weights = sides.weights.of
    tally, answer_of = _tally(sides, sides.ranking) if sides.ranking else ([], {})
    answer = answer_of.get(sides.winner)
    method = "judge" if is_judged else _method(sides, answer)
    notes = [Note(sides.weights.note, is_count=True)] if sides.weights.note else []
    notes += [Note(_NOTES[method])] if method in _NOTES else []
    result = Result(
        answer=answer,
        declined=sides.kind is Kind.DECLINE,
        text=sides.winner.sample.text,
        tally=tuple(tally),
        samples=tuple(s.ballot(weights.get(s, 0.0), answer_of.get(s)) for s in sides.samples),
        winner=sides.samples.index(sides.winner),
        agreement=sides.agreement,
        tied=any(each.lead == 0 and len(each.counts) > 1 for each in sides.decisions),
        confidence=0.0 if method == "central" else _confidence(sides),
        weighting=sides.weights.scheme,
        method=method,
        field_agreement=_field_agreement(sides),
        notes=tuple(note.text for note in notes),
    )
    return Count(result, sides, notes)


def _tally(sides: Sides, ranking: Ranking) -> tuple[list[Entry[Any]], dict[ReadSample, Any]]:
    """An entry for each group, the winner's first, and the answer that each sample counts for."""
    groups = sorted(_all_groups(sides, ranking), key=lambda g: ranking.winner not in g.members)
    has_units = _needs_units(sides.voters)
    entries: list[Entry[Any]] = []
    answer_of: dict[ReadSample, Any] = {}
    for group in groups:
        answer = _answer(group, ranking.winner, with_unit=has_units)
        entries.append(Entry(answer, group.size, ranking.weight(group.members)))
        answer_of |= dict.fromkeys(group.members, answer)
    # A reply that gives no answer and agrees with no other is listed only to show that it won.
    listed = [entry for entry in entries if entry.answer is not None or entry.count > 1]
    return listed if not listed or listed[0] is entries[0] else [entries[0], *listed], answer_of


def _needs_units(voters: Sequence[ReadSample]) -> bool:
    """Whether bare numbers would mislead. "14 eggs" and "4 boxes" differ without their nouns."""
    given = {(each.reading.key, each.reading.details.unit) for each in voters}
    given = {(key, unit) for key, unit in given if unit}
    units = {unit for _, unit in given}
    are_nouns = all(map(_is_noun, units))
    return len({key for key, _ in given}) < len(given) if are_nouns else len(units) > 1


def _is_noun(unit: str) -> bool:
    return unit.isalpha() and measure(unit) is None


def _all_groups(sides: Sides, ranking: Ranking) -> list[Group]:
    """The groups of the kind that won, then the others. Only copies among the rest are a group."""
    leading = set(ranking.samples)
    losers = (sample for sample in sides.voters if sample not in leading)
    others: list[Group] = []
    for alike in grouped(losers, lambda sample: (sample.reading.kind, sample.reading.tools)):
        if (kind := alike[0].reading.kind) is Kind.DECLINE:
            others.append(Group(alike))
        else:
            others += (
                groups_of(alike) if kind is Kind.TEXT else Records(alike, ranking.weights).groups
            )
    groups = []
    for group in (*ranking.groups, *ranking.ranked(others)):
        copies = grouped(group.members, lambda s: s.wording.tokens) if group.is_rest else None
        groups += [Group(members, is_rest=True) for members in copies] if copies else [group]
    return groups


def _answer(group: Group, winner: ReadSample, *, with_unit: bool) -> Any:
    """The group's answer in its commonest spelling."""
    read = [sample.reading for sample in group.members if sample.reading.reason is None]
    if group.is_rest or not read:
        return shared_phrase(group)
    best = winner.reading if any(each is winner.reading for each in read) else read[0]
    if not isinstance(best.value, str):
        return best.value
    spellings = Counter(each.value for each in read if isinstance(each.value, str))
    shown = min(spellings, key=lambda text: (-spellings[text], len(text), text))
    unit = max(each.details.unit for each in read)
    if not (unit and with_unit) or shown.endswith(unit):
        return shown
    if unit in "$€£¥₹":
        return unit + shown
    if _is_noun(unit):  # It is kept as a stem, such as "appl", which nobody wrote.
        written = re.findall(rf"\b{unit}\w{{0,3}}\b", group.members[0].sample.text)
        unit = written[-1] if written else unit
    return f"{unit} {shown}" if unit.endswith("=") else f"{shown} {unit}"


def _method(sides: Sides, answer: object) -> Method:
    if sides.is_median:
        return "median"
    if sides.kind is Kind.TEXT and answer is None:
        return "central"
    records = sides.ranking
    all_differ = isinstance(records, Records) and len(records.groups) == len(records.samples) > 1
    return "fields" if all_differ and len(sides.winner.reading.fields) > 1 else "vote"


def _confidence(sides: Sides) -> float:
    """That of the closest decision. A decline has none, so that no review gate accepts it."""
    ranking = sides.ranking
    if ranking is None or sides.kind is Kind.DECLINE:
        return 0.0
    decisions = list(sides.decisions)
    if isinstance(ranking, Records) and ranking.content:
        decisions.append(ranking.decision(ranking.groups))
    return min(confidence(decision.counts, sides.drawn) for decision in decisions)


def _field_agreement(sides: Sides) -> dict[str, float]:
    winner = sides.winner.reading
    held = ({(field.slot, field.key) for field in s.reading.fields} for s in sides.voters)
    holders = Counter(pair for pairs in held for pair in pairs)
    if isinstance(winner.value, set):  # The share that gives each label.
        return {label: holders[label, True] / sides.drawn for label, _ in sorted(holders, key=str)}
    closed = [field for field in winner.fields if field.path and field.style != "prose"]
    return {field.path: holders[field.slot, field.key] / sides.drawn for field in closed}
