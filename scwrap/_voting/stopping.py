"""When to stop sampling."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from scwrap._options import Adaptive

# Fitted by benchmarks/fit_stopping.py.
FLOOR = 0.75
SCALE = 3.09
PRIOR = 3

FIRST_WAVE = 3
FEW = 5  # All that is spent on a prompt whose samples are all broken.
MOST_FOR_WORDING = 7  # All that is spent on sides that only their words tell apart.

# An eager vote that meets dissent draws this many at once. It then has more samples behind any
# given lead, and waits for fewer stragglers, so it keeps its accuracy on less of a lead.
EAGER_WAVE = 14
EAGER_DISCOUNT = 2 / 3

Step: TypeAlias = int | Literal["complete", "settled", "open_ended", "no_answers"]


class Decision(NamedTuple):
    """One choice that the outcome rests on, such as the kind of reply or a field's value."""

    counts: tuple[int, ...]  # The samples on each side, the leader's first.
    lead: float  # The leader's, in weight.
    is_wording: bool = False

    @classmethod
    def by_count(cls, sizes: Iterable[int], *, is_wording: bool = False) -> "Decision":
        counts = tuple(sorted(sizes, reverse=True))
        return cls(counts, counts[0] - sum(counts[1:2]), is_wording)

    @property
    def count_lead(self) -> int:
        return self.counts[0] - max(self.counts[1:], default=0)

    @property
    def margin(self) -> float:
        """Fewer further votes than this cannot change it, as none weighs more than 1."""
        return max(0.0, min(self.lead, self.count_lead))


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


def decide(rule: Adaptive, decisions: Sequence[Decision], drawn: int, pending: int) -> Step:
    """How many samples to launch beside the `pending` ones, or the reason to stop."""
    if drawn >= rule.max:
        return "complete"
    patience = max(rule.caution, 1)
    if not decisions:
        wanted = int(min(_shortfall(rule, Decision((0,), 0), drawn), FEW * patience - drawn))
        if wanted <= 0 and not pending:
            return "no_answers"
    else:
        wanted = 0
        for decision in set(decisions):
            scale = patience if len(decision.counts) > 1 else 1
            most = int(min(MOST_FOR_WORDING * scale, rule.max))
            own = replace(rule, max=most, eager=False) if decision.is_wording else rule
            wanted = max(wanted, _wanted(own, decision, drawn, pending))
        if not wanted:
            return "settled"
    # It takes two replies to see that a prompt is open-ended.
    limit = FIRST_WAVE if drawn == 0 else FEW if drawn == 1 else rule.max
    return max(0, min(drawn + wanted, limit, rule.max) - drawn - pending)


def _wanted(rule: Adaptive, decision: Decision, drawn: int, pending: int) -> int:
    """The samples that should be in flight for this decision, which is none once it is settled.

    Pending samples are counted for the runner-up, so that the quickest cannot decide the vote.
    """
    first, second = (*decision.counts[:2], 0)[:2]
    is_certain = decision.margin > rule.max - drawn
    is_safe = decision.count_lead >= 0 and (not pending or pending < decision.margin)
    leads = is_certain or _leads(rule, first, second + pending, drawn + pending)
    if drawn >= rule.max or (is_safe and leads):
        return 0
    wanted = _shortfall(rule, decision, drawn)
    if rule.eager and first < drawn and pending < wanted:
        return max(wanted, int(min(EAGER_WAVE * rule.caution, rule.max)))
    return wanted


def _shortfall(rule: Adaptive, decision: Decision, drawn: int) -> int:
    """The fewest samples that could settle it, if they all agreed with the leader.

    Every one of them would be drawn anyway, so having them in flight together costs nothing.
    """
    first, second = (*decision.counts[:2], 0)[:2]
    left = rule.max - drawn

    def enough(more: int) -> bool:
        is_certain = decision.margin + more > left - more
        return is_certain or _leads(rule, first + more, min(first, second), drawn + more)

    return bisect_left(range(left), True, lo=1, key=enough)


def _leads(rule: Adaptive, first: int, second: int, drawn: int) -> bool:
    discount = EAGER_DISCOUNT if rule.eager and drawn > FEW else 1
    needed = rule.caution * discount * needed_lead(first + second, drawn, rule.max)
    return first - second >= needed
