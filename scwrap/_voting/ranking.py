"""Samples of one kind of reply, in groups that are ranked by weight."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

from scwrap._voting.read_sample import Group, ReadSample
from scwrap._voting.stopping import Decision


class Ranking:
    """`groups` are best first, and `decisions` say how close the choice was.

    This base class serves for declines, which are all one side.
    """

    def __init__(self, samples: Sequence[ReadSample], weights: Mapping[ReadSample, float]) -> None:
        self.samples, self.weights = samples, weights
        self.groups = [Group(list(samples))]
        self.decisions = [Decision((len(samples),), self.weight(samples))]

    @cached_property
    def winner(self) -> ReadSample:
        """The one real sample to return. With nothing to choose by, it is the first launched."""
        return max(self.samples, key=lambda s: (s.reading.is_sure, bool(s.sample.text)))

    def agreement(self, drawn: int) -> float:
        return 0.0

    def weight(self, samples: Iterable[ReadSample]) -> float:
        return math.fsum(map(self.weights.__getitem__, samples))

    def ranked(self, groups: Iterable[Group]) -> list[Group]:
        """By weight, then by count, then by the earliest launched."""
        return sorted(groups, key=lambda g: (-self.weight(g.members), -g.size, g.members[0].index))

    def decision(self, ranked: Sequence[Group], *, is_wording: bool = False) -> Decision:
        first, *others = ranked
        counts = (first.size, *sorted((group.size for group in others), reverse=True))
        weights = tuple(self.weight(group.members) for group in ranked)
        return Decision(counts, weights[0] - sum(weights[1:2]), is_wording, weights)

    def median(self, scale: Mapping[Fraction, Sequence[ReadSample]]) -> tuple[Fraction, Decision]:
        """The lowest number that has half the weight at or below it."""
        numbers = sorted(scale)
        weights = [Fraction(self.weight(scale[number])) for number in numbers]
        total, below, place = sum(weights), Fraction(), 0
        while 2 * (below + weights[place]) < total:
            below, place = below + weights[place], place + 1
        # The median moves only if one side comes to outweigh all the rest.
        sizes = [len(scale[number]) for number in numbers]
        side = max(sum(sizes[:place]), sum(sizes[place + 1 :]))
        lead = total - 2 * max(below, total - below - weights[place])
        return numbers[place], Decision(tuple(filter(None, (sum(sizes) - side, side))), float(lead))
