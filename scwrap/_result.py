"""What a vote returns."""

import json
import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from operator import add, attrgetter
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from scwrap._sample import Ballot, Sample, ToolCall

T = TypeVar("T")

Weighting = Literal["logprob", "majority", "length", "custom"]
Method = Literal["vote", "median", "fields", "central", "judge"]
StopReason = Literal[
    "complete",  # Every sample that `n` allows was drawn.
    "settled",  # More samples were unlikely to change the outcome.
    "open_ended",  # The replies are free text, which more samples do not settle.
    "no_answers",  # Every one of the first samples abstained.
    "input_budget",
    "output_budget",
    "token_budget",
    "max_cost",
    "timeout",
    "error",  # An error that would meet every further request, such as an empty account.
    "copies",  # The server only repeats itself, so more samples would add nothing.
    "side_effects",  # The call would change state, so it went once.
    "billed_tools",  # The call has hosted tools that are billed by use, so it went once.
    "not_votable",  # The call has no one reply to vote on, so it went once.
]


class Note(NamedTuple):
    """A line of a result's notes."""

    text: str
    is_count: bool = False  # It counts one vote's samples, so a run of many votes leaves it out.


@dataclass(frozen=True, slots=True)
class Entry(Generic[T]):
    """One answer, the number of samples that gave it, and the sum of their weights."""

    answer: T
    count: int
    weight: float


@dataclass(frozen=True, slots=True)
class Usage:
    """The whole bill. `requests` includes retries and those that `failed` or were `cancelled`.

    `cached_tokens` are part of `input_tokens`, and `reasoning_tokens` of `output_tokens`. `cost`
    is in US dollars, with an estimate for cancelled requests, or None if a price is not known.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    failed: int = 0
    cancelled: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        if not (self.requests and other.requests):
            return self if self.requests else other
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Usage(*map(add, _counts(self), _counts(other)), cost=cost)  # type: ignore[misc]

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


_counts = attrgetter(*(part.name for part in fields(Usage) if part.name != "cost"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Generic[T]):
    """The outcome of a vote.

    `agreement` is the winner's share of the samples, abstentions included. `confidence` is the
    chance that a far larger vote would pick the same answer, not the chance that it is right.
    `winner` is the place in `samples` of the sample that gave `text`, and `method` says how it
    was chosen. `declined` says that most samples refused or did not know.
    """

    answer: T | None
    text: str = field(repr=False)
    tally: tuple[Entry[T], ...]
    samples: tuple[Ballot, ...] = field(repr=False)
    winner: int = field(repr=False)
    agreement: float
    tied: bool
    confidence: float
    weighting: Weighting
    method: Method = "vote"
    field_agreement: dict[str, float] = field(default_factory=dict, repr=False)
    stop_reason: StopReason = "complete"
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    declined: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON values. An answer that JSON has no form for becomes its str."""
        values: dict[str, Any] = as_json(self)
        return values

    def to_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), indent=indent)

    def _repr_html_(self) -> str:
        from scwrap._display import html

        return html(self)


def _state(stored: Any) -> dict[str, Any]:
    return {part.name: getattr(stored, part.name) for part in fields(stored)}


def _restore(stored: Any, state: dict[str, Any] | list[Any]) -> None:
    """Unpickle by name, so that a field added since gets its default."""
    if isinstance(state, list):  # Release 0.1.0 stored the values alone, in order.
        names = [part.name for part in fields(stored)]
        if isinstance(stored, Ballot):  # Its own four fields came right after a sample's six.
            names = names[:6] + names[-4:]
        state = dict(zip(names, state, strict=False))
    defaults = {part.name: part.default for part in fields(stored) if part.default is not MISSING}
    for name, value in (defaults | state).items():
        object.__setattr__(stored, name, value)


for _stored in (Result, Usage, Sample, Ballot):
    _stored.__getstate__ = _state  # type: ignore[method-assign, assignment]
    _stored.__setstate__ = _restore  # type: ignore[union-attr]


def as_json(value: Any) -> Any:
    # Text stays out of pydantic's hands: it refuses the half characters that cut-off replies have.
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Result | Entry | Ballot | Usage):
        return {part.name: as_json(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, ToolCall):
        return value._asdict()
    if isinstance(value, Mapping):
        return {str(as_json(key)): as_json(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(as_json, value), key=str)
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=str)
