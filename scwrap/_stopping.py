"""When to stop sampling."""

from bisect import bisect_left
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from scwrap._confidence import confidence

__all__ = ["MAX_SAMPLES", "Adaptive", "Standing", "confidence", "decide", "needed_lead"]

MAX_SAMPLES = 100_000

# Fitted by benchmarks/fit_stopping.py.
FLOOR = 0.75
SCALE = 3.09
PRIOR = 3

FIRST_WAVE = 3
FEW = 5  # All that is spent on a prompt that has nothing to vote on.

# An eager vote that meets dissent draws this many at once. It then has more samples behind any
# given lead, and waits for fewer stragglers, so it keeps its accuracy on less of a lead.
EAGER_WAVE = 14
EAGER_DISCOUNT = 2 / 3


@dataclass(frozen=True, slots=True)
class Adaptive:
    """Stop once more samples are unlikely to change the outcome.

    Args:
        max: The most samples to draw.
        caution: Multiplies the lead that ends the vote. Higher costs more and stays closer to the
            vote of all `max` samples; `math.inf` stops only once the outcome is certain.
        eager: Spend more to answer sooner: launch many samples as soon as the first ones disagree.
        input_budget: Input tokens a vote, past which nothing is drawn beyond the first three
            samples. None for no limit.
        token_budget: Input and output tokens a vote. None for no limit.
    """

    max: int = 40
    _: KW_ONLY
    caution: float = 1.0
    eager: bool = False
    input_budget: int | None = 200_000
    token_budget: int | None = None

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
        for name in ("input_budget", "token_budget"):
            budget = getattr(self, name)
            require(
                name,
                budget is None or (type(budget) is int and budget >= 1),
                "a whole number of tokens from 1 up, or None for no limit",
            )


@dataclass(frozen=True, slots=True)
class Standing:
    """What the stopping rule may know of a vote so far."""

    counts: tuple[int, ...]  # Votes for each answer, most first.
    drawn: int  # Samples that have landed, abstentions included.
    margin: float  # Fewer further votes than this cannot change the winner, however they weigh.
    disputed: bool = False  # The weighted leader is not the count leader.
    open_ended: bool = False  # The replies are free text, so `counts` means little.


def needed_lead(
    top_two: int,
    drawn: int,
    most: int,
    floor: float = FLOOR,
    scale: float = SCALE,
    prior: float = PRIOR,
) -> float:
    """The lead that ends a vote whose two best answers have `top_two` votes between them.

    The lead is a random walk that moves whenever a sample picks one of those two, so how far it
    can still swing goes as the square root of their share of the samples that are left. A vote
    that scatters, abstains or nears its end therefore settles for less. `prior` holds the share
    down while samples are few.
    """
    share = top_two / (drawn + prior)
    swing: float = (share * (1 - drawn / most)) ** 0.5
    return floor + scale * swing


def decide(
    rule: Adaptive, standing: Standing, pending: int
) -> int | Literal["complete", "settled", "open_ended", "no_answers"]:
    """How many samples to launch beside the `pending` ones, or the reason to stop."""
    drawn = standing.drawn
    if drawn >= rule.max:
        return "complete"
    if standing.open_ended:
        wanted = FEW - drawn
        if wanted <= 0 and not pending:
            return "open_ended"
    elif not standing.counts:
        patience = FEW * max(rule.caution, 1)
        wanted = int(min(_shortfall(rule, standing), patience - drawn))
        if wanted <= 0 and not pending:
            return "no_answers"
    elif _settled(rule, standing, against=pending):
        return "settled"
    else:
        wanted = _shortfall(rule, standing)
        if rule.eager and standing.counts[0] < drawn and pending < wanted:
            wanted = max(wanted, int(min(EAGER_WAVE * rule.caution, rule.max)))
    # It takes two replies to see that a prompt is open-ended.
    limit = FIRST_WAVE if drawn == 0 else FEW if drawn == 1 else rule.max
    return max(0, min(drawn + wanted, limit, rule.max) - drawn - pending)


def _settled(rule: Adaptive, standing: Standing, *, against: int) -> bool:
    """Whether the vote would be over even if `against` more samples went to the runner-up.

    Pending samples are counted that way so that the quickest ones cannot decide the vote.
    """
    if standing.disputed or (against and against >= standing.margin):
        return False
    first, second = (*standing.counts[:2], 0)[:2]
    certain = standing.margin > rule.max - standing.drawn
    return certain or _leads(rule, first, second + against, standing.drawn + against)


def _shortfall(rule: Adaptive, standing: Standing) -> int:
    """The fewest samples that could end the vote, if they all agreed with the leader.

    Every one of them would be drawn anyway, so having them in flight together costs nothing.
    """
    first, second = (*standing.counts[:2], 0, 0)[:2]
    if standing.disputed:
        second = first
    left = rule.max - standing.drawn

    def enough(more: int) -> bool:
        certain = standing.margin + more > left - more
        return certain or _leads(rule, first + more, second, standing.drawn + more)

    return bisect_left(range(left), True, lo=1, key=enough)


def _leads(rule: Adaptive, first: int, second: int, drawn: int) -> bool:
    discount = EAGER_DISCOUNT if rule.eager and drawn > FEW else 1
    needed = rule.caution * discount * needed_lead(first + second, drawn, rule.max)
    return first - second >= needed
