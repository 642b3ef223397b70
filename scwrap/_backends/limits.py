"""Limits on requests, shared by every vote on one client."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from asyncio_throttle import Throttler  # type: ignore[attr-defined]

from scwrap._backends.spending import Spending
from scwrap._options import PollOptions
from scwrap._sampling.bill import Price, RequestRecord, Tokens
from scwrap._sampling.source import Source

T = TypeVar("T")

# Requests started in one pass of the event loop, when no limit holds them back.
BURST = 32
PROMPT_MARGIN = 50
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


class _Places:
    """A semaphore that hands out several places at once."""

    def __init__(self, size: int) -> None:
        self._places = asyncio.Semaphore(size)
        self._turn = asyncio.Lock()

    async def take(self, places: int, held: list[asyncio.Semaphore]) -> None:
        if places == 1 and not self._turn.locked():
            await self._places.acquire()
            held.append(self._places)
            return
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
        self._places: PerLoop[dict[tuple[str, int], _Places]] = PerLoop(dict)
        self._rates: dict[float, _Rate] = {}
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def places(self, kind: str, size: int) -> _Places:
        known = self._places.get()
        return known.get((kind, size)) or known.setdefault((kind, size), _Places(size))

    async def throttle(self, per_minute: float, server: "Limits") -> None:
        rate = self._rates.get(per_minute) or self._rates.setdefault(per_minute, _Rate(per_minute))
        async with rate.turn.get():
            while True:
                await server.wait_out_pause()
                await rate.throttler.acquire()  # type: ignore[no-untyped-call]
                if time.monotonic() >= server._paused_until:
                    return

    async def wait_out_pause(self) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)


class Allowance(NamedTuple):
    """The caller's limits, and where they are counted."""

    limits: Limits
    concurrency: int | None
    rate_limit: float | None
    spending: Spending | None = None


class LimitedSource(Source):
    """A source whose requests wait their turn: under the caller's `allowance`, and at a server."""

    def __init__(self, limits: Limits, options: PollOptions, price: Price | None) -> None:
        super().__init__(price)
        self.model: str | None = None
        self.max_tokens: int | None = None
        self.limits = limits
        self.allowance = Allowance(limits, options.get("concurrency"), options.get("rate_limit"))

    def most_waiting(self) -> int:
        return 1 if self.allowance.concurrency or self.allowance.rate_limit else BURST

    def cost_of(self, tokens: Tokens, tier: str | None = None) -> float | None:
        """What a request to this source's model would cost."""
        record = RequestRecord(range(1), self.model, sent=0, tokens=tokens, tier=tier)
        return self.bill.price(record) if self.bill.price else None

    async def set_aside(self, samples: int) -> Callable[[RequestRecord | None], None]:
        """Wait until a run's cap has room for a request, and return what to call at its end."""
        if self.allowance.spending is None:
            return lambda _: None
        cost_of = partial(self.most_cost, samples)
        return await self.allowance.spending.set_aside(cost_of, self.max_tokens)

    def most_cost(self, samples: int, length: int, tier: str | None = None) -> float | None:
        """The most that a request could cost if each of its samples had this many tokens."""
        # Our count of the prompt's tokens is rough, and it may be written to the cache.
        read = PROMPT_MARGIN + 3 * self.prompt_tokens() // 2
        return self.cost_of(Tokens(read, samples * length, cache_write=read), tier)

    async def turn(self, samples: int = 1) -> Callable[[], None]:
        """Wait until a request may go, and return the function to call when it has ended."""
        (callers, concurrency, rate_limit, _), server = self.allowance, self.limits
        held: list[asyncio.Semaphore] = []

        def release() -> None:
            while held:
                held.pop().release()

        try:
            if concurrency:
                await callers.places("requests", concurrency).take(1, held)
            if server.slots:
                await server.places("slots", server.slots).take(min(samples, server.slots), held)
            # The rate comes last, so that the request starts at the moment it is counted.
            await (callers.throttle(rate_limit, server) if rate_limit else server.wait_out_pause())
            if self.lasting_error is not None:
                raise self.lasting_error
        except BaseException:
            release()
            raise
        return release
