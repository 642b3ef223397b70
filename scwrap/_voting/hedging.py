"""How a vote that a caller is waiting for treats the samples in flight.

After dissent it draws a few more than it needs, and ends without waiting for them all. That would
favour the quicker side, so it goes back to the frugal rule whenever one side is much quicker.
"""

from collections.abc import Collection, Mapping
from statistics import fmean

from scwrap._voting.sides import Sides
from scwrap._voting.stopping import InFlight

# Chosen with benchmarks/fit_hedging.py.
SPARE = 5
SPARE_TOGETHER = 2  # Where samples share a request, as none of them can be cancelled alone.
AGAINST = 0.25  # What a sample in flight counts for the runner-up, until it is slow.
SLOWER = 2  # Times as long as the leader's samples take.
STRAGGLER = 3  # Times as long as the mean sample takes.

# Shorter times than these, in seconds, are noise.
LEAST_GAP = 0.002
LEAST_STRAGGLE = 0.3


def in_flight(
    sides: Sides, took: Mapping[int, float], ages: Collection[float], *, spare: int
) -> tuple[InFlight, float | None]:
    """What the pending samples count for, and the seconds until the last would be a straggler.

    `took` has the time of each sample that has arrived, and `ages` that of each pending one so far.
    """
    frugal = InFlight.frugal(len(ages))
    if sides.ranking is None or len(took) < 2:
        return frugal, None
    until_straggler = None
    if len(ages) == 1:
        until_straggler = max(STRAGGLER * fmean(took.values()), LEAST_STRAGGLE) - max(ages)
        if until_straggler <= 0:
            frugal, until_straggler = frugal._replace(has_straggler=True), None

    leaders = set(sides.ranking.groups[0].members)
    timed = [voter for voter in sides.voters if voter.index in took]
    own = [took[voter.index] for voter in timed if voter in leaders]
    others = [took[voter.index] for voter in timed if voter not in leaders]
    if not (spare and own) or len(leaders) == sides.drawn:
        return frugal, until_straggler
    usual, rivals = fmean(own), fmean(others or own)
    if _is_slower(usual, rivals) or _is_slower(rivals, usual):
        return frugal, until_straggler
    against = sum(1 if _is_slower(age, usual) else AGAINST for age in ages)
    return frugal._replace(against=against, spare=spare), until_straggler


def _is_slower(seconds: float, than: float) -> bool:
    return seconds > SLOWER * than + LEAST_GAP
