"""Samples from the user's own function."""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace

from scwrap._backends.endpoint import endpoint_of
from scwrap._backends.faults import diagnose
from scwrap._backends.limits import LimitedSource
from scwrap._backends.prices import price_at
from scwrap._backends.threads import in_thread
from scwrap._messages import Prompt
from scwrap._options import PollOptions
from scwrap._sample import Sample, as_sample
from scwrap._sampling.bill import RequestRecord, Tokens
from scwrap._sampling.collect import outer_source
from scwrap._sampling.source import Order, rough_tokens

# A plain function that takes longer than this, in seconds, is waiting on something.
BLOCKING = 0.05


class FunctionSource(LimitedSource):
    """Draws by `call`, which gets a sample's index and calls the user's `function`.

    Votes on one function, or on methods of one object, share their limits.
    """

    def __init__(
        self,
        call: Callable[[int], object],
        function: Callable[..., object],
        prompt: Prompt | None,
        options: PollOptions,
        model: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        owner = function.__self__ if inspect.ismethod(function) else function
        endpoint = endpoint_of(owner)
        super().__init__(endpoint.limits, options, price_at("", model) if model else None)
        self.model, self.max_tokens = model, max_tokens
        self.history = endpoint.lessons_for(model).history(max_tokens)
        self._call, self._prompt = call, prompt
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self._blocks = False
        self.is_repeated = options.get("n") != 1
        self._one_at_a_time = asyncio.Lock()

    def prompt_tokens(self) -> int:
        return rough_tokens(str(self._prompt or ""))

    async def draw(self, order: Order) -> Sequence[Sample]:
        settle, record = await self.set_aside(1), None
        try:
            release = await self.turn()
            order.under_way()
            record = self.bill.begin(order.indices, self.model)
            return [await self._sample(record, release)]
        finally:
            settle(record)

    async def _sample(self, record: RequestRecord, release: Callable[[], None]) -> Sample:
        inside = outer_source.set(self if self.is_repeated else None)
        try:
            call = self._on_loop if self._is_async else self._off_loop
            sample = as_sample(await call(record.indices.start, release))
        except BaseException as error:
            self.bill.end(record, error, self.prompt_tokens())
            if isinstance(error, Exception) and diagnose(error).is_about_account:
                self.lasting_error = self.lasting_error or error
            raise
        finally:
            outer_source.reset(inside)
        if self.model and not sample.model:
            sample = replace(sample, model=self.model)
        record.model, record.samples = sample.model, [sample]
        record.tokens = Tokens(sample.input_tokens or 0, sample.tokens or 0)
        if sample.input_tokens is None:  # Half a bill is no price.
            self.bill.price = None
        elif sample.model and not self.bill.price and not self.bill.answered:
            self.bill.price = price_at("", sample.model)
        self.bill.end(record)
        return sample

    async def _on_loop(self, index: int, release: Callable[[], None]) -> object:
        try:
            value = self._call(index)
            return await value if inspect.isawaitable(value) else value
        finally:
            release()

    async def _off_loop(self, index: int, release: Callable[[], None]) -> object:
        """Only calling it tells a function that blocks from a lambda that returns a coroutine."""
        returned: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        values: list[object] = []

        def work() -> None:
            try:
                values.append(self._call(index))
            except RuntimeError as error:
                if "event loop" not in str(error):  # Else it makes tasks, and is called there.
                    raise
            self._is_async = not values or inspect.isawaitable(values[0])

        def tidy(_: object) -> None:
            release()
            if values and inspect.iscoroutine(values[0]):
                values[0].close()  # If the vote ended first, nothing has awaited it.

        call = None
        try:
            # A quick function need not be safe for threads, so its calls do not overlap.
            async with self._one_at_a_time:
                if not self._is_async:
                    call = in_thread(work, lambda: returned.set_result(None))
                    await asyncio.wait([call], timeout=0 if self._blocks else BLOCKING)
                    self._blocks |= not call.done()
            if call:
                await call
            value = values[0] if values else self._call(index)
            return await value if inspect.isawaitable(value) else value
        finally:
            if call:
                call.cancel()
                returned.add_done_callback(tidy)
            else:
                release()
