"""The plain lines that end a report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scwrap._backends.spending import dollars
from scwrap._evaluation.thresholds import Guarantee
from scwrap._terminal import one_line

if TYPE_CHECKING:
    from scwrap._evaluation.report import Gain, Report


def conclusions(report: Report) -> list[str]:
    guarantee = report.guarantee(report.precision)
    lines = _helps(report), _cost(report), _mix(report), _lengths(report), _threshold(guarantee)
    return [*filter(None, lines), *_settings(report, guarantee.threshold)]


def points(gain: Gain) -> tuple[str, str]:
    low, high = gain.interval
    return f"{100 * gain.gain:+.1f}", f"{100 * low:+.1f} to {100 * high:+.1f}"


def _helps(report: Report) -> str:
    low, high = report.gain.interval
    verdict = "helps here" if low > 0 else "does harm here" if high < 0 else "shows no clear gain"
    return "Voting {}: {:.1%} right, {} points on one call ({}).".format(
        verdict, report.in_use.accuracy, *points(report.gain)
    )


def _cost(report: Report) -> str:
    vote, call = report.in_use.cost, report.call_cost
    calls = f"A vote takes {report.in_use.samples:.1f} calls' worth of samples"
    if vote is None or call is None:
        return f"{calls}. No price is known for this model."
    return (
        f"{calls}: about {dollars(1000 * vote)} for 1,000 questions, against "
        f"{dollars(1000 * call)} for one call each."
    )


def _mix(report: Report) -> str | None:
    if not report.models:
        return None
    gain = min(report.gains_over_models, key=lambda each: each.gain)
    low, high = gain.interval
    verdict = "beats" if low > 0 else "does worse than" if high < 0 else "is not clearly apart from"
    return "The mix {} its best model alone, {}: {} points ({}).".format(
        verdict, one_line(gain.over, 60), *points(gain)
    )


def _lengths(report: Report) -> str | None:
    if (trial := report.lengths) is None:
        return None
    if not trial.is_recommended:
        return "No weighting by length showed a clear gain on questions that did not choose it."
    return (
        f'Use weighting="{trial.weighting}": on questions that did not choose it, it gained '
        f"{100 * trial.gain:.1f} points, with {trial.tokens:.0%} of the tokens. Evaluate the same "
        "samples with it, to get its own threshold."
    )


def _threshold(guarantee: Guarantee) -> str:
    precision = f"{100 * guarantee.precision:g}%"
    if guarantee.threshold is None:
        return f"No threshold can be certified for {precision} precision. {guarantee.advice}"
    return (
        f"Accept a confidence of {guarantee.threshold} or more: that is {guarantee.share:.0%} of "
        f"answers, and with 90% assurance at least {precision} of those are right."
    )


def _settings(report: Report, threshold: float | None) -> list[str]:
    settings = report.settings
    python = "".join(f", {name}={value}" for name, value in settings.items())
    lines = [
        "Settings, with the same model and prompt:",
        f"    result = await scwrap.complete(prompt, model{python})",
    ]
    if threshold is not None:
        lines.append(f"    accepted = result.confidence >= {threshold}")
    flags = [f"-n {settings['n']}"] if settings.get("n", "").isdecimal() else []
    if settings.get("weighting", "").startswith('"'):
        flags.append(f"--weighting {settings['weighting']}")
    if len(flags) == len(settings):  # Else the command has no flag for one of them.
        flags += [] if threshold is None else [f"--accept {threshold}"]
        lines.append(" ".join(["    scwrap batch FILE -o OUT --model MODEL", *flags]))
    return lines
