"""`poll`: a vote on samples from any function."""

import inspect
import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar, Unpack, overload

from scwrap._answers.reader import Reader
from scwrap._api.judges import judge_of
from scwrap._backends.function import FunctionSource
from scwrap._messages import Prompt
from scwrap._options import AsyncAnswer, PollOptions, SyncAnswer, check
from scwrap._result import Result
from scwrap._sample import Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import hold_vote
from scwrap._sampling.observers import announce, vote_span

T = TypeVar("T")
Draw: TypeAlias = Callable[[], Awaitable[str | Sample] | str | Sample]


@overload
async def poll(
    draw: Draw,
    *,
    prompt: Prompt | None = None,
    answer: re.Pattern[str],
    **options: Unpack[PollOptions],
) -> Result[str]: ...
@overload
async def poll(
    draw: Draw,
    *,
    prompt: Prompt | None = None,
    answer: type[T] | AsyncAnswer[T],
    **options: Unpack[PollOptions],
) -> Result[T]: ...
@overload
async def poll(
    draw: Draw,
    *,
    prompt: Prompt | None = None,
    answer: SyncAnswer[T],
    **options: Unpack[PollOptions],
) -> Result[T]: ...
@overload
async def poll(
    draw: Draw,
    *,
    prompt: Prompt | None = None,
    answer: object = None,
    **options: Unpack[PollOptions],
) -> Result[Any]: ...
async def poll(
    draw: Draw,
    *,
    prompt: Prompt | None = None,
    answer: object = None,
    **options: Unpack[PollOptions],
) -> Result[Any]:
    """Call `draw` once a sample and return the answer that most samples reach.

    `draw` takes no arguments and returns a str or a `Sample`. It may be async; a plain function
    is run in threads. If it raises, that sample abstains, and if it always raises,
    so does `poll`. `prompt` only helps to read the replies.
    """
    check(options, PollOptions)
    if not callable(draw):
        if inspect.iscoroutine(draw):
            draw.close()
        raise TypeError(
            f"draw must be a function, not {type(draw).__name__}: it is called once a sample. "
            "Pass `lambda: ask(question)` in place of `ask(question)`."
        )
    reader = Reader(prompt, answer, options.get("fields"))
    source = FunctionSource(lambda _: draw(), draw, prompt, options)
    judge = judge_of(options)
    with vote_span() as results:
        vote = await hold_vote(source, Inbox(reader, options), prompt=prompt, judge=judge)
        results.append(vote.result_or_raise())
    await announce(vote.result, options)
    return vote.result
