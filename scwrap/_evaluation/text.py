"""A report as plain text, in ASCII but for what it quotes."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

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
            [
                (
                    f"over {gain.over}",
                    f"{100 * gain.gain:+.1f}",
                    "{:+.1f} to {:+.1f}".format(*(100 * end for end in gain.interval)),
                )
                for gain in report.gains
            ],
        ),
        _table(
            ("Agreement", "Questions", "Accuracy", "Accuracy of the rest"),
            [
                (
                    f"at least {band.agreement:.0%}" if band.agreement else "any",
                    f"{band.share:.0%}",
                    f"{band.accuracy:.1%}",
                    "" if band.accuracy_below is None else f"{band.accuracy_below:.1%}",
                )
                for band in report.by_agreement
            ],
        ),
    ]
    if report.abstentions:
        reasons = [f"{times:>7,}  {one_line(why, 78)}" for why, times in report.abstentions.items()]
        blocks.append("\n".join([f"{report.abstained:.1%} of samples abstained:", *reasons]))
    notes = [textwrap.fill(f"Note: {one_line(note, 1000)}", WIDTH) for note in report.notes]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))


_VOTES = ("majority", "weighted")  # A vote of one is the row for one sample.


def _row(score: Score) -> tuple[str, ...]:
    is_adaptive = score.method == "adaptive"
    return (
        f"Adaptive(max={score.n})" if is_adaptive else score.method,
        f"{score.samples:.1f}" if is_adaptive else str(score.n),
        f"{score.accuracy:.1%}",
        _span(score.interval),
        "" if score.output_tokens is None else f"{score.output_tokens:,.0f}",
    )


def _span(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.1f} to {100 * interval[1]:.1f}"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    columns = [column for column in zip(head, *rows, strict=True) if any(column[1:])]
    padded = [
        [(str.rjust if place else str.ljust)(cell, max(map(len, column))) for cell in column]
        for place, column in enumerate(columns)
    ]
    return "\n".join("   ".join(line).rstrip() for line in zip(*padded, strict=True))
