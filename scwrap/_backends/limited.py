"""A source whose requests wait their turn."""

from collections.abc import Callable

from scwrap._backends.limits import Limits
from scwrap._options import PollOptions
from scwrap._sampling import Source

# Requests started in one pass of the event loop, when no limit holds them back.
BURST = 32


class LimitedSource(Source):
    def __init__(self, limits: Limits, options: PollOptions) -> None:
        super().__init__()
        self.limits = limits
        self._concurrency = options.get("concurrency")
        self._rate_limit = options.get("rate_limit")

    def burst(self) -> int:
        return 1 if self._concurrency or self._rate_limit else BURST

    async def turn(self, samples: int = 1) -> Callable[[], None]:
        """Wait until a request may go, and return the function to call when it has ended."""
        release = await self.limits.acquire(self._concurrency, self._rate_limit, samples)
        if self.doom is not None:
            release()
            raise self.doom
        return release
