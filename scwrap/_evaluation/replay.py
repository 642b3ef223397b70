"""Votes on subsets of one question's samples, through the library's own loop and count."""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, cast

from scwrap._answers.reading import Reading
from scwrap._evaluation.grading import Grader
from scwrap._options import Adaptive, PollOptions, VoteOptions
from scwrap._sample import Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import hold_vote
from scwrap._sampling.source import Order, Source
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides


class Mark(NamedTuple):
    """How a method did on one question, as means over the runs."""

    right: float
    samples: float
    tokens: float | None


class _Recording(Source):
    """Gives a run's samples in order, each wave together, and their readings from before."""

    calls_out = False

    def __init__(self, run: Sequence[ReadSample]) -> None:
        super().__init__()
        self._run = run
        self._readings = {id(each.sample): each.reading for each in run}

    def samples_per_request(self) -> int:
        return len(self._run)

    async def draw(self, order: Order) -> list[Sample]:
        order.under_way()
        return [self._run[index].sample for index in order.indices]

    def read(self, sample: Sample) -> Reading:
        return self._readings[id(sample)]


class Replay:
    """The runs of one question. Each is an order of its samples, and a vote takes the first n."""

    def __init__(self, grader: Grader, n: int, runs: int, *, fresh: bool) -> None:
        self._grader = grader
        pool = grader.samples
        if fresh:
            self.runs = [pool[start : start + n] for start in range(0, len(pool), n)][:runs]
        else:
            # Seeded by the question alone, so that neither its place nor its fellows matter.
            rng = random.Random(f"{grader.case.prompt or grader.case.place.rpartition(',')[2]}")
            self.runs = [rng.sample(pool, min(n, len(pool))) for _ in range(runs)]
        right = [grader.is_right(read.reading) for read in pool]
        self._share = fmean(right)
        # In many pools, every vote must come out the same way.
        self._foregone = True if all(right) else None if any(right) else False
        self._has_tokens = all(p.sample.tokens is not None or p.sample.error for p in pool)

    def single(self) -> Mark:
        """The mean over the whole pool, which is what the runs would only estimate."""
        return self._mark(self._share, [[read] for read in self._grader.samples])

    def greedy(self) -> Mark | None:
        if (read := self._grader.greedy) is None:
            return None
        return Mark(self._grader.is_right(read.reading), 1, read.sample.tokens)

    def fixed(self, n: int, options: VoteOptions) -> Mark:
        if n == 1:
            return self.single()
        votes = [run[:n] for run in self.runs]
        return self._mark(fmean(right for right, _ in self.outcomes(votes, options)), votes)

    async def adaptive(self, rule: Adaptive, options: VoteOptions) -> Mark:
        votes = []
        for run in self.runs:
            recording, own = _Recording(run), replace(rule, max=min(rule.max, len(run)))
            inbox = Inbox(recording, cast(PollOptions, {**options, "n": own}))
            votes.append((await hold_vote(recording, inbox, is_awaited=False)).sides)
        right = fmean(self._grader.is_right(sides.winning_reading) for sides in votes)
        return self._mark(right, [sides.samples for sides in votes])

    def outcomes(
        self, votes: Sequence[list[ReadSample]], options: VoteOptions, *, agreement: bool = False
    ) -> list[tuple[bool, float]]:
        """Whether each vote is right and, if asked for, its agreement."""
        if self._foregone is not None and not agreement:
            return [(self._foregone, 0.0)] * len(votes)
        if all(len(vote) == len(self._grader.samples) for vote in votes):
            return [self._outcome(self._grader.samples, options)] * len(votes)
        # Ties go to the earliest drawn, so each vote is put back in the order of its pool.
        return [self._outcome(sorted(vote, key=lambda p: p.index), options) for vote in votes]

    def _outcome(self, samples: list[ReadSample], options: VoteOptions) -> tuple[bool, float]:
        sides = Sides(samples, options)
        return self._grader.is_right(sides.winning_reading), sides.agreement

    def _mark(self, right: float, votes: Sequence[Sequence[ReadSample]]) -> Mark:
        tokens = sum([read.sample.tokens or 0 for vote in votes for read in vote]) / len(votes)
        return Mark(right, sum(map(len, votes)) / len(votes), tokens if self._has_tokens else None)
