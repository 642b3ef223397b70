"""The options, declared and checked once for every entry point."""

import json
import math
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from scwrap._result import Result
from scwrap._sample import Ballot, Sample

T = TypeVar("T")

MAX_SAMPLES = 100_000
FIRST_WAVE = 3  # The samples that an adaptive vote starts with.

# The forms of `answer=` that give the answer a type. It is a parameter of its own, not one of the
# options below, so that it can set the type of the result.
AsyncAnswer: TypeAlias = Callable[[str], Awaitable[T | None]]
SyncAnswer: TypeAlias = Callable[[str], T | None] | Collection[T]

ByLength: TypeAlias = Literal["long", "short", "shorter", "shortest"]
#: A sample weighs its length to this power.
LENGTH_POWERS: dict[ByLength, float] = {"long": 0.5, "short": -0.5, "shorter": -1, "shortest": -2}
WEIGHTINGS = ("auto", "majority", "logprob", *LENGTH_POWERS)


@dataclass(frozen=True, slots=True)
class Adaptive:
    """Stop once more samples are unlikely to change the outcome.

    Args:
        max: The most samples to draw.
        caution: Multiplies the lead that ends the vote. Higher costs more and stays closer to the
            vote of all `max` samples; `math.inf` stops only once the outcome is certain.
        eager: Spend more to answer sooner: launch many samples as soon as the first ones disagree.
        hedge: After dissent, draw a few spare samples and do not wait for them all. By default a
            vote does so if a caller is waiting for it, and a run of many votes does not.
        input_budget: Input tokens a vote, past which nothing is drawn beyond the first three
            samples. None for no limit.
        output_budget: The same for output tokens.
        token_budget: Input and output tokens a vote. None for no limit.
    """

    max: int = 40
    _: KW_ONLY
    caution: float = 1.0
    eager: bool = False
    input_budget: int | None = 200_000
    token_budget: int | None = None
    output_budget: int | None = 800_000
    hedge: bool | None = None

    def __post_init__(self) -> None:
        def require(name: str, valid: bool, expected: str) -> None:
            if not valid:
                value = getattr(self, name)
                raise ValueError(f"Adaptive's {name} must be {expected}, not {value!r}.")

        require(
            "max",
            type(self.max) is int and 1 <= self.max <= MAX_SAMPLES,
            f"a whole number from 1 to {MAX_SAMPLES:,}",
        )
        require(
            "caution",
            isinstance(self.caution, int | float) and self.caution is not True and self.caution > 0,
            "a number above 0 (1 is the default, and math.inf waits until the outcome is certain)",
        )
        require("eager", type(self.eager) is bool, "True or False")
        require("hedge", isinstance(self.hedge, bool | None), "True, False or None")
        for name in ("input_budget", "output_budget", "token_budget"):
            budget = getattr(self, name)
            require(
                name,
                budget is None or (type(budget) is int and budget >= 1),
                "a whole number of tokens from 1 up, or None for no limit",
            )


class VoteOptions(TypedDict, total=False):
    """How samples are counted."""

    weighting: Literal["auto", "majority", "logprob"] | ByLength | Callable[[Sample], float]
    fields: Sequence[str] | None  # Of a JSON reply, the fields that count.
    aggregate: Literal["mode", "median"]
    on_result: Callable[[Result[Any]], object] | None


class PollOptions(VoteOptions, total=False):
    """How samples are drawn."""

    n: int | Adaptive
    concurrency: int | None  # Requests in flight.
    rate_limit: float | None  # Requests a minute.
    timeout: float | None  # Seconds for the whole vote.
    on_sample: Callable[[Ballot], object] | None
    judge: Any  # Groups doubtful replies: "same", a model, or a function from text to text.


class ModelOptions(PollOptions, total=False):
    """How a model is asked."""

    temperature: float | None


class ProviderParams(TypedDict, total=False):
    """The usual arguments for a provider. A type checker wants any other in `extra_body`."""

    max_tokens: int | None
    max_completion_tokens: int | None
    seed: int | None
    stop: str | Sequence[str] | None
    top_p: float | None
    top_k: int | None
    min_p: float | None
    frequency_penalty: float | None
    presence_penalty: float | None
    reasoning_effort: str | None
    service_tier: str | None
    thinking: Mapping[str, Any] | None
    tools: Iterable[Any] | None
    tool_choice: Any
    parallel_tool_calls: bool | None
    response_format: Any
    output_config: Mapping[str, Any] | None
    extra_body: Mapping[str, Any] | None
    extra_headers: Mapping[str, str] | None
    extra_query: Mapping[str, Any] | None


class PromptOptions(TypedDict, total=False):
    """How `complete` makes a request of a prompt."""

    system: str | None
    examples: Sequence[tuple[str, str]]  # (question, worked answer) pairs.
    instruction: str | bool | None
    billed_tools: bool  # Vote even when hosted tools are billed by use.


class CompleteOptions(ModelOptions, PromptOptions, ProviderParams, total=False):
    """What `complete` takes."""


class RunOptions(CompleteOptions, total=False):
    """What a run of many votes takes."""

    max_cost: float | None  # US dollars.
    provider_batch: bool  # Draw through the provider's batch API, at half price.


class WrapOptions(ModelOptions, total=False):
    """How a wrapped client behaves."""

    answer: object
    usage: Literal["total", "winner"]  # Whose usage a response reports.
    when: Callable[[dict[str, Any]], object] | None  # Given a request's body, whether to vote.
    billed_tools: bool  # Vote even when hosted tools are billed by use.


def _number(value: object, kind: type | tuple[type, ...] = (int, float)) -> Any:
    """`value` if it is a number, else NaN, which fails every comparison."""
    return value if isinstance(value, kind) and not isinstance(value, bool) else math.nan


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "weighting": (
        lambda v: callable(v) or v in WEIGHTINGS,
        f"{', '.join(map(json.dumps, WEIGHTINGS))} or a function from a sample to a weight",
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
    "max_cost": (lambda v: v is None or 0 < _number(v) < math.inf, "a number of dollars above 0"),
    "on_result": (lambda v: v is None or callable(v), "a function that takes a result"),
    "when": (lambda v: v is None or callable(v), "a function that takes a request's body"),
    "on_sample": (lambda v: v is None or callable(v), "a function that takes a sample"),
    "temperature": (lambda v: v is None or 0 <= _number(v) < math.inf, "a number from 0 up"),
    "system": (lambda v: isinstance(v, str | None), "a str"),
    "instruction": (lambda v: isinstance(v, str | bool | None), "a str, or None for none"),
    "usage": (lambda v: v in ("total", "winner"), '"total" or "winner"'),
    "provider_batch": (lambda v: isinstance(v, bool), "True or False"),
    "billed_tools": (lambda v: isinstance(v, bool), "True or False"),
}


# These look like a misspelt option, but some providers take them.
_LOOKALIKES = ("do_sample", "temperature_last")


def check(options: Mapping[str, Any], declared: type, *, passes_on: bool = False) -> None:
    """Refuse an unknown option or a bad value before anything is paid for.

    With `passes_on`, an unknown name is for the provider, unless it is nearly one of ours.
    """
    known = declared.__annotations__
    for name, value in options.items():
        if name in known:
            if name in _RULES and not _RULES[name][0](value):
                raise ValueError(f"{name} must be {_RULES[name][1]}, not {value!r}.")
            continue
        ours = ["answer", *(x for x in known if x not in ProviderParams.__annotations__)]
        if name in RunOptions.__annotations__ and passes_on:
            raise TypeError(f"{name} applies to a run of many votes, such as scwrap.complete_many.")
        meant = get_close_matches(name.lower(), ours, n=1, cutoff=0.8)
        if meant and name not in _LOOKALIKES:
            escape = " If it is the provider's, put it in extra_body." if passes_on else ""
            raise TypeError(f"Unknown option {name!r}. Did you mean {meant[0]!r}?{escape}")
        if not passes_on:
            raise TypeError(f"Unknown option {name!r}. The options are: {', '.join(known)}.")
