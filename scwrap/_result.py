"""What a vote returns."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Generic, Literal, TypeVar

from scwrap._sample import Ballot, ToolCall

T = TypeVar("T")

Weighting = Literal["logprob", "majority", "custom"]
Method = Literal["vote", "median", "fields", "central", "judge"]
StopReason = Literal[
    "complete",  # Every sample that `n` allows was drawn.
    "settled",  # More samples were unlikely to change the outcome.
    "open_ended",  # The replies are free text, which more samples do not settle.
    "no_answers",  # Every one of the first samples abstained.
    "input_budget",
    "token_budget",
    "timeout",
    "error",  # An error that would meet every further request, such as an empty account.
    "side_effects",  # The call would change state, so it went once.
    "billed_tools",  # The call has hosted tools that are billed by use, so it went once.
    "not_votable",  # The call has no one reply to vote on, so it went once.
]


@dataclass(frozen=True, slots=True)
class Entry(Generic[T]):
    """One answer, the number of samples that gave it, and the sum of their weights."""

    answer: T
    count: int
    weight: float


@dataclass(frozen=True, slots=True)
class Usage:
    """The whole bill. `requests` includes retries and those that `failed` or were `cancelled`."""

    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    failed: int = 0
    cancelled: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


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
        plain: dict[str, Any] = _plain(self)
        return plain

    def to_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), indent=indent)

    def _repr_html_(self) -> str:
        from scwrap._display import html

        return html(self)


def _restore(stored: Any, values: list[Any]) -> None:
    """Unpickle by place. Fields are only ever added at the end, and there get their defaults."""
    for place, part in enumerate(fields(stored)):
        object.__setattr__(
            stored, part.name, values[place] if place < len(values) else part.default
        )


for _stored in (Result, Usage, Ballot):
    _stored.__setstate__ = _restore  # type: ignore[union-attr]


def _plain(value: Any) -> Any:
    # Text stays out of pydantic's hands: it refuses the half characters that cut-off replies have.
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Result | Entry | Ballot | Usage):
        return {part.name: _plain(getattr(value, part.name)) for part in fields(value)}
    if isinstance(value, ToolCall):
        return value._asdict()
    if isinstance(value, Mapping):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=str)
