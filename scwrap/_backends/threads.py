"""Blocking calls from the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


async def in_thread(call: Callable[[], T], ended: Callable[[], None] = lambda: None) -> T:
    """Like `asyncio.to_thread`, but with no cap on threads, and none that holds up an exit.

    Cancelling abandons the call. `ended` runs on the loop when the call has really returned.
    """
    loop = asyncio.get_running_loop()
    waiter: asyncio.Future[T] = loop.create_future()

    def deliver(settle: Callable[[Any], None], outcome: object) -> None:
        if not waiter.cancelled():
            settle(outcome)
        ended()

    def work() -> None:
        try:
            ending = partial(deliver, waiter.set_result, call())
        except StopIteration as error:  # A future cannot carry this one.
            ending = partial(deliver, waiter.set_exception, RuntimeError(repr(error)))
        except BaseException as error:
            ending = partial(deliver, waiter.set_exception, error)
        with suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
            loop.call_soon_threadsafe(ending)  # One call, as each wakes the loop and costs CPU.

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(work,), name="scwrap-call", daemon=True).start()
    return await waiter
