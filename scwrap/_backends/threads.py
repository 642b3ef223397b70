"""Blocking calls from the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def in_thread(call: Callable[[], T], ended: Callable[[], None] = lambda: None) -> T:
    """Like `asyncio.to_thread`, but with no cap on threads, and none that holds up an exit.

    Cancelling abandons the call. `ended` runs on the loop when the call has really returned.
    """
    loop = asyncio.get_running_loop()
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()
    waiter = asyncio.wrap_future(outcome)

    def work() -> None:
        try:
            outcome.set_result(call())
        except StopIteration as error:  # A future cannot carry this one.
            outcome.set_exception(RuntimeError(f"{call!r} raised {error!r}"))
        except BaseException as error:
            outcome.set_exception(error)
        with suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
            loop.call_soon_threadsafe(ended)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(work,), name="scwrap-call", daemon=True).start()
    return await waiter
