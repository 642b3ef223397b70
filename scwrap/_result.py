"""What a vote returns."""

import json
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from scwrap._sample import Ballot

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
    was chosen.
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

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON values. An answer that JSON has no form for becomes its str."""
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain

    def to_json(self, *, indent: int | None = None) -> str:
        from pydantic_core import to_json

        return to_json(self, indent=indent, inf_nan_mode="null", fallback=str).decode()
