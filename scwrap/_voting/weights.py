"""What each voting sample weighs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scwrap._options import VoteOptions
from scwrap._result import Weighting
from scwrap._sample import LOGPROB_FLOOR, Sample
from scwrap._voting.read_sample import ReadSample


class Weights(NamedTuple):
    of: dict[ReadSample, float]
    scheme: Weighting
    note: str | None = None


def weigh(voters: Sequence[ReadSample], options: VoteOptions) -> Weights:
    """exp(mean logprob) if every voter has one, and else 1 each: the scales are never mixed."""
    # A provider's refusal has no logprobs, and must not cost the other samples theirs.
    if bare := {v for v in voters if v.sample.refused and v.sample.mean_logprob is None}:
        weights = weigh([voter for voter in voters if voter not in bare], options)
        return weights._replace(of=weights.of | dict.fromkeys(bare, 1.0))
    rule = options.get("weighting", "auto")
    if callable(rule):
        return Weights({voter: _custom(rule, voter.sample) for voter in voters}, "custom")
    means = [voter.sample.mean_logprob for voter in voters]
    if rule == "logprob" and None in means:
        raise ValueError(
            f'weighting="logprob" needs logprobs, and {means.count(None)} of {len(means)} voting '
            'samples have none. Use weighting="auto", or a model that returns logprobs.'
        )
    # A mean below the floor comes from a sentinel such as -9999, and says nothing of the path.
    usable = {
        voter: min(mean, 0.0)
        for voter, mean in zip(voters, means, strict=True)
        if mean is not None and LOGPROB_FLOOR <= mean < math.inf
    }
    if rule == "logprob" or (rule == "auto" and voters and len(usable) == len(voters)):
        least = min(usable.values(), default=0.0)
        return Weights({voter: math.exp(usable.get(voter, least)) for voter in voters}, "logprob")
    note = None
    if rule == "auto" and means.count(None) < len(means):
        lacking = len(voters) - len(usable)
        note = f"{lacking} of {len(voters)} voting samples had no usable logprobs, so all weigh 1."
    return Weights(dict.fromkeys(voters, 1.0), "majority", note)


def _custom(rule: Callable[[Sample], float], sample: Sample) -> float:
    weight = rule(sample)
    if not hasattr(weight, "__float__") or not 0 <= weight < math.inf:
        raise ValueError(
            f"The weighting function returned {weight!r}. Return a finite number from 0 up."
        )
    return float(weight)
