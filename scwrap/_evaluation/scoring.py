"""From graded pools to the figures of a report."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from scwrap._datasets.questions import words_of
from scwrap._evaluation.grading import Grader
from scwrap._evaluation.replay import Mark, Replay
from scwrap._evaluation.report import Band, Gain, Outcome, Report, Score
from scwrap._options import Adaptive, VoteOptions
from scwrap._voting.count import count
from scwrap._voting.sides import Sides

SIZES = (1, 5, 10, 20, 40)
THRESHOLDS = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.0)
Z = 1.959964  # For 95%.
MOST_REASONS = 5


def interval(values: Sequence[float], lowest: float = 0.0) -> tuple[float, float]:
    """A 95% interval for the mean of values from `lowest` to 1, one for each question.

    Imagined questions at each extreme keep it honest on a few questions that all agree. For
    values of 0 and 1 it is Agresti and Coull's interval, and for differences Bonett and Price's.
    """
    imagined = 1.0 if lowest else Z**2 / 2
    size = len(values) + 2 * imagined
    centre = (math.fsum(values) + imagined * (lowest + 1)) / size
    square = (math.fsum(x * x for x in values) + imagined * (lowest**2 + 1)) / size
    half = Z * math.sqrt((square - centre**2) / size)
    return max(lowest, centre - half), min(1.0, centre + half)


async def score(
    graders: Sequence[Grader],
    rule: Adaptive,
    runs: int,
    options: VoteOptions,
    *,
    fresh: bool,
    **rest: Any,
) -> Report:
    n, notes = rule.max, list(rest.pop("notes"))
    replays = [Replay(grader, n, runs, fresh=fresh) for grader in graders]
    pools = [count(Sides(grader.samples[:n], options)).result for grader in graders]
    has_weights = any(pool.weighting != "majority" for pool in pools) or (
        options.get("weighting") == "majority"
        and any(read.sample.mean_logprob is not None for g in graders for read in g.samples)
    )
    ways: dict[str, VoteOptions] = {"majority": options | {"weighting": "majority"}}
    if has_weights:
        is_off = options.get("weighting") == "majority"
        ways["weighted"] = options | {"weighting": "auto"} if is_off else options
    else:
        notes.append("The samples have no logprobs, so there is no weighted vote.")
    default = "weighted" if ways.get("weighted") is options else "majority"

    greedy = [replay.greedy() for replay in replays]
    marks: dict[tuple[str, int], Sequence[Mark | None]] = {}
    if any(greedy):
        marks["greedy", 1] = greedy
    if any(greedy) and not all(greedy):
        notes.append(f"The greedy row leaves out {greedy.count(None)} questions that have none.")
    marks["one sample", 1] = single = [replay.single() for replay in replays]
    for method, own in ways.items():
        for size in [*(size for size in SIZES if size < n), n]:
            marks[method, size] = single if size == 1 else [r.fixed(size, own) for r in replays]
    marks["adaptive", n] = [await replay.adaptive(rule, options) for replay in replays]

    scores = {key: _score(*key, list(filter(None, each))) for key, each in marks.items()}
    full = [r.outcomes(r.runs, options, agreement=True) for r in replays]
    reasons = Counter(sample.reason for pool in pools for sample in pool.samples)
    drawn = reasons.total()
    del reasons[None]
    return Report(
        accuracy=scores[default, n].accuracy,
        interval=scores[default, n].interval,
        method=default,
        n=n,
        runs=runs,
        fresh=fresh,
        questions=len(graders),
        scores=tuple(scores.values()),
        gains=tuple(
            _gain(name, marks[default, n], marks[name, size])
            for name, size in (("greedy", 1), ("one sample", 1), ("majority", n))
            if (name, size) in marks and name != default
        ),
        by_agreement=_bands([outcome for outcomes in full for outcome in outcomes]),
        abstained=reasons.total() / drawn,
        abstentions={str(why): times for why, times in reasons.most_common(MOST_REASONS)},
        outcomes=tuple(
            Outcome(words_of(g.case.prompt), g.case.gold, pool.answer, right, pool.agreement)
            for g, r, pool in zip(graders, replays, pools, strict=True)
            for right, _ in r.outcomes([g.samples[:n]], options)
        ),
        notes=tuple(notes),
        **rest,
    )


def _score(method: str, n: int, marks: Sequence[Mark]) -> Score:
    right = [mark.right for mark in marks]
    tokens = [mark.tokens for mark in marks if mark.tokens is not None]
    cost = fmean(tokens) if len(tokens) == len(marks) else None
    return Score(method, n, fmean(right), interval(right), fmean(m.samples for m in marks), cost)


def _gain(over: str, ours: Sequence[Mark | None], theirs: Sequence[Mark | None]) -> Gain:
    """Paired by question, which tells a gain from noise far sooner than two intervals do."""
    changes = [a.right - b.right for a, b in zip(ours, theirs, strict=True) if a and b]
    return Gain(over, fmean(changes), interval(changes, lowest=-1.0))


def _bands(outcomes: Sequence[tuple[bool, float]]) -> tuple[Band, ...]:
    bands: dict[int, Band] = {}
    for threshold in THRESHOLDS:
        kept = [right for right, agreement in outcomes if agreement >= threshold]
        rest = [right for right, agreement in outcomes if agreement < threshold]
        if len(kept) >= len(outcomes) / 100:
            # Of thresholds that keep the same votes, the highest is shown.
            share, below = len(kept) / len(outcomes), fmean(rest) if rest else None
            bands.setdefault(len(kept), Band(threshold, share, fmean(kept), below))
    return tuple(bands.values())
