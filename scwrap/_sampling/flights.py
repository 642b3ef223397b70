"""The requests of one vote: those queued, those in flight, and the samples that have landed."""

import asyncio
import inspect
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, filterfalse, islice

from scwrap._answers.reader import Reader
from scwrap._answers.reading import Reading
from scwrap._sample import Ballot, Sample
from scwrap._sampling.source import Source, describe
from scwrap._voting.read_sample import ReadSample


class Flights:
    """Samples wait as numbers, not tasks, so ten thousand behind a rate limit cost nothing."""

    def __init__(
        self, source: Source, reader: Reader, on_sample: Callable[[Ballot], object] | None
    ) -> None:
        self.source = source
        self.papers: dict[int, ReadSample] = {}
        self.pending: set[int] = set()
        self.errors: dict[int, Exception] = {}
        self._reader = reader
        self._on_sample = on_sample
        # Not a generator over `self`: that cycle would keep every reply until a full collection.
        self._numbers = filterfalse(self.papers.__contains__, count())
        self._queue: deque[int] = deque()
        self._singly: set[int] = set()
        self._unread: dict[int, Sample] = {}
        self._tasks: dict[asyncio.Task[None], range] = {}
        self._waiting: dict[int, asyncio.Task[None]] = {}
        self._changed = asyncio.Event()
        self._crash: BaseException | None = None
        self._closed = False

    @property
    def idle(self) -> bool:
        return not self._tasks

    @property
    def all_under_way(self) -> bool:
        return not self._queue and not self._waiting

    def in_order(self) -> list[ReadSample]:
        return [self.papers[index] for index in sorted(self.papers)]

    def add(self, samples: int) -> None:
        indices = list(islice(self._numbers, samples))
        self.pending.update(indices)
        self._queue.extend(indices)
        self._launch()

    async def landing(self) -> None:
        """Wait until a request ends. A callback's exception comes out here."""
        await self._changed.wait()
        self._changed.clear()
        if self._crash is not None:
            raise self._crash

    async def read(self, index: int, sample: Sample) -> ReadSample:
        reading = self._reader.read(sample)
        if not isinstance(reading, Reading):
            reading = await reading
        self._unread.pop(index, None)
        self.pending.discard(index)
        self.papers[index] = ReadSample(index, sample, reading)
        return self.papers[index]

    async def close(self, *, salvage: bool) -> None:
        """Cancel every request and wait until it has let go of its connection."""
        self._closed = True
        tasks = dict(self._tasks)
        if not tasks:
            return
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        if salvage:
            for indices in (x for x in tasks.values() if x.start in self.pending):
                self._unread.update(zip(indices, self.source.salvage(indices), strict=False))
            for index, sample in sorted(self._unread.items()):
                # The time is up, so an async answer function is not waited for.
                if isinstance(self._reader.read(sample), Reading):
                    await self._land(index, sample)

    def unfinished(self, why: str, *, counted: bool) -> list[ReadSample]:
        """An abstention for each sample that never landed."""
        blank = Sample("", error=why)
        reading = self._reader.read(blank)
        assert isinstance(reading, Reading)
        unread = {index: replace(sample, error=why) for index, sample in self._unread.items()}
        return [ReadSample(i, unread.get(i, blank), reading, counted) for i in self.pending]

    def _launch(self) -> None:
        if self._closed or self.source.doom is not None:
            return
        while self._queue and len(self._waiting) < self.source.burst():
            first = self._queue.popleft()
            end, limit = first + 1, first + (1 if first in self._singly else self.source.batch())
            while end < limit and self._queue and self._queue[0] == end:
                end = self._queue.popleft() + 1
            task = asyncio.create_task(self._fly(range(first, end)))
            self._tasks[task], self._waiting[first] = range(first, end), task
            task.add_done_callback(self._ended)

    def _under_way(self, first: int) -> None:
        if self._waiting.pop(first, None):
            self._launch()

    async def _fly(self, indices: range) -> None:
        samples: Sequence[Sample] = ()
        try:
            samples = await self.source.draw(indices, partial(self._under_way, indices.start))
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task is None or task.cancelling():
                raise
            samples = self._failed(indices, RuntimeError("The source cancelled its own work."))
        except Exception as error:
            samples = self._failed(indices, error)
        # What a server did not send, having ignored or capped `n`, goes out again at once.
        self._queue.extendleft(reversed(indices[len(samples) :]))
        self._waiting.pop(indices.start, None)
        self._launch()
        self._unread.update(zip(indices, samples, strict=False))
        landings = [self._land(*pair) for pair in zip(indices, samples, strict=False)]
        if len(landings) == 1:
            await landings[0]
            return
        for outcome in await asyncio.gather(*landings, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    def _failed(self, indices: range, error: Exception) -> list[Sample]:
        if len(indices) > 1 and self.source.doom is None:
            self._singly.update(indices)  # One request must not take many votes with it.
            return []
        self.errors.update(dict.fromkeys(indices, error))
        return [Sample("", error=f"failed: {describe(error)}")] * len(indices)

    async def _land(self, index: int, sample: Sample) -> None:
        paper = await self.read(index, sample)
        if self._on_sample and inspect.isawaitable(called := self._on_sample(paper.ballot())):
            await called

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if not task.cancelled():
            self._crash = self._crash or task.exception()
        while self.source.doom is not None and self._waiting:
            self._waiting.popitem()[1].cancel()
        self._changed.set()
