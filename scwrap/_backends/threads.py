"""Blocking calls from the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def _settle(future: "Future[T]", call: Callable[[], T]) -> None:
    """Give `future` the outcome of `call`, whatever it is."""
    try:
        future.set_result(call())
    except StopIteration as error:  # An event loop's future cannot carry this one.
        future.set_exception(RuntimeError(repr(error)))
    except BaseException as error:
        future.set_exception(error)


class _NewThreads(Executor):
    """A thread for each call, with no cap on their number, and none that holds up an exit."""

    def submit(self, call: Callable[..., T], /, *_: Any, **__: Any) -> "Future[T]":
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        run, work = contextvars.copy_context().run, (_settle, future, call)
        threading.Thread(target=run, args=work, name="scwrap-call", daemon=True).start()
        return future


def in_thread(
    call: Callable[[], T], ended: Callable[[], object] | None = None
) -> asyncio.Future[T]:
    """Cancelling abandons the call. `ended` runs on the loop when it has really returned."""
    loop = asyncio.get_running_loop()

    def work() -> T:
        try:
            return call()
        finally:
            if ended:
                with suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
                    loop.call_soon_threadsafe(ended)

    return loop.run_in_executor(_NewThreads(), work)
