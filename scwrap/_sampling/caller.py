"""Where the caller's own functions run: in the caller's thread, even if the vote is in another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

#: Set for a vote that a sync caller is waiting on.
callers_thread: ContextVar[Executor | None] = ContextVar("callers_thread", default=None)


async def as_caller(function: Callable[..., T], *arguments: object) -> T:
    if (thread := callers_thread.get()) is None:
        return function(*arguments)
    return await asyncio.wrap_future(thread.submit(function, *arguments))
