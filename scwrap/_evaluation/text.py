"""A report as plain text, in ASCII but for what it quotes."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from scwrap._backends.spending import dollars
from scwrap._evaluation.conclusions import conclusions, points
from scwrap._terminal import one_line

if TYPE_CHECKING:
    from scwrap._evaluation.report import Report, Score

WIDTH = 88


def render(report: Report) -> str:
    source = "each on fresh samples" if report.fresh else "redrawn from each question's one pool"
    blocks = [
        f"Accuracy {report.accuracy:.1%} ({_span(report.interval)}) with a {report.method} vote of "
        f"{report.n}, on {report.questions:,} question{'s' * (report.questions != 1)}.\n"
        f"Means of {report.runs} runs, {source}. Intervals are 95%, over questions.",
        _table(
            ("Method", "Samples", "Accuracy", "Interval", "Output tokens"),
            [_row(score) for score in report.scores if score.n > 1 or score.method not in _VOTES],
        ),
        _table(
            (f"Gain of the {report.method} vote", "Points", "Interval"),
            [(f"over {gain.over}", *points(gain)) for gain in report.gains],
        ),
        _table(
            ("Model", "Samples", "Accuracy", "Interval", "Output tokens", "Cost of 1,000"),
            [_model_row(f"{one_line(each.method, 30)} alone", each) for each in report.models]
            + [_model_row("the mix", report.in_use)] * bool(report.models),
        ),
        _table(
            (f"Confidence, {_rule(report.in_use)}", "Accepted", "Precision", "Interval"),
            [
                (
                    f"at least {band.confidence}",
                    f"{band.share:.0%}",
                    f"{band.precision:.1%}",
                    _span(band.interval),
                )
                for band in report.by_confidence
            ],
        ),
    ]
    if report.abstentions:
        reasons = [f"{times:>7,}  {one_line(why, 78)}" for why, times in report.abstentions.items()]
        blocks.append("\n".join([f"{report.abstained:.1%} of samples abstained:", *reasons]))
    notes = [textwrap.fill(f"Note: {one_line(note, 1000)}", WIDTH) for note in report.notes]
    ending = [x if x.startswith(" ") else textwrap.fill(x, WIDTH) for x in conclusions(report)]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes), "\n".join(ending)]))


_VOTES = ("majority", "weighted")  # A vote of one is the row for one sample.


def _row(score: Score) -> tuple[str, ...]:
    is_adaptive = score.method == "adaptive"
    return (
        _rule(score) if is_adaptive else score.method,
        f"{score.samples:.1f}" if is_adaptive else str(score.n),
        f"{score.accuracy:.1%}",
        _span(score.interval),
        "" if score.output_tokens is None else f"{score.output_tokens:,.0f}",
    )


def _model_row(name: str, score: Score) -> tuple[str, ...]:
    cost = "" if score.cost is None else dollars(1000 * score.cost)
    return name, f"{score.samples:.1f}", *_row(score)[2:], cost


def _rule(score: Score) -> str:
    return f"Adaptive(max={score.n})" if score.method == "adaptive" else f"n={score.n}"


def _span(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.1f} to {100 * interval[1]:.1f}"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    columns = [column for column in zip(head, *rows, strict=True) if any(column[1:])]
    padded = [
        [(str.rjust if place else str.ljust)(cell, max(map(len, column))) for cell in column]
        for place, column in enumerate(columns)
    ]
    return "\n".join("   ".join(line).rstrip() for line in zip(*padded, strict=True))
