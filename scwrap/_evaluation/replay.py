"""Votes on subsets of one question's pool, with the library's own count and stopping rule."""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from scwrap._evaluation.grading import Grader
from scwrap._options import Adaptive, VoteOptions
from scwrap._voting.count import next_step
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides
from scwrap._voting.texts import Texts


class Mark(NamedTuple):
    """How a method did on one question, as means over the runs."""

    right: float
    samples: float
    tokens: float | None


class Replay:
    """The runs of one question. Each is an order of its samples, and a vote takes the first n."""

    def __init__(self, grader: Grader, n: int, runs: int, *, fresh: bool) -> None:
        self._grader = grader
        pool = grader.papers
        if fresh:
            self.runs = [pool[start : start + n] for start in range(0, len(pool), n)][:runs]
        else:
            # Seeded by the question alone, so that neither its place nor its fellows matter.
            rng = random.Random(f"{grader.case.prompt or grader.case.place.rpartition(',')[2]}")
            self.runs = [rng.sample(pool, min(n, len(pool))) for _ in range(runs)]
        right = [grader.is_right(paper.reading) for paper in pool]
        self._share = fmean(right)
        # In many pools, every vote must come out the same way.
        self._foregone = True if all(right) else None if any(right) else False
        self._has_tokens = all(p.sample.tokens is not None or p.sample.error for p in pool)

    def single(self) -> Mark:
        """The mean over the whole pool, which is what the runs would only estimate."""
        return self._mark(self._share, [[paper] for paper in self._grader.papers])

    def greedy(self) -> Mark | None:
        if (paper := self._grader.greedy) is None:
            return None
        return Mark(self._grader.is_right(paper.reading), 1, paper.sample.tokens)

    def fixed(self, n: int, options: VoteOptions) -> Mark:
        if n == 1:
            return self.single()
        votes = [run[:n] for run in self.runs]
        return self._mark(fmean(right for right, _ in self.outcomes(votes, options)), votes)

    def adaptive(self, rule: Adaptive, options: VoteOptions) -> Mark:
        votes = []
        for run in self.runs:
            own, drawn = replace(rule, max=min(rule.max, len(run))), 0
            while isinstance(more := next_step(run[:drawn], own, options, 0), int) and more:
                drawn += more
            votes.append(run[:drawn])
        return self._mark(fmean(right for right, _ in self.outcomes(votes, options)), votes)

    def outcomes(
        self, votes: Sequence[list[ReadSample]], options: VoteOptions, *, agreement: bool = False
    ) -> list[tuple[bool, float]]:
        """Whether each vote is right and, if asked for, its agreement."""
        if self._foregone is not None and not agreement:
            return [(self._foregone, 0.0)] * len(votes)
        if all(len(vote) == len(self._grader.papers) for vote in votes):
            return [self._outcome(self._grader.papers, options)] * len(votes)
        # Ties go to the earliest drawn, so each vote is put back in the order of its pool.
        return [self._outcome(sorted(vote, key=lambda p: p.index), options) for vote in votes]

    def _outcome(self, papers: list[ReadSample], options: VoteOptions) -> tuple[bool, float]:
        sides = Sides(papers, options)
        winner = sides.winner.reading
        if isinstance(sides.ranking, Texts):  # A group is in whatever unit any member gives.
            members = sides.winner, *sides.ranking.groups[0].members
            winner = max((member.reading for member in members), key=lambda each: each.details)
        return self._grader.is_right(winner), sides.agreement

    def _mark(self, right: float, votes: Sequence[list[ReadSample]]) -> Mark:
        tokens = sum([paper.sample.tokens or 0 for vote in votes for paper in vote]) / len(votes)
        return Mark(right, sum(map(len, votes)) / len(votes), tokens if self._has_tokens else None)
