"""The requests of one vote: those queued and those in flight."""

import asyncio
from collections.abc import Sequence
from functools import partial

from scwrap._sample import Missing, Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.model_queue import ModelQueue
from scwrap._sampling.source import CostCap, Order, Source, describe

# A vote stops waiting to hear a model once this many of its samples have given no answer.
MOST_UNHEARD = 3


class Launcher:
    def __init__(self, source: Source, inbox: Inbox) -> None:
        self.source, self.inbox = source, inbox
        self.pending: set[int] = set()
        self.first_error: Exception | None = None
        #: The seconds that each sample took, of those that arrived.
        self.took: dict[int, float] = {}
        members = source.members
        self.queues = [ModelQueue(each, place, len(members)) for place, each in enumerate(members)]
        self._tasks: dict[asyncio.Task[None], Order] = {}
        self._started: dict[int, float] = {}
        self._loop = asyncio.get_running_loop()
        self._clock = self._loop.time
        self._changed = asyncio.Event()
        self._has_waited_too_long = False
        self._crash: BaseException | None = None
        self._is_closed = False

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    @property
    def is_all_under_way(self) -> bool:
        return not any(queue.queued or queue.waiting for queue in self.queues)

    @property
    def has_copies(self) -> bool:
        return all(queue.has_copies for queue in self.queues)

    @property
    def is_failing(self) -> bool:
        """Whether errors have left no model to ask."""
        queues = self.queues
        return any(each.is_failing for each in queues) and all(each.is_stopped for each in queues)

    @property
    def lasting_error(self) -> Exception | None:
        """An error that every further request would meet, whichever its model."""
        errors = [queue.source.lasting_error for queue in self.queues]
        for error in errors:
            if isinstance(error, CostCap):
                return error
        return errors[0] if all(errors) else None

    def unheard(self) -> list[ModelQueue]:
        """Of several models, those that have taken no side."""
        if len(self.queues) == 1:
            return []
        heard = {self._queue_of(x.index) for x in self.inbox.sides().voters}
        return [queue for queue in self.queues if queue not in heard]

    def awaited(self) -> list[ModelQueue]:
        """The unheard models that may yet be heard."""
        tried = [self._queue_of(index) for index in self.inbox.samples if len(self.queues) > 1]
        return [x for x in self.unheard() if not x.is_stopped and tried.count(x) < MOST_UNHEARD]

    def ages(self) -> list[float]:
        """The seconds that each pending sample has been in flight."""
        now = self._clock()
        return [now - self._started.get(index, now) for index in self.pending]

    def add(self, samples: int, most: int) -> None:
        """Ask the models in turn. Each keeps to its share of `most`, so that a run can resume."""
        working = [queue for queue in self.queues if not queue.is_stopped]
        for _ in range(samples if working else 0):
            self._add_to(min(working, key=lambda x: x.next_index(self.inbox.samples)), most)
        self._launch()

    def ask_awaited(self, most: int) -> None:
        for queue in self.awaited():
            if queue not in map(self._queue_of, self.pending):
                self._add_to(queue, most)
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

    def _queue_of(self, index: int) -> ModelQueue:
        return self.queues[index % len(self.queues)]

    def _add_to(self, queue: ModelQueue, most: int) -> None:
        if queue.next_index(self.inbox.samples) < most:
            self.pending.add(queue.add_next())

    def _launch(self) -> None:
        for queue in self.queues:
            while not self._is_closed and (indices := queue.next_request()):
                order = Order(indices, partial(self._under_way, indices), self._requeue)
                task = self._loop.create_task(self._request(order))
                self._tasks[task], queue.waiting[indices.start] = order, task
                task.add_done_callback(self._ended)

    def _under_way(self, indices: range) -> None:
        if self._queue_of(indices.start).waiting.pop(indices.start, None):
            self._started |= dict.fromkeys(indices, self._clock())
            self._launch()

    def _requeue(self, indices: range) -> None:
        self._queue_of(indices.start).queued.extendleft(reversed(indices))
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
        queue = self._queue_of(order.indices.start)
        queue.arrived += len(samples)
        queue.source.failures_in_a_row = 0
        queue.has_copies |= Missing("copy") in samples
        return samples

    def _failed(self, order: Order, error: Exception) -> list[Missing]:
        queue = self._queue_of(order.indices.start)
        if isinstance(error, CostCap):
            queue.source.lasting_error = error
            return [Missing("max_cost")] * len(order.indices)
        self.first_error = self.first_error or error
        queue.first_error = queue.first_error or error
        queue.source.failures_in_a_row += len(order.indices)
        return [Missing("failed", describe(error))] * len(order.indices)

    async def _deliver(self, order: Order, samples: Sequence[Sample | Missing]) -> None:
        arrived = list(zip(order.indices, samples, strict=False))
        for index, sample in arrived:
            self.inbox.receive(index, sample)
        self._queue_of(order.indices.start).waiting.pop(order.indices.start, None)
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
        indices = self._tasks.pop(task).indices
        queue = self._queue_of(indices.start)
        while queue.source.lasting_error is not None and queue.waiting:
            queue.waiting.popitem()[1].cancel()
        is_going_on = not (self._is_closed or self.lasting_error)
        if queue.is_stopped and is_going_on and not all(x.is_stopped for x in self.queues):
            self.pending.difference_update(indices, queue.queued)  # The others go on without it.
            queue.queued.clear()
        self._changed.set()
