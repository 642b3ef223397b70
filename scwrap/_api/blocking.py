"""Voting for a sync caller: on an event loop in the background, while the caller's thread waits."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from scwrap._sampling.caller import callers_thread

T = TypeVar("T")

# An async callback may call a sync client. That vote needs the next loop, as its own is blocked.
_loops: list[asyncio.AbstractEventLoop] = []
_starting = threading.Lock()
_thread = threading.local()


class _WaitingThread(Executor):
    """Runs the caller's own functions for a vote, until the vote ends."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def submit(self, call: Callable[..., T], /, *arguments: Any, **_: Any) -> Future[T]:
        future: Future[T] = Future()
        self.jobs.put((future, partial(call, *arguments)))
        return future

    def serve(self) -> None:
        while job := self.jobs.get():
            future, call = job
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except StopIteration as error:  # An event loop's future cannot carry this one.
                    future.set_exception(RuntimeError(repr(error)))
                except (
                    Exception
                ) as error:  # Any other, such as SystemExit, is the caller's at once.
                    future.set_exception(error)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end from any thread, even one that has a running loop of its own."""
    caller = _WaitingThread()

    async def with_caller() -> T:
        callers_thread.set(caller)
        return await work

    future = asyncio.run_coroutine_threadsafe(with_caller(), _loop(getattr(_thread, "depth", 0)))
    future.add_done_callback(lambda _: caller.jobs.put(None))
    try:
        caller.serve()
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, nothing more may be launched.


def _loop(depth: int) -> asyncio.AbstractEventLoop:
    with _starting:
        if depth == len(_loops):
            _loops.append(asyncio.new_event_loop())
            run = partial(_run_forever, _loops[depth], depth)
            threading.Thread(target=run, name="scwrap-loop", daemon=True).start()
        return _loops[depth]


def _run_forever(loop: asyncio.AbstractEventLoop, depth: int) -> None:
    _thread.depth = depth + 1
    while True:
        # These leave a loop as well as their task. The task's caller gets them, and others go on.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


if hasattr(os, "register_at_fork"):  # A forked child has the loops but not their threads.
    os.register_at_fork(after_in_child=_loops.clear)
