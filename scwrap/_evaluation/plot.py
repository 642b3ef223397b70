"""Accuracy against samples, as in the paper, and precision against the share accepted."""

from __future__ import annotations

import io
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from scwrap._evaluation.report import Report

# A plot says who made it, in the field that its format has, so that it may be drawn over.
CREATOR = "scwrap eval"
FORMATS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}

# Told apart by marker as well as by colour.
_STYLES = {"majority": ("#0072b2", "o", "-"), "weighted": ("#d55e00", "s", "--")}


def blank_figure() -> Figure:
    """Made without pyplot, so that it needs no display and leaves no global state."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            'A plot needs matplotlib. Run `pip install matplotlib`, or `pip install ".[plot]"` '
            "in scwrap's folder."
        ) from error
    figure = Figure(figsize=(10, 4), dpi=120, layout="constrained")
    vars(figure)["_repr_png_"] = partial(_png, figure)  # A notebook shows only pyplot's unaided.
    return figure


def _png(figure: Figure) -> bytes:
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def draw(report: Report, path: str | os.PathLike[str] | None) -> Figure:
    figure = blank_figure()
    left, right = figure.subplots(1, 2)
    _accuracy(left, report)
    _precision(right, report)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    if path is not None:
        signed = FORMATS.get(Path(path).suffix.lower())
        figure.savefig(path, metadata={signed: CREATOR} if signed else None)
    return figure


def _accuracy(axes: Axes, report: Report) -> None:
    for method, (colour, marker, line) in _STYLES.items():
        if scores := [score for score in report.scores if score.method == method]:
            sizes = [score.n for score in scores]
            heights = [100 * score.accuracy for score in scores]
            axes.plot(sizes, heights, line, color=colour, marker=marker, label=f"{method} vote")
            if method == report.method:
                low, high = ([100 * score.interval[end] for score in scores] for end in (0, 1))
                axes.fill_between(
                    sizes,
                    low,
                    high,
                    color=colour,
                    alpha=0.1,
                    lw=0,
                    label=f"95% interval ({method})",
                )
            axes.set_xticks(sizes)
    for score in report.scores:
        if score.method == "greedy":
            axes.axhline(100 * score.accuracy, color="0.35", ls=":", label="greedy")
        elif score.method == "adaptive":
            spot = score.samples, 100 * score.accuracy
            axes.plot(*spot, "*", color="#009e73", ms=14, label="Adaptive, at its mean cost")
    axes.set(xlabel="Samples for each question", ylabel="Accuracy (%)")
    axes.set_title(f"{report.questions:,} questions, mean of {report.runs} runs", loc="left")


def _precision(axes: Axes, report: Report) -> None:
    bands, guarantee = report.by_confidence, report.guarantee(report.precision)
    axes.errorbar(
        [100 * band.share for band in bands],
        [100 * band.precision for band in bands],
        [[100 * abs(band.interval[end] - band.precision) for band in bands] for end in (0, 1)],
        color="#009e73",
        marker="D",
        elinewidth=1,
        label="precision, with 95% intervals",
    )
    axes.axhline(100 * report.precision, color="0.35", ls="-.", lw=1, label="precision wanted")
    title = "No threshold is certified"
    if guarantee.threshold is not None:
        title = f"Certified: a confidence of {guarantee.threshold} or more"
        axes.axvspan(0, 100 * guarantee.share, color="#009e73", alpha=0.08, lw=0, label="certified")
    axes.set(xlabel="Answers accepted, surest first (%)", ylabel="Precision (%)", xlim=(0, 102))
    axes.set_title(title, loc="left")
