"""When to stop sampling."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Adaptive:
    """Stop once more samples are unlikely to change the outcome."""

    max: int = 40
    _: KW_ONLY
    eager: bool = False
    input_budget: int | None = 200_000
    token_budget: int | None = None


@dataclass(frozen=True, slots=True)
class Standing:
    """What the stopping rule may know of a vote so far."""

    counts: tuple[int, ...]  # Votes for each answer, most first.
    drawn: int  # Samples that have landed, abstentions included.
    margin: float  # Fewer further votes than this cannot change the winner, however they weigh.
    disputed: bool = False  # The weighted leader is not the count leader.
    open_ended: bool = False  # The replies are free text, so `counts` means little.


def decide(
    rule: Adaptive, standing: Standing, pending: int
) -> int | Literal["settled", "open_ended", "no_answers"]:
    """How many samples to launch beside the `pending` ones, or the reason to stop."""
    first, second = (*standing.counts, 0, 0)[:2]
    short = 3 - (first - second)
    if short <= 0 and not standing.disputed:
        return "settled"
    return max(0, min(max(short, 1), rule.max - standing.drawn) - pending)


def confidence(counts: tuple[int, ...], drawn: int) -> float:
    """The chance that a far larger vote would pick the answer of `counts[0]`."""
    return counts[0] / (drawn + 1) if counts else 0.0
