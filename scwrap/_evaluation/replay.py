"""Votes on subsets of one question's samples, through the library's own loop and count."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean
from typing import NamedTuple, cast

from scwrap._answers.reading import Reading
from scwrap._evaluation.grading import Grader
from scwrap._options import Adaptive, PollOptions, VoteOptions
from scwrap._sample import Sample
from scwrap._sampling.bill import TOKENS_A_SECOND
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import hold_vote
from scwrap._sampling.mix import Mix
from scwrap._sampling.source import Order, Source, rough_tokens
from scwrap._voting.count import count
from scwrap._voting.read_sample import ReadSample, grouped
from scwrap._voting.sides import Sides

Run = Sequence[ReadSample]


class Mark(NamedTuple):
    """How a method did on one question, as means over the runs."""

    right: float
    samples: float
    tokens: float | None


class Replayed(NamedTuple):
    """One vote. Its `confidence` is 0 if it has no answer to accept."""

    right: bool
    confidence: float
    samples: Run
    waves: int  # How many times it went back for samples, with the first.
    is_unanimous: bool


class _Recording(Source):
    """Gives a run's samples by their places.

    They come `together` at a time, after a wait that goes with their length, or else all at once.
    """

    def __init__(self, run: Run, together: int | None) -> None:
        super().__init__()
        self._run, self._together = run, together
        self.requests = 0

    def samples_per_request(self) -> int:
        return self._together or len(self._run)

    async def draw(self, order: Order) -> list[Sample]:
        order.under_way()
        self.requests += 1
        samples = [self._run[index].sample for index in order.indices]
        if self._together:
            await asyncio.sleep(max(map(length_of, samples)) / TOKENS_A_SECOND)
        return samples


class _Readings:
    """Stands in for a reader, as each sample has been read already."""

    calls_out = False

    def __init__(self, pool: Run) -> None:
        self._readings = {id(each.sample): each.reading for each in pool}

    def read(self, sample: Sample) -> Reading:
        return self._readings[id(sample)]


def length_of(sample: Sample) -> int:
    return sample.tokens or rough_tokens(sample.text)


class Replay:
    """The runs of one question. Each is an order of its samples, and a vote takes the first n.

    If `models` are named, only their samples are used, and they take turns.
    """

    def __init__(
        self, grader: Grader, n: int, runs: int, *, fresh: bool, models: Sequence[str] = ()
    ) -> None:
        self._grader, self._models = grader, models
        pool = self.pool = [x for x in grader.samples if not models or x.sample.model in models]
        if fresh:
            orders = [pool[start : start + n] for start in range(0, len(pool), n)][:runs]
        else:
            # Seeded by the question alone, so that neither its place nor its fellows matter.
            rng = random.Random(f"{grader.case.prompt or grader.case.place.rpartition(',')[2]}")
            size = len(pool) if len(models) > 1 else min(n, len(pool))
            orders = [rng.sample(pool, size) for _ in range(runs)]
        self.runs = [self._in_turn(order)[:n] for order in orders]
        self._readings = _Readings(pool)
        right = [grader.is_right(read.reading) for read in pool]
        self._share = fmean(right)
        #: Whether every vote is right, if every vote must come out the same way, as many do.
        self.foregone = True if all(right) else None if any(right) else False
        self.has_tokens = all(p.sample.tokens is not None or p.sample.error for p in pool)

    def single(self) -> Mark:
        """The mean over the whole pool, which is what the runs would only estimate."""
        return self._mark(self._share, [[read] for read in self.pool])

    def greedy(self) -> Mark | None:
        if (read := self._grader.greedy) is None:
            return None
        return Mark(self._grader.is_right(read.reading), 1, read.sample.tokens)

    def fixed(self, n: int, options: VoteOptions) -> Mark:
        if n == 1:
            return self.single()
        votes = [run[:n] for run in self.runs]
        if self.foregone is not None:
            return self._mark(self.foregone, votes)
        if all(len(vote) == len(self.pool) for vote in votes):
            votes = votes[:1]
        sides = (_sides(vote, options) for vote in votes)
        return self._mark(fmean(self._grader.is_right(x.winning_reading) for x in sides), votes)

    async def votes(
        self, rule: int | Adaptive, options: VoteOptions, runs: int | None = None
    ) -> list[Replayed]:
        """A vote for each run, as a run of many votes would hold it."""
        if isinstance(rule, int) and all(len(run) == len(self.pool) for run in self.runs):
            return [await self.vote(self.pool, rule, options)] * len(self.runs[:runs])
        return [await self.vote(run, rule, options) for run in self.runs[:runs]]

    async def vote(
        self, run: Run, rule: int | Adaptive, options: VoteOptions, together: int | None = None
    ) -> Replayed:
        """With `together`, the samples that a request holds, a caller is waiting for the vote."""
        if isinstance(rule, int):
            (result, sides, _), waves = count(_sides(run, options)), 1
        else:
            models = len(self._by_model(run))
            members = [_Recording(run, together) for _ in range(models)]
            source = Mix(members, [None] * models) if models > 1 else members[0]
            own = replace(rule, max=min(rule.max, len(run)))
            inbox = Inbox(self._readings, cast(PollOptions, {**options, "n": own}))
            held = await hold_vote(source, inbox, is_awaited=together is not None)
            result, sides, waves = held.result, held.sides, members[0].requests
        return Replayed(
            self._grader.is_right(sides.winning_reading),
            0.0 if result.answer is None else result.confidence,
            sides.samples,
            waves,
            is_unanimous=all(len(decision.counts) == 1 for decision in sides.decisions),
        )

    def mark(self, votes: Sequence[Replayed]) -> Mark:
        return self._mark(fmean(vote.right for vote in votes), [vote.samples for vote in votes])

    def _by_model(self, samples: Run) -> list[list[ReadSample]]:
        if len(self._models) < 2:
            return [list(samples)]
        groups = grouped(samples, lambda read: read.sample.model)
        return sorted(groups, key=lambda group: self._models.index(group[0].sample.model))

    def _in_turn(self, samples: Run) -> list[ReadSample]:
        return list(chain.from_iterable(zip(*self._by_model(samples), strict=False)))

    def _mark(self, right: float, votes: Sequence[Run]) -> Mark:
        tokens = sum([read.sample.tokens or 0 for vote in votes for read in vote]) / len(votes)
        samples = sum(map(len, votes)) / len(votes)
        return Mark(float(right), samples, tokens if self.has_tokens else None)


def _sides(vote: Run, options: VoteOptions) -> Sides:
    """Ties go to the earliest drawn, so the vote is put back in the order of its pool."""
    return Sides(sorted(vote, key=lambda read: read.index), options)
