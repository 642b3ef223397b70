"""When to stop sampling."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from scwrap._options import FIRST_WAVE, Adaptive

# Chosen with benchmarks/fit_stopping.py, whose best constants do about as well.
FLOOR = 0.75
SCALE = 3.18
PRIOR = 3

FEW = 5  # All that is spent on a prompt whose samples are all broken, unless it seems hard.
MOST_FOR_WORDING = 7  # All that is spent on sides that only their words tell apart.

# An eager vote that meets dissent draws this many at once. It then has more samples behind any
# given lead, and waits for fewer stragglers, so it keeps its accuracy on less of a lead.
EAGER_WAVE = 14
EAGER_DISCOUNT = 2 / 3
# A hedged vote has more samples behind any given lead too.
HEDGED_DISCOUNT = 0.9
ROUND_SPARE, LAST_ROUND_SPARE = 4, 8

Step: TypeAlias = int | Literal["complete", "settled", "open_ended", "no_answers"]


class Decision(NamedTuple):
    """One choice that the outcome rests on, such as the kind of reply or a field's value."""

    counts: tuple[float, ...]  # The samples on each side, the leader's first.
    lead: float  # The leader's, in weight.
    is_wording: bool = False
    weights: tuple[float, ...] = ()  # Those of each side, if it is decided by weight.

    @classmethod
    def by_count(cls, sizes: Iterable[int], *, is_wording: bool = False) -> "Decision":
        counts = tuple(sorted(sizes, reverse=True))
        return cls(counts, counts[0] - sum(counts[1:2]), is_wording)

    @property
    def count_lead(self) -> float:
        return self.counts[0] - max(self.counts[1:], default=0)

    @property
    def margin(self) -> float:
        """Fewer further votes than this cannot change it, as none weighs more than 1."""
        return max(0.0, min(self.lead, self.count_lead))


class InFlight(NamedTuple):
    """The samples that are pending."""

    size: int
    against: float  # The votes that they count for the runner-up.
    spare: int = 0  # How many to draw beyond the fewest that could settle the vote.
    has_straggler: bool = False  # Whether the only one is so slow that others should replace it.

    @classmethod
    def frugal(cls, size: int) -> "InFlight":
        """All count for the runner-up, so that the quickest samples cannot decide the vote."""
        return cls(size, size)


def needed_lead(
    top_two: float,
    drawn: float,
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
    swing: float = (share * abs(1 - drawn / most)) ** 0.5
    return floor + scale * swing


def decide(
    rule: Adaptive,
    decisions: Sequence[Decision],
    drawn: int,
    pending: InFlight,
    most_broken: int = FEW,
) -> Step:
    """How many samples to launch beside the `pending` ones, or the reason to stop."""
    if drawn >= rule.max:
        return "complete"
    patience = max(rule.caution, 1)
    if not decisions:
        wave = _shortfall(rule, Decision((0,), 0), drawn, pending)
        wanted = int(min(wave, most_broken * patience - drawn))
        if wanted <= 0 and not pending.size:
            return "no_answers"
    else:
        wanted = 0
        for decision in set(decisions):
            own, own_pending = rule, pending
            if decision.is_wording:
                scale = patience if len(decision.counts) > 1 else 1
                own = replace(rule, max=int(min(MOST_FOR_WORDING * scale, rule.max)), eager=False)
                own_pending = pending._replace(against=pending.size, spare=0)
            wanted = max(wanted, _wanted(own, decision, drawn, own_pending))
        if not wanted:
            return "settled"
    # It takes two replies to see that a prompt is open-ended.
    limit = FIRST_WAVE if drawn == 0 else FEW if drawn == 1 else rule.max
    return max(0, min(drawn + wanted, limit, rule.max) - drawn - pending.size)


def for_round(rule: Adaptive, shortfall: int, drawn: int, *, rounds_left: int) -> int:
    """The samples to draw in one of a provider batch's rounds, when the rule wants `shortfall`.

    A round can take a day, so there are few, and each draws more than the fewest that could do.
    """
    wanted = shortfall + ROUND_SPARE if rounds_left > 1 else 3 * shortfall + LAST_ROUND_SPARE
    return min(wanted, rule.max - drawn)


def _wanted(rule: Adaptive, decision: Decision, drawn: int, pending: InFlight) -> int:
    """The samples that should be in flight for this decision, which is none once it is settled."""
    first, second = (*decision.counts[:2], 0)[:2]
    against = pending.against
    is_certain = decision.margin > rule.max - drawn
    is_safe = decision.count_lead >= 0 and (not against or against < decision.margin)
    leads = is_certain or _leads(rule, first, second + against, drawn + against, pending)
    if drawn >= rule.max or (is_safe and leads):
        return 0
    if pending.has_straggler:  # Go on as if it had gone to the runner-up.
        presumed = Decision((first, second + 1), decision.lead - 1)
        return 1 + _shortfall(rule, presumed, drawn + 1, pending) + pending.spare
    wanted = _shortfall(rule, decision, drawn, pending)
    if pending.size >= wanted:
        return wanted
    if rule.eager and first < drawn:
        return max(wanted, int(min(EAGER_WAVE * rule.caution, rule.max)))
    return wanted + pending.spare


def _shortfall(rule: Adaptive, decision: Decision, drawn: int, pending: InFlight) -> int:
    """The fewest samples that could settle it, if they all agreed with the leader.

    Every one of them would be drawn anyway, so having them in flight together costs nothing.
    """
    first, second = (*decision.counts[:2], 0)[:2]
    left = rule.max - drawn

    def enough(more: int) -> bool:
        is_certain = decision.margin + more > left - more
        return is_certain or _leads(rule, first + more, min(first, second), drawn + more, pending)

    return bisect_left(range(left), True, lo=1, key=enough)


def _leads(rule: Adaptive, first: float, second: float, drawn: float, pending: InFlight) -> bool:
    discount = HEDGED_DISCOUNT if pending.spare else 1
    discount = EAGER_DISCOUNT if rule.eager and drawn > FEW else discount
    needed = rule.caution * discount * needed_lead(first + second, drawn, rule.max)
    return first - second >= needed
