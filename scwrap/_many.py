"""`complete_many`: many votes under one set of limits, saved as they go."""

import asyncio
import os
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sized,
)
from contextlib import ExitStack, aclosing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

from scwrap._backends.faults import diagnose
from scwrap._complete import Completer
from scwrap._files.saved import GREEDY, Pool, Saved, SaveError
from scwrap._files.settings import PLACEHOLDER, settings_of
from scwrap._models import Model
from scwrap._options import Prompt
from scwrap._prompting import as_messages
from scwrap._result import Result
from scwrap._sample import Ballot, Sample
from scwrap._stopping import FEW, Adaptive

T = TypeVar("T")
R = TypeVar("R")
Items: TypeAlias = Iterable[T] | AsyncIterable[T]
FilePath: TypeAlias = str | os.PathLike[str]

CONCURRENCY = 64
# Votes under way when the caller has lifted the limit on requests.
WIDEST = 256


def has_failed(sample: Sample) -> bool:
    """Whether its request failed, as against a reply that was paid for and gave no answer."""
    return (sample.error or "").startswith("failed: ")


class Job:
    """Votes that share a model, its limits and perhaps a file of samples."""

    def __init__(self, model: Model, **options: Any) -> None:
        self.completer = Completer(model, **{"concurrency": CONCURRENCY, **options})
        self.rule = self.completer.options.get("n", Adaptive())
        self.most = self.rule.max if isinstance(self.rule, Adaptive) else self.rule
        self.saved: Saved | None = None
        self.settings: dict[str, Any] = {}
        self.window = 1
        self._model = model
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    async def start(self) -> None:
        """Meet whatever would fail every prompt and costs nothing to find out."""
        completer, options = self.completer, self.completer.options
        messages = completer.messages(PLACEHOLDER)
        source = await completer.backend.source(messages, completer.params, options)
        self.settings = settings_of(self._model, completer, source)
        slots = getattr(getattr(source, "limits", None), "slots", None)
        room = min(options.get("concurrency") or WIDEST, slots or 2**31)
        if timeout := options.get("timeout"):
            # A vote's clock runs while it waits its turn, so only those that can go are begun.
            allowed = (options.get("rate_limit") or 2**31) * min(timeout, 60) / 60
            room = int(min(room, allowed)) // (self.rule if isinstance(self.rule, int) else FEW)
        self.window = max(1, room)

    def save_to(self, path: FilePath) -> Saved:
        self.saved = self._exits.enter_context(Saved(Path(path), self.settings))
        return self.saved

    def claim(self, prompt: Prompt) -> Pool:
        """What is saved for `prompt`. A prompt that cannot be sent is refused here."""
        messages = as_messages(prompt)
        if self.saved is None:
            return Pool("")
        return self.saved.claim(prompt if isinstance(prompt, str) else messages)

    def missing(self, pool: Pool) -> int:
        """The most samples that the vote on `pool` may still draw."""
        return 0 if self._ending(pool) else self.most - len(self._usable(pool))

    async def answer(self, prompt: Prompt) -> Result[Any]:
        return await self.vote(prompt, self.claim(prompt))

    async def vote(self, prompt: Prompt, pool: Pool, **facts: object) -> Result[Any]:
        if self.saved is None:
            return await self.completer(prompt)
        self.saved.note(pool, question=prompt, **facts)
        samples = self._usable(pool)
        if ending := self._ending(pool):
            result = await self.completer(prompt, saved=samples, n=len(samples))
            return replace(result, stop_reason=ending)
        result = await self.completer(prompt, saved=samples, on_sample=partial(self._keep, pool))
        whole = result.stop_reason not in ("timeout", "error") and not any(
            map(has_failed, result.samples)
        )
        if whole and isinstance(self.rule, Adaptive):
            # A budget counts what one vote has spent, so a resume would spend it all again.
            self.saved.note(pool, ended=result.stop_reason, rule=repr(self.rule))
        return result

    async def greedy(self, prompt: Prompt, pool: Pool) -> Result[Any]:
        return await self.completer(
            prompt,
            saved={0: pool.greedy} if pool.greedy else None,
            n=1,
            temperature=0,
            on_sample=partial(self._keep, pool, index=GREEDY),
        )

    def _usable(self, pool: Pool) -> dict[int, Sample]:
        return {index: sample for index, sample in pool.samples.items() if index < self.most}

    def _ending(self, pool: Pool) -> Any:
        same_rule = pool.samples and pool.facts.get("rule") == repr(self.rule)
        return pool.facts.get("ended") if same_rule else None

    def _keep(self, pool: Pool, sample: Ballot, index: str | None = None) -> object:
        if self.saved is not None and not has_failed(sample):
            self.saved.add(pool, index or sample.index, sample)
        callback = self.completer.options.get("on_sample")
        return callback(sample) if callback else None


class _Watch:
    """Tells the error that ends a run from the error of one prompt."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._left = 0  # A server that has never answered gets no second chance.

    def is_fatal(self, outcome: object) -> bool:
        if not isinstance(outcome, Exception):
            self._left = self._patience
            return False
        fault = diagnose(outcome)
        # One blip fails every vote that is under way. Only those begun after it show an outage.
        self._left -= fault.unreachable or "ConnectTimeout" in fault.causes
        return self._left < 0 or fault.dooms_all or isinstance(outcome, SaveError)


async def as_finished(
    items: Items[T], work: Callable[[T], Awaitable[R]], window: int
) -> AsyncGenerator[tuple[int, R | Exception], None]:
    """Yield each item's place and outcome, with at most `window` taken but not yet yielded."""
    finished: asyncio.Queue[tuple[int, R | Exception] | None] = asyncio.Queue()
    room, watch = asyncio.Semaphore(window), _Watch(window)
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
        if watch.is_fatal(outcome) and isinstance(outcome, Exception):
            errors.append(outcome)
            for task in tasks - {asyncio.current_task()}:
                task.cancel()
        else:
            finished.put_nowait((index, outcome))

    async def feed() -> None:
        index = 0
        await room.acquire()
        try:
            async for item in items if isinstance(items, AsyncIterable) else _each(items):
                spawn(attempt(index, item))
                index += 1
                await room.acquire()
        except Exception as error:  # The votes under way are paid for, so they go on.
            errors.append(error)

    spawn(feed())
    try:
        while outcome := await finished.get():
            yield outcome
            room.release()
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


def complete_many(
    prompts: Items[Prompt],
    model: Model,
    *,
    save: FilePath | None = None,
    progress: bool = False,
    **options: Any,
) -> AsyncGenerator[tuple[int, Result[Any] | Exception], None]:
    """Vote on each prompt, and yield `(index, outcome)` as each vote ends.

    The outcome is a `Result`, or the error of a prompt that failed. An error that every prompt
    would meet, such as a bad key, is raised once the finished results have been yielded.

    Args:
        prompts: Any iterable or async iterable. It is read only as fast as the votes go.
        model: As for `complete`.
        save: A file that gets each sample as it arrives. Samples in it are not drawn again.
        progress: Show a bar on standard error.
        **options: As for `complete`. `concurrency` (64 by default) and `rate_limit` hold for the
            run as a whole, and `timeout` for each vote.
    """
    if isinstance(prompts, str | bytes | Mapping) or not isinstance(
        prompts, Iterable | AsyncIterable
    ):
        raise TypeError(
            f"prompts must be an iterable of prompts, not {type(prompts).__name__}. "
            "For one prompt, use scwrap.complete."
        )
    return _votes(Job(model, **options), prompts, save, progress)


async def _votes(
    job: Job, prompts: Items[Prompt], save: FilePath | None, progress: bool
) -> AsyncGenerator[tuple[int, Result[Any] | Exception], None]:
    with job:
        await job.start()
        if save is not None:
            job.save_to(save)
        votes = as_finished(prompts, job.answer, job.window)
        with ticking(progress, len(prompts) if isinstance(prompts, Sized) else None) as tick:
            async with aclosing(votes):
                async for outcome in votes:
                    tick()
                    yield outcome
