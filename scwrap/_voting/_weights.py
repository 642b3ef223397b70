"""What each voting sample weighs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from scwrap._options import VoteOptions
from scwrap._result import Weighting
from scwrap._sample import LOGPROB_FLOOR, Sample
from scwrap._voting._paper import Paper


class Weights(NamedTuple):
    of: dict[Paper, float]
    scheme: Weighting
    note: str | None = None


def weigh(voters: Sequence[Paper], options: VoteOptions) -> Weights:
    """exp(mean logprob) if every voter has one, and else 1 each: the scales are never mixed."""
    rule = options.get("weighting", "auto")
    if callable(rule):
        return Weights({paper: _custom(rule, paper.sample) for paper in voters}, "custom")
    means = [paper.sample.mean_logprob for paper in voters]
    if rule == "logprob" and None in means:
        raise ValueError(
            f'weighting="logprob" needs logprobs, and {means.count(None)} of {len(means)} voting '
            'samples have none. Use weighting="auto", or a model that returns logprobs.'
        )
    # A mean below the floor comes from a sentinel such as -9999, and says nothing of the path.
    usable = {
        paper: min(mean, 0.0)
        for paper, mean in zip(voters, means, strict=True)
        if mean is not None and LOGPROB_FLOOR <= mean < math.inf
    }
    if rule == "logprob" or (rule == "auto" and voters and len(usable) == len(voters)):
        least = min(usable.values(), default=0.0)
        return Weights({paper: math.exp(usable.get(paper, least)) for paper in voters}, "logprob")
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
