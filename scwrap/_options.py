"""The options, declared and checked once for every entry point."""

import math
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from scwrap._sample import Ballot, Sample
from scwrap._stopping import MAX_SAMPLES, Adaptive

T = TypeVar("T")

Messages: TypeAlias = Sequence[Mapping[str, Any]]
Prompt: TypeAlias = str | Messages
# The forms of `answer=` that give the answer a type. It is a parameter of its own, not one of the
# options below, so that it can set the type of the result.
AsyncAnswer: TypeAlias = Callable[[str], Awaitable[T | None]]
SyncAnswer: TypeAlias = Callable[[str], T | None] | Collection[T]


class VoteOptions(TypedDict, total=False):
    """How samples are counted."""

    weighting: Literal["auto", "majority", "logprob"] | Callable[[Sample], float]
    fields: Sequence[str] | None  # Of a JSON reply, the fields that count.
    aggregate: Literal["mode", "median"]


class PollOptions(VoteOptions, total=False):
    """How samples are drawn."""

    n: int | Adaptive
    concurrency: int | None  # Requests in flight.
    rate_limit: float | None  # Requests a minute.
    timeout: float | None  # Seconds for the whole vote.
    on_sample: Callable[[Ballot], object] | None
    judge: Any  # Picks among open-ended replies: a model, or an async function from text to text.


class ModelOptions(PollOptions, total=False):
    """How a model is asked."""

    temperature: float | None


class WrapOptions(ModelOptions, total=False):
    """How a wrapped client behaves."""

    answer: object
    usage: Literal["total", "winner"]  # Whose usage a response reports.
    billed_tools: bool  # Vote even when hosted tools are billed by use.


def _number(value: object, kind: type | tuple[type, ...] = (int, float)) -> Any:
    """`value` if it is a number, else NaN, which fails every comparison."""
    return value if isinstance(value, kind) and not isinstance(value, bool) else math.nan


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "weighting": (
        lambda v: callable(v) or v in ("auto", "majority", "logprob"),
        '"auto", "majority", "logprob" or a function from a sample to a weight',
    ),
    "fields": (
        lambda v: v is None or (not isinstance(v, str) and all(isinstance(x, str) for x in v)),
        'a list of field names, such as ["label"]',
    ),
    "aggregate": (lambda v: v in ("mode", "median"), '"mode" or "median"'),
    "n": (
        lambda v: isinstance(v, Adaptive) or 1 <= _number(v, int) <= MAX_SAMPLES,
        f"a whole number from 1 to {MAX_SAMPLES:,}, or scwrap.Adaptive()",
    ),
    "concurrency": (lambda v: v is None or _number(v, int) >= 1, "a whole number from 1 up"),
    "rate_limit": (
        lambda v: v is None or 0 < _number(v) < math.inf,
        "a number of requests a minute above 0",
    ),
    "timeout": (lambda v: v is None or _number(v) > 0, "a number of seconds above 0"),
    "on_sample": (lambda v: v is None or callable(v), "a function that takes a sample"),
    "temperature": (lambda v: v is None or 0 <= _number(v) < math.inf, "a number from 0 up"),
    "usage": (lambda v: v in ("total", "winner"), '"total" or "winner"'),
    "billed_tools": (lambda v: isinstance(v, bool), "True or False"),
}


def check(options: Mapping[str, Any], declared: type) -> None:
    """Refuse an unknown option or a bad value before anything is paid for."""
    known = declared.__annotations__
    for name, value in options.items():
        if name not in known:
            raise TypeError(f"Unknown option {name!r}. The options are: {', '.join(known)}.")
        if name in _RULES and not _RULES[name][0](value):
            raise ValueError(f"{name} must be {_RULES[name][1]}, not {value!r}.")
