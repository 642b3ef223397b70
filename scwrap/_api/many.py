"""`complete_many`: many votes under one set of limits, saved as they go."""

import logging
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping, Sized
from contextlib import aclosing
from typing import Any, Unpack

from scwrap._api.job import FilePath, Job
from scwrap._api.models import Model
from scwrap._api.progress import ticking
from scwrap._api.window import Items, as_finished
from scwrap._datasets.frames import is_table
from scwrap._messages import Prompt, as_messages
from scwrap._options import RunOptions
from scwrap._result import Result


def complete_many(
    prompts: Items[Prompt],
    model: Model,
    *,
    save: FilePath | None = None,
    progress: bool = False,
    answer: object = None,
    **options: Unpack[RunOptions],
) -> AsyncGenerator[tuple[int, Result[Any] | Exception], None]:
    """Vote on each prompt, and yield `(index, outcome)` as each vote ends.

    The outcome is a `Result`, or the error of a prompt that failed. An error that every prompt
    would meet, such as a bad key, is raised once the finished results have been yielded.

    Args:
        prompts: Any iterable or async iterable. It is read only as fast as the votes go.
        model: As for `complete`.
        save: A file that gets each sample as it arrives. Samples in it are not drawn again.
        progress: Show a bar on standard error.
        answer, **options: As for `complete`. `concurrency` (64 by default) and `rate_limit` hold
            for the run as a whole, and `timeout` for each vote.
            `max_cost` caps the run, in US dollars.
    """
    if is_table(prompts):
        raise TypeError(
            "prompts is a table, whose items would be its columns. Use scwrap.complete_table."
        )
    if isinstance(prompts, str | bytes | Mapping) or not isinstance(
        prompts, Iterable | AsyncIterable
    ):
        raise TypeError(
            f"prompts must be an iterable of prompts, not {type(prompts).__name__}. "
            "For one prompt, use scwrap.complete."
        )
    return _votes(Job(model, answer, options), prompts, save, progress)


async def _votes(
    job: Job, prompts: Items[Prompt], save: FilePath | None, progress: bool
) -> AsyncGenerator[tuple[int, Result[Any] | Exception], None]:
    with job:
        await job.start()
        if save is not None:
            job.save_to(save)
        if job.batches:  # Each round goes through them all.
            every = (
                [x async for x in prompts] if isinstance(prompts, AsyncIterable) else list(prompts)
            )
            await job.fetch_batches(
                lambda: filter(_is_prompt, every), logging.getLogger("scwrap").info
            )
            prompts = every
        votes = as_finished(prompts, job.answer, job.window)
        with ticking(
            progress, len(prompts) if isinstance(prompts, Sized) else None, job.spent
        ) as tick:
            async with aclosing(votes):
                async for index, outcome in votes:
                    tick()
                    yield index, outcome if isinstance(outcome, Exception) else outcome.result
        await job.health.finish()


def _is_prompt(given: Prompt) -> bool:
    try:
        return bool(as_messages(given))
    except (TypeError, ValueError):  # It is yielded as that prompt's error.
        return False
