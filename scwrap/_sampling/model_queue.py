"""The samples of a vote that one model has still to be asked for."""

import asyncio
from collections import deque
from collections.abc import Container

from scwrap._sampling.source import FAILURES_IN_A_ROW, Source


class ModelQueue:
    """Samples wait as numbers, not tasks, so ten thousand behind a rate limit cost nothing."""

    def __init__(self, source: Source, place: int, models: int) -> None:
        self.source, self.place, self._step = source, place, models
        self.queued: deque[int] = deque()
        #: By their first samples, the requests that are waiting their turn.
        self.waiting: dict[int, asyncio.Task[None]] = {}
        self.arrived = 0
        self.first_error: Exception | None = None
        #: Whether the model has given a copy, and so has nothing new to give.
        self.has_copies = False
        self._next = place

    @property
    def is_failing(self) -> bool:
        """Whether it has spent its budget for failure. A sample that arrives restores it."""
        is_spent = self.source.failures_in_a_row >= FAILURES_IN_A_ROW + self.arrived // 2
        return is_spent or self.source.lasting_error is not None

    @property
    def is_stopped(self) -> bool:
        return self.has_copies or self.is_failing

    def next_index(self, saved: Container[int]) -> int:
        while self._next in saved:
            self._next += self._step
        return self._next

    def add_next(self) -> int:
        self.queued.append(index := self._next)
        self._next += self._step
        return index

    def next_request(self) -> range | None:
        """The samples for one more request, if there is room for one."""
        queued, step = self.queued, self._step
        if not queued or self.is_stopped or len(self.waiting) >= self.source.most_waiting():
            return None
        first = queued.popleft()
        end, limit = first + step, first + step * self.source.samples_per_request()
        while end < limit and queued and queued[0] == end:
            end = queued.popleft() + step
        return range(first, end, step)
