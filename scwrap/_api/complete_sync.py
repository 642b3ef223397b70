"""`complete_sync`: `complete` for a program that has no event loop, or may not await."""

import re
from typing import Any, TypeVar, Unpack, overload

from scwrap._api.blocking import run_blocking
from scwrap._api.complete import Completer
from scwrap._api.models import Model
from scwrap._messages import Prompt
from scwrap._options import AsyncAnswer, CompleteOptions, SyncAnswer
from scwrap._result import Result

T = TypeVar("T")


@overload
def complete_sync(
    prompt: Prompt, model: Model, *, answer: re.Pattern[str], **options: Unpack[CompleteOptions]
) -> Result[str]: ...
@overload
def complete_sync(
    prompt: Prompt,
    model: Model,
    *,
    answer: type[T] | AsyncAnswer[T],
    **options: Unpack[CompleteOptions],
) -> Result[T]: ...
@overload
def complete_sync(
    prompt: Prompt, model: Model, *, answer: SyncAnswer[T], **options: Unpack[CompleteOptions]
) -> Result[T]: ...
@overload
def complete_sync(
    prompt: Prompt, model: Model, *, answer: object = None, **options: Unpack[CompleteOptions]
) -> Result[Any]: ...
def complete_sync(
    prompt: Prompt, model: Model, *, answer: object = None, **options: Unpack[CompleteOptions]
) -> Result[Any]:
    """Like `complete`, but it blocks. It works in any thread, and in a notebook."""
    return run_blocking(Completer(model, answer, options).vote(prompt)).result_or_raise()
