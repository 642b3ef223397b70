"""The event loop on which sync clients vote."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# A callback may itself call a sync client. That vote needs the next loop, as its own is blocked.
_loops: list[asyncio.AbstractEventLoop] = []
_starting = threading.Lock()
_thread = threading.local()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end from any thread, even one that has a running loop of its own."""
    future = asyncio.run_coroutine_threadsafe(work, _loop(getattr(_thread, "depth", 0)))
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, nothing more may be launched.


def _loop(depth: int) -> asyncio.AbstractEventLoop:
    with _starting:
        if depth == len(_loops):
            loop = asyncio.new_event_loop()
            loop.call_soon(setattr, _thread, "depth", depth + 1)
            threading.Thread(target=loop.run_forever, name="scwrap-loop", daemon=True).start()
            _loops.append(loop)
        return _loops[depth]


if hasattr(os, "register_at_fork"):  # A forked child has the loops but not their threads.
    os.register_at_fork(after_in_child=_loops.clear)
