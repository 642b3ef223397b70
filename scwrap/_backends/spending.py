"""A run's cap on cost."""

import asyncio
import math
from collections.abc import Callable

from scwrap._sampling.bill import RequestRecord
from scwrap._sampling.source import CostCap

# What a reply with no length cap is taken to reach, until some have been seen.
UNCAPPED_TOKENS = 32_768
LEAST_TOKENS = 256


class Spending:
    """Each request sets aside the most that it could cost before it goes, or waits until it can."""

    def __init__(self, cap: float) -> None:
        self.cap, self.spent = cap, 0.0
        self.is_reached = False
        self._set_aside: dict[object, float] = {}
        self._longest = 0
        self._in_turn = asyncio.Lock()
        self._settled = asyncio.Event()

    async def set_aside(
        self, cost_of: Callable[[int], float | None], max_tokens: int | None
    ) -> Callable[[RequestRecord | None], None]:
        """`cost_of` prices the request by its samples' length. Returns what to call at its end."""
        async with self._in_turn:
            while True:
                likely, most = self.lengths(max_tokens)
                left = self.cap - self.spent - sum(self._set_aside.values())
                # Alone, it may go on what it is likely to cost. A high length cap would otherwise
                # keep a small run from starting.
                needed = cost_of(most if self._set_aside else likely)
                if needed is None:
                    raise ValueError("max_cost cannot hold, as this model's price is not known.")
                if needed <= left and not self.is_reached:
                    break
                if self.is_reached or not self._set_aside:
                    self.is_reached = True
                    raise self.error()
                self._settled.clear()
                await self._settled.wait()
            self._set_aside[key := object()] = cost_of(most) or 0

        def settle(record: RequestRecord | None) -> None:
            if self._set_aside.pop(key, None) is not None and record:
                self.add(record)
            self._settled.set()

        return settle

    def lengths(self, max_tokens: int | None) -> tuple[int, int]:
        """A high guess at a reply's tokens, and the most that it is taken to reach."""
        likely = min(max(2 * self._longest, LEAST_TOKENS), max_tokens or UNCAPPED_TOKENS)
        return likely, max_tokens or (2 * likely if self._longest else UNCAPPED_TOKENS)

    def add(self, record: RequestRecord) -> None:
        self.spent += record.cost or 0
        self._longest = max(self._longest, record.tokens.output // len(record.indices))

    def error(self) -> CostCap:
        return CostCap(
            f"The run stopped after {dollars(self.spent)}, as its next request could pass the "
            f"cap of {dollars(self.cap)}. Raise max_cost to go on. Saved samples are not paid for "
            "again."
        )


def dollars(cost: float) -> str:
    if cost >= 0.1 or not cost:
        return f"${cost:,.2f}"
    return f"${cost:.{1 - math.floor(math.log10(cost))}f}"  # Two figures that are not zero.
