"""The requests of one vote: those queued and those in flight."""

import asyncio
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import count, filterfalse, islice

from scwrap._sample import Missing, Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.source import FAILURES_IN_A_ROW, CostCap, Order, Source, describe


class Launcher:
    """Samples wait as numbers, not tasks, so ten thousand behind a rate limit cost nothing."""

    def __init__(self, source: Source, inbox: Inbox) -> None:
        self.source, self.inbox = source, inbox
        self.pending: set[int] = set()
        self.first_error: Exception | None = None
        #: Whether the source has given a copy, and so has nothing new to give.
        self.has_copies = False
        # Not a generator over `self`: that cycle would keep every reply until a full collection.
        self._numbers = filterfalse(inbox.samples.__contains__, count())
        self._queue: deque[int] = deque()
        self._tasks: dict[asyncio.Task[None], Order] = {}
        self._waiting: dict[int, asyncio.Task[None]] = {}
        #: The seconds that each sample took, of those that arrived.
        self.took: dict[int, float] = {}
        self._started: dict[int, float] = {}
        self._loop = asyncio.get_running_loop()
        self._clock = self._loop.time
        self._has_waited_too_long = False
        self._changed = asyncio.Event()
        self._crash: BaseException | None = None
        self._is_closed = False

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    @property
    def is_all_under_way(self) -> bool:
        return not self._queue and not self._waiting

    @property
    def is_failing(self) -> bool:
        """Whether the vote has spent its budget for failure. A sample that arrives restores it."""
        is_spent = self.source.failures_in_a_row >= FAILURES_IN_A_ROW + len(self.took) // 2
        return is_spent or self.source.lasting_error is not None

    def ages(self) -> list[float]:
        """The seconds that each pending sample has been in flight."""
        now = self._clock()
        return [now - self._started.get(index, now) for index in self.pending]

    def add(self, samples: int) -> None:
        indices = list(islice(self._numbers, samples))
        self.pending.update(indices)
        self._queue.extend(indices)
        self._launch()

    async def wait_for_change(self, seconds: float | None) -> bool:
        """Whether a request ended within `seconds`. A callback's exception comes out here."""
        self._has_waited_too_long = False
        timer = self._loop.call_later(seconds, self._stop_waiting) if seconds else None
        try:
            await self._changed.wait()
        finally:
            if timer:
                timer.cancel()
        self._changed.clear()
        if self._crash is not None:
            raise self._crash
        return not self._has_waited_too_long

    def _stop_waiting(self) -> None:
        self._has_waited_too_long = not self._changed.is_set()
        self._changed.set()

    async def close(self, *, keep_finished: bool) -> None:
        """Cancel every request and wait until it has let go of its connection."""
        self._is_closed = True
        tasks = dict(self._tasks)
        if not tasks:
            return
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        if keep_finished:
            for order in tasks.values():
                for pair in zip(order.indices, self.source.finished_part(order), strict=False):
                    self.inbox.receive(*pair)
            await self.inbox.read_the_rest()
        self.pending -= self.inbox.samples.keys()

    def _launch(self) -> None:
        if self._is_closed or self.is_failing or self.has_copies:
            return
        while self._queue and len(self._waiting) < self.source.most_waiting():
            first = self._queue.popleft()
            end, limit = first + 1, first + self.source.samples_per_request()
            while end < limit and self._queue and self._queue[0] == end:
                end = self._queue.popleft() + 1
            indices = range(first, end)
            order = Order(indices, partial(self._under_way, indices), self._requeue)
            task = self._loop.create_task(self._request(order))
            self._tasks[task], self._waiting[first] = order, task
            task.add_done_callback(self._ended)

    def _under_way(self, indices: range) -> None:
        if self._waiting.pop(indices.start, None):
            self._started |= dict.fromkeys(indices, self._clock())
            self._launch()

    def _requeue(self, indices: range) -> None:
        self._queue.extendleft(reversed(indices))
        self._launch()

    async def _request(self, order: Order) -> None:
        try:
            await self._deliver(order, await self._draw(order))
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # Left in a task, SystemExit would end the event loop.
            self._crash = self._crash or error

    async def _draw(self, order: Order) -> Sequence[Sample | Missing]:
        start = self._clock()
        try:
            samples = await self.source.draw(order)
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task is None or task.cancelling():
                raise
            return self._failed(order, RuntimeError("The source cancelled its own work."))
        except Exception as error:
            return self._failed(order, error)
        now = self._clock()
        self.took |= {i: now - self._started.get(i, start) for i in order.indices[: len(samples)]}
        self.source.failures_in_a_row = 0
        self.has_copies |= Missing("copy") in samples
        return samples

    def _failed(self, order: Order, error: Exception) -> list[Missing]:
        if isinstance(error, CostCap):
            self.source.lasting_error = error
            return [Missing("max_cost")] * len(order.indices)
        self.first_error = self.first_error or error
        self.source.failures_in_a_row += len(order.indices)
        return [Missing("failed", describe(error))] * len(order.indices)

    async def _deliver(self, order: Order, samples: Sequence[Sample | Missing]) -> None:
        arrived = list(zip(order.indices, samples, strict=False))
        for index, sample in arrived:
            self.inbox.receive(index, sample)
        self._waiting.pop(order.indices.start, None)
        order.keep(len(samples))  # What a server did not send goes out again at once.
        self._launch()
        if len(arrived) == 1:
            await self._read(*arrived[0])
        else:
            await asyncio.gather(*(self._read(*pair) for pair in arrived))

    async def _read(self, index: int, sample: Sample | Missing) -> None:
        try:
            read = await self.inbox.read(index, sample)
            self.pending.discard(index)
            await self.inbox.report(read)
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            self._crash = self._crash or error
            self._changed.set()

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        while self.source.lasting_error is not None and self._waiting:
            self._waiting.popitem()[1].cancel()
        self._changed.set()
