"""The least confidence that keeps accepted answers precise, by Learn-then-Test.

The method is that of Angelopoulos et al. (2021). Thresholds are tested strictest first, and the
first failure ends the search, so testing many costs no assurance.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from scwrap._evaluation.intervals import interval
from scwrap._voting.confidence import rounded_down

RISK = 0.1  # The chance that the labelled questions mislead.
# The thresholds to test accept about these shares of the answers. A smaller share has too few
# answers to pass, and its failure would end the search.
SHARES = tuple(0.4 + 0.05 * step for step in range(13))
MOST_LABELS = 100_000


class Verdict(NamedTuple):
    """One vote on one question. A confidence of 0 is never accepted."""

    confidence: float
    right: bool


@dataclass(frozen=True, slots=True)
class Band:
    """The answers with at least this `confidence`: their share of all, and how many are right."""

    confidence: float
    share: float
    precision: float
    interval: tuple[float, float]


@dataclass(frozen=True, slots=True)
class Guarantee:
    """With 90% assurance, answers of at least `threshold` confidence are this precise.

    They are `share` of all answers. If no threshold can be certified, `advice` says what helps.
    """

    precision: float
    threshold: float | None
    share: float = 0.0
    advice: str | None = None


def check_precision(precision: object) -> None:
    if not (isinstance(precision, float) and 0 < precision < 1):
        raise ValueError(f"precision must be between 0 and 1, such as 0.95, not {precision!r}.")


def guarantee(by_rule: Mapping[str, Sequence[Verdict]], precision: float) -> Guarantee:
    """A threshold must pass under every rule. Each rule has one verdict a question.

    A "fixed" vote reaches confidences that the others seldom do, and there it alone is tested.
    """
    check_precision(precision)
    rules, certified = list(by_rule.values()), None
    for threshold in _thresholds(rules[0], SHARES):
        accepted = {rule: _accepted(verdicts, threshold) for rule, verdicts in by_rule.items()}
        # What is large enough to test depends on the confidences alone, and not on the labels.
        tested = {rule: x for rule, x in accepted.items() if _passes(0, len(x), precision)}
        if "fixed" not in tested and len(tested) < len(accepted):
            continue
        if not all(_passes(each.count(False), len(each), precision) for each in tested.values()):
            break
        certified = threshold
    if certified is None:
        return Guarantee(precision, None, advice=_advice(rules, precision))
    return Guarantee(precision, certified, len(_accepted(rules[0], certified)) / len(rules[0]))


def bands(verdicts: Sequence[Verdict], steps: int) -> tuple[Band, ...]:
    shares = [step / steps for step in range(1, steps + 1)]
    found = []
    for threshold in _thresholds(verdicts, shares):
        right = _accepted(verdicts, threshold)
        found.append(Band(threshold, len(right) / len(verdicts), fmean(right), interval(right)))
    return tuple(found)


def _thresholds(verdicts: Sequence[Verdict], shares: Sequence[float]) -> list[float]:
    """Strictest first."""
    rounded = (rounded_down(verdict.confidence) for verdict in verdicts)
    scores = sorted(filter(None, rounded), reverse=True)
    places = (min(math.ceil(share * len(scores)), len(scores)) - 1 for share in shares)
    return list(dict.fromkeys(scores[place] for place in places)) if scores else []


def _accepted(verdicts: Sequence[Verdict], threshold: float) -> list[bool]:
    return [verdict.right for verdict in verdicts if verdict.confidence >= threshold]


def _passes(wrong: int, size: int, precision: float) -> bool:
    """An exact binomial test: so few errors would be unlikely if the precision were any lower."""
    if wrong >= size * (1 - precision):
        return False
    log_right, log_wrong, whole = math.log(precision), math.log1p(-precision), math.lgamma(size + 1)

    def chance(errors: int) -> float:
        ways = whole - math.lgamma(errors + 1) - math.lgamma(size - errors + 1)
        return math.exp(ways + errors * log_wrong + (size - errors) * log_right)

    return math.fsum(map(chance, range(wrong + 1))) <= RISK


def _advice(rules: Sequence[Sequence[Verdict]], precision: float) -> str:
    questions = len(rules[0])
    if not (thresholds := _thresholds(rules[0], SHARES)):
        return "No vote gave an answer to accept. Ask for a short answer, or name the labels."
    each_rule = [_accepted(verdicts, thresholds[0]) for verdicts in rules]
    surest = min((x for x in each_rule if 2 * len(x) > len(each_rule[0])), key=fmean)
    seen = f"Of the {len(surest):,} surest answers, {fmean(surest):.1%} were right"
    times = 1.25
    while fmean(surest) > precision and times * questions <= MOST_LABELS:
        if _passes(round(times * surest.count(False)), round(times * len(surest)), precision):
            needed = math.ceil(times * questions / 10) * 10
            return f"{seen}. More labels would help: at that rate, about {needed:,} questions."
        times *= 1.25
    return (
        f"{seen}, so more labels alone would not help. Try more caution, as in "
        "n=scwrap.Adaptive(caution=2), or a second model, which catches steady mistakes."
    )
