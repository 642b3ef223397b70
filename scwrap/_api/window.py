"""Working through a long run of items, a few at a time."""

import asyncio
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
)
from typing import Any, TypeAlias, TypeVar

from scwrap._api.health import RunStopped
from scwrap._datasets.saved import SaveError

T = TypeVar("T")
R = TypeVar("R")
Items: TypeAlias = Iterable[T] | AsyncIterable[T]


async def as_finished(
    items: Items[T], work: Callable[[T], Awaitable[R]], window: Callable[[], int]
) -> AsyncGenerator[tuple[int, R | Exception], None]:
    """Yield each item's place and outcome, with at most `window()` taken but not yet yielded."""
    finished: asyncio.Queue[tuple[int, R | Exception] | None] = asyncio.Queue()
    yielded, room = 0, asyncio.Event()
    tasks: set[asyncio.Task[None]] = set()
    errors: list[Exception] = []

    def spawn(job: Any) -> None:
        tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(ended)

    def ended(task: asyncio.Task[None]) -> None:
        tasks.discard(task)
        if not tasks:
            finished.put_nowait(None)

    async def attempt(index: int, item: T) -> None:
        try:
            finished.put_nowait((index, await work(item)))
        except (RunStopped, SaveError) as error:
            errors.append(error.error if isinstance(error, RunStopped) else error)
            for task in tasks - {asyncio.current_task()}:
                task.cancel()
        except Exception as error:
            finished.put_nowait((index, error))

    async def feed() -> None:
        index = 0
        try:
            async for item in items if isinstance(items, AsyncIterable) else _each(items):
                spawn(attempt(index, item))
                index += 1
                while index - yielded >= window():
                    room.clear()
                    await room.wait()
        except Exception as error:  # The votes under way are paid for, so they go on.
            errors.append(error)

    spawn(feed())
    try:
        while outcome := await finished.get():
            yield outcome
            yielded += 1
            room.set()
    finally:
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
    if errors:
        raise errors[0]


async def _each(items: Iterable[T]) -> AsyncIterator[T]:
    for item in items:
        yield item
