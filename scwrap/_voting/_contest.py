"""Who votes, for what, and who leads. Cheap enough to run as each sample lands."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from scwrap._answers import Grade
from scwrap._options import VoteOptions
from scwrap._voting._paper import Paper
from scwrap._voting._weights import weigh


class Group(NamedTuple):
    """The papers that agree, in launch order, and the sum of their weights."""

    papers: list[Paper]
    score: float

    @property
    def size(self) -> int:
        return len(self.papers)


class Race(NamedTuple):
    """One decision: the counts with the leader's first, and its lead in weight."""

    counts: tuple[int, ...]
    lead: float
    tied: bool

    @property
    def count_lead(self) -> int:
        return self.counts[0] - max(self.counts[1:], default=0) if self.counts else 0


class Contest:
    """The papers of a vote, grouped and ranked.

    `groups` are the answers, best first. `free` holds the replies in free text if those are what
    won. `races` are the decisions that led there: the action, if any sample calls a tool, and
    then the answer. `excluded` says why a paper that has an answer does not vote.
    """

    def __init__(self, papers: Sequence[Paper], options: VoteOptions) -> None:
        self.excluded = {p: p.reading.reason or "cancelled" for p in papers if not p.counted}
        self.races: list[Race] = []
        self.is_median = options.get("aggregate") == "median"
        whole = [p for p in papers if p.counted and p.reading.grade > Grade.VOID]
        calls = [paper for paper in whole if paper.reading.tools]
        texts = [paper for paper in whole if not paper.reading.tools]
        self.free = [] if self.is_median else _free_text(texts)
        answers = self._admit(texts)
        # Against a tool call, any whole reply in text is a vote to reply in text.
        self.weights = weigh(whole if calls else answers, options)
        self.groups = self._rank(_by_answer(answers))
        self.texts = Group([], 0.0)
        if calls:
            self._choose_action(whole, calls)
        if self.is_median and self.groups and not self.groups[0].papers[0].reading.tools:
            self._choose_median()
        elif self.rivals:
            self.races.append(_race(self.rivals))

    @property
    def rivals(self) -> list[Group]:
        """The groups that take the winning action."""
        if not self.groups:
            return []
        tools = self.groups[0].papers[0].reading.tools
        if tools and self.texts.papers:
            return []
        return [group for group in self.groups if group.papers[0].reading.tools == tools]

    def _admit(self, texts: list[Paper]) -> list[Paper]:
        answers = [paper for paper in texts if paper.reading.reason is None]
        strays = [paper for paper in answers if paper.reading.grade == Grade.STRAY]
        if self.free:
            self.excluded |= dict.fromkeys(answers, "open-ended")
        elif self.is_median:
            self.excluded |= {p: "not a number" for p in answers if p.reading.number is None}
        elif len(strays) <= 0.8 * len(answers):
            # If nearly all are off the list, it was the list that was misread.
            self.excluded |= dict.fromkeys(strays, "not one of the options")
        return [paper for paper in answers if paper not in self.excluded]

    def _rank(self, groups: Iterable[list[Paper]]) -> list[Group]:
        """By score, then by count, then by the earliest launched."""
        scored = [Group(g, math.fsum(map(self.weights.of.__getitem__, g))) for g in groups]
        return sorted(scored, key=lambda group: (-group.score, -group.size, group.papers[0].index))

    def _choose_action(self, whole: list[Paper], calls: list[Paper]) -> None:
        actions = self._rank(_by(whole, lambda paper: paper.reading.tools))
        self.races.append(_race(actions))
        places = {action.papers[0].reading.tools: place for place, action in enumerate(actions)}
        self.groups += self._rank(_by_answer(calls))
        self.groups.sort(key=lambda group: places[group.papers[0].reading.tools])
        if actions[0].papers[0].reading.tools:
            self.free = []
        else:
            self.texts = actions[0]

    def _choose_median(self) -> None:
        """Put first the lowest answer that has half the weight at or below it."""
        scale = sorted(self.rivals, key=lambda g: g.papers[0].reading.number or Fraction())
        scores = [Fraction(group.score) for group in scale]
        total, below, place = sum(scores), Fraction(), 0
        while 2 * (below + scores[place]) < total:
            below, place = below + scores[place], place + 1
        self.groups.remove(scale[place])
        self.groups.insert(0, scale[place])
        # The median moves only if one side comes to outweigh all the rest.
        sizes = [group.size for group in scale]
        side = max(sum(sizes[:place]), sum(sizes[place + 1 :]))
        lead = total - 2 * max(below, total - below - scores[place])
        counts = tuple(filter(None, (sum(sizes) - side, side)))
        self.races.append(Race(counts, float(lead), tied=lead == 0 and side > 0))


def _race(groups: Sequence[Group]) -> Race:
    first, *rest = groups
    counts = (first.size, *sorted((group.size for group in rest), reverse=True))
    lead = first.score - (rest[0].score if rest else 0.0)
    return Race(counts, lead, tied=bool(rest) and lead == 0)


def _by(papers: Iterable[Paper], key: Callable[[Paper], Hashable]) -> Iterable[list[Paper]]:
    groups = defaultdict(list)
    for paper in papers:
        groups[key(paper)].append(paper)
    return groups.values()


def _by_answer(papers: Iterable[Paper]) -> Iterable[list[Paper]]:
    """A bare value joins a unit only when that is the one unit given for it."""
    for same in _by(papers, lambda paper: paper.reading.key):
        if len({paper.reading.unit for paper in same} - {""}) > 1:
            yield from _by(same, lambda paper: paper.reading.unit)
        else:
            yield same


def _free_text(papers: Sequence[Paper]) -> list[Paper]:
    """The replies to choose among if the vote is open-ended, and else none."""
    replies = [paper for paper in papers if paper.reading.grade >= Grade.FREE]
    grades = Counter(paper.reading.grade for paper in replies)
    repeats = Counter(paper.reading.key for paper in replies)
    free = sum(p.reading.grade == Grade.WORDY and repeats[p.reading.key] == 1 for p in replies)
    free = free if len(replies) > 1 else 0
    # Beside a firm answer, or one that a third agree on, free text is only a failure to give one.
    loose = (repeats[p.reading.key] for p in replies if p.reading.grade == Grade.LOOSE)
    if not grades[Grade.FIRM] and max(loose, default=0) < max(2, len(replies) / 3):
        free += grades[Grade.FREE]
    return replies if 2 * free > len(replies) else []
