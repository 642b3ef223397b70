"""Working through a long run of items, a few at a time."""

import asyncio
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
)
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

from scwrap._backends.faults import diagnose
from scwrap._files.saved import SaveError

T = TypeVar("T")
R = TypeVar("R")
Items: TypeAlias = Iterable[T] | AsyncIterable[T]


class _Triage:
    """Tells the error that ends a run from the error of one prompt."""

    def __init__(self, patience: Callable[[], int]) -> None:
        self._patience = patience
        self._left = 0  # A server that has never answered gets no second chance.

    def is_fatal(self, outcome: object) -> bool:
        if not isinstance(outcome, Exception):
            self._left = self._patience()
            return False
        fault = diagnose(outcome)
        # One blip fails every vote that is under way. Only those begun after it show an outage.
        self._left -= fault.unreachable or "ConnectTimeout" in fault.causes
        return self._left < 0 or fault.dooms_all or isinstance(outcome, SaveError)


async def as_finished(
    items: Items[T], work: Callable[[T], Awaitable[R]], window: Callable[[], int]
) -> AsyncGenerator[tuple[int, R | Exception], None]:
    """Yield each item's place and outcome, with at most `window()` taken but not yet yielded."""
    finished: asyncio.Queue[tuple[int, R | Exception] | None] = asyncio.Queue()
    yielded, room, triage = 0, asyncio.Event(), _Triage(window)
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
        outcome: R | Exception
        try:
            outcome = await work(item)
        except Exception as error:
            outcome = error
        if triage.is_fatal(outcome) and isinstance(outcome, Exception):
            errors.append(outcome)
            for task in tasks - {asyncio.current_task()}:
                task.cancel()
        else:
            finished.put_nowait((index, outcome))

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


@contextmanager
def ticking(shown: bool, total: int | None) -> Iterator[Callable[[], None]]:
    """The function that moves a progress bar on by one."""
    if not shown:
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    screen = Console(stderr=True, force_jupyter=False)  # Its notebook mode needs ipywidgets.
    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=screen,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        yield partial(bar.advance, bar.add_task("", total=total))
