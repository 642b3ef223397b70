"""Limits on requests, shared by every vote on one client."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from asyncio_throttle import Throttler  # type: ignore[attr-defined]

T = TypeVar("T")

# Requests reach a server a little unevenly, and it is the server's minute that counts.
MINUTE = 60.5


class PerLoop(Generic[T]):
    """One value for each event loop, as locks and connections work in one loop only."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[asyncio.AbstractEventLoop, T] = {}

    def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._values:
            for old in list(self._values):
                if old.is_closed():
                    self._values.pop(old, None)
            self._values[loop] = self._make()
        return self._values[loop]


class _Pool:
    """A semaphore that hands out several places at once."""

    def __init__(self, size: int) -> None:
        self._places = asyncio.Semaphore(size)
        self._turn = asyncio.Lock()

    async def take(self, places: int, held: list[asyncio.Semaphore]) -> None:
        async with self._turn:  # Two takers with half their places each would wait for ever.
            for _ in range(places):
                await self._places.acquire()
                held.append(self._places)


class _Rate:
    def __init__(self, per_minute: float) -> None:
        whole = max(1, int(per_minute))  # The throttler counts whole requests.
        self.throttler = Throttler(whole, period=MINUTE * whole / per_minute)
        # Each waiter in a throttler polls, out of turn. Behind a lock, only the first does.
        self.turn = PerLoop(asyncio.Lock)


class Limits:
    """Votes that name the same limit share it."""

    def __init__(self) -> None:
        #: How many samples the server generates at a time, where that is known.
        self.slots: int | None = None
        self._pools: PerLoop[dict[tuple[str, int], _Pool]] = PerLoop(dict)
        self._rates: dict[float, _Rate] = {}
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def acquire(
        self, concurrency: int | None, rate_limit: float | None, samples: int = 1
    ) -> Callable[[], None]:
        """Wait for a request's turn, and return the function to call when it has ended."""
        held: list[asyncio.Semaphore] = []

        def release() -> None:
            while held:
                held.pop().release()

        try:
            if concurrency:
                await self._pool("requests", concurrency).take(1, held)
            if self.slots:
                await self._pool("slots", self.slots).take(min(samples, self.slots), held)
            # The rate comes last, so that the request starts at the moment it is counted.
            await (self._throttle(rate_limit) if rate_limit else self._sit_out_pause())
        except BaseException:
            release()
            raise
        return release

    def _pool(self, kind: str, size: int) -> _Pool:
        pools = self._pools.get()
        return pools.get((kind, size)) or pools.setdefault((kind, size), _Pool(size))

    async def _throttle(self, per_minute: float) -> None:
        rate = self._rates.get(per_minute) or self._rates.setdefault(per_minute, _Rate(per_minute))
        async with rate.turn.get():
            while True:
                await self._sit_out_pause()
                await rate.throttler.acquire()  # type: ignore[no-untyped-call]
                if time.monotonic() >= self._paused_until:
                    return

    async def _sit_out_pause(self) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)
