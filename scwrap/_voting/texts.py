"""Ranking replies in text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

from scwrap._answers.wording import DENIAL
from scwrap._voting.grouping import groups_of, in_passing
from scwrap._voting.likeness import Terms, likeness, support
from scwrap._voting.ranking import Ranking
from scwrap._voting.read_sample import Group, ReadSample, grouped
from scwrap._voting.stopping import Decision


class Texts(Ranking):
    """Replies that give no answer may all mean one thing, so an answer must beat them together."""

    def __init__(
        self,
        samples: Sequence[ReadSample],
        weights: Mapping[ReadSample, float],
        declines: Sequence[ReadSample] = (),
    ) -> None:
        self.samples, self.weights, self._declines = samples, weights, declines
        self.groups = self.ranked(groups_of(samples))
        self.is_declined = False
        answers = [group for group in self.groups if not _gives_no_answer(group)]
        silent = [s for group in self.groups if _gives_no_answer(group) for s in group.members]
        voters = len(samples) + len(declines)
        is_most = 2 * (len(silent) + len(declines)) > voters
        together = [*silent, *declines] if is_most else silent
        pooled = Group(sorted(together, key=lambda sample: sample.index), is_rest=True)
        sides = self.ranked([*answers, pooled]) if silent else answers
        self.decisions = [self.decision(sides, is_wording=not all(map(_is_sure, sides[:2])))]
        if sides[0] is not pooled:
            self.groups.sort(key=lambda group: group is not sides[0])
            return
        self.groups.sort(key=_gives_no_answer, reverse=True)
        # Beside plain declines, replies that deny something are declines in other words.
        denials = sum(group.size for group in self.groups if group.term == DENIAL)
        with_denials = 2 * (len(declines) + denials) > voters and len(declines) >= denials
        self.is_declined = with_denials or (is_most and len(declines) >= len(silent))
        # Copies of one wording are a side, and all the others may be one too.
        copies = max(map(len, grouped(silent, _terms)))
        if 1 < copies < len(silent):
            self.decisions.append(
                Decision.by_count([copies, len(silent) - copies], is_wording=True)
            )

    @cached_property
    def winner(self) -> ReadSample:
        group = self.groups[0]
        read = [member for member in group.members if not member.reading.is_unread]
        is_phrase = len(read) < group.size and all(s.reading.wording for s in group.members)
        if read and not (is_phrase or group.is_rest):
            return max(read, key=self.weights.__getitem__)
        terms = [*map(_terms, self.samples), *(each.wording.terms for each in self._declines)]
        shared, copies = dict(zip(self.samples, support(terms), strict=False)), Counter(terms)
        # With nothing else to go by, a few copies of one reply lose to the many that differ.
        few = range(2, (len(terms) + 1) // 2)
        return max(group.members, key=lambda s: (shared[s], copies[_terms(s)] not in few))

    def agreement(self, drawn: int) -> float:
        group = self.groups[0]
        if not group.is_rest or drawn == 1:
            return (group.size + in_passing(group, self.samples)) / drawn
        others = [_terms(sample) for sample in self.samples if sample is not self.winner]
        return likeness(_terms(self.winner), others) / (drawn - 1)


class Scores(Texts):
    """Numbers, of which the median wins."""

    def __init__(self, samples: Sequence[ReadSample], weights: Mapping[ReadSample, float]) -> None:
        self.samples, self.weights, self._declines = samples, weights, ()
        alike = grouped(samples, lambda sample: sample.reading.number)
        scale = {members[0].reading.number or Fraction(): members for members in alike}
        middle, decision = self.median(scale)
        self.groups = [Group(scale.pop(middle)), *self.ranked(map(Group, scale.values()))]
        self.decisions = [decision]


def _gives_no_answer(group: Group) -> bool:
    return group.is_rest or group.term == DENIAL


def _is_sure(group: Group) -> bool:
    return any(s.reading.is_sure and not s.reading.is_unread for s in group.members)


def _terms(sample: ReadSample) -> Terms:
    wording = sample.reading.wording
    return wording.terms if wording else frozenset([sample.reading.key])
