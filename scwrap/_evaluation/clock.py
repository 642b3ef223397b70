"""An event loop on which time passes only in name, so that a replay need not wait."""

import asyncio
import selectors
from typing import Any


class _Skipping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:  # No timer is set, so it is waiting for a thread.
            return super().select()
        self.now += timeout
        return []


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer in place of waiting for it."""

    def __init__(self) -> None:
        self._clock = _Skipping()
        super().__init__(self._clock)
        self._clock_resolution = 1e-6  # Rounding must not leave a timer just short of due.

    def time(self) -> float:
        return self._clock.now
