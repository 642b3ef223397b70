"""Samples from the user's own function."""

import inspect
import time
from collections.abc import Callable, Sequence
from functools import partial

from scwrap._backends.endpoint import endpoint_of
from scwrap._backends.faults import diagnose
from scwrap._backends.limited import LimitedSource
from scwrap._backends.threads import in_thread
from scwrap._messages import Prompt
from scwrap._options import PollOptions
from scwrap._sample import Sample, as_sample
from scwrap._sampling import rough_tokens

# A plain function that takes longer than this is waiting on something.
BLOCKING = 0.02


class FunctionSource(LimitedSource):
    """Calls `function` with each sample's index. Votes with the same `owner` share limits."""

    def __init__(
        self,
        function: Callable[[int], object],
        owner: object,
        prompt: Prompt | None,
        options: PollOptions,
    ) -> None:
        super().__init__(endpoint_of(owner).limits, options)
        self._function = function
        self._prompt = prompt
        self._blocks = False

    def prompt_tokens(self) -> int:
        return rough_tokens(str(self._prompt or ""))

    async def draw(self, indices: range, under_way: Callable[[], None]) -> Sequence[Sample]:
        release = await self.turn()
        under_way()
        self.meter.requests += 1
        try:
            if self._blocks:
                value = await in_thread(partial(self._function, indices.start), release)
            else:
                value = await self._call(indices.start, release)
            sample = as_sample(value)
        except Exception as error:
            self.meter.failed += 1
            if diagnose(error).dooms_all:
                self.doom = self.doom or error
            raise
        self.meter.answered += 1
        self.meter.output_tokens += sample.tokens or 0
        return [sample]

    async def _call(self, index: int, release: Callable[[], None]) -> object:
        # Only calling it tells a blocking function from a lambda that returns a coroutine.
        try:
            start = time.monotonic()
            value = self._function(index)
            if inspect.isawaitable(value):
                return await value
            self._blocks = time.monotonic() - start > BLOCKING
            return value
        finally:
            release()
