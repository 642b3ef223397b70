"""What each voting sample weighs."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from scwrap._options import LENGTH_POWERS, VoteOptions
from scwrap._result import Weighting
from scwrap._sample import LOGPROB_FLOOR, Sample
from scwrap._voting.read_sample import ReadSample, grouped


class Weights(NamedTuple):
    of: dict[ReadSample, float]
    scheme: Weighting
    note: str | None = None


def weigh(voters: Sequence[ReadSample], options: VoteOptions) -> Weights:
    """By default exp(mean logprob) if all voters have one from one model, and else 1 each."""
    rule = options.get("weighting", "auto")
    if isinstance(rule, str) and rule in LENGTH_POWERS:
        return Weights(_by_length(voters, LENGTH_POWERS[rule]), "length")
    # A provider's refusal has no logprobs, and must not cost the other samples theirs.
    if bare := {v for v in voters if v.sample.refused and v.sample.mean_logprob is None}:
        weights = weigh([voter for voter in voters if voter not in bare], options)
        return weights._replace(of=weights.of | dict.fromkeys(bare, 1.0))
    if callable(rule):
        return Weights({voter: _custom(rule, voter.sample) for voter in voters}, "custom")
    if len({voter.sample.model for voter in voters} - {None}) > 1:
        return Weights(dict.fromkeys(voters, 1.0), "majority")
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


def _by_length(voters: Sequence[ReadSample], power: float) -> dict[ReadSample, float]:
    """A group's weights add up to its size, so the stopping rule can count them as votes.

    Each kind of reply is a group for each model, or a decline or a terse model would outweigh all.
    """
    weights: dict[ReadSample, float] = {}
    for group in grouped(voters, lambda voter: (voter.reading.kind, voter.sample.model)):
        tokens = [voter.sample.tokens or 0 for voter in group]
        lengths = tokens if all(tokens) else [len(voter.sample.text) + 1 for voter in group]
        raw = [length**power for length in lengths]
        mean = fmean(raw)
        weights |= {voter: each / mean for voter, each in zip(group, raw, strict=True)}
    return weights


def _custom(rule: Callable[[Sample], float], sample: Sample) -> float:
    weight = rule(sample)
    if not hasattr(weight, "__float__") or not 0 <= weight < math.inf:
        raise ValueError(
            f"The weighting function returned {weight!r}. Return a finite number from 0 up."
        )
    return float(weight)
