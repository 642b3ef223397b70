"""Accuracy against samples, as in the paper's figures."""

from __future__ import annotations

import io
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
    figure = Figure(figsize=(6.4, 4), dpi=120, layout="constrained")
    vars(figure)["_repr_png_"] = partial(_png, figure)  # A notebook shows only pyplot's unaided.
    return figure


def _png(figure: Figure) -> bytes:
    figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()


def draw(report: Report, path: str | os.PathLike[str] | None) -> Figure:
    figure = blank_figure()
    axes = figure.subplots()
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
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    if path is not None:
        signed = FORMATS.get(Path(path).suffix.lower())
        figure.savefig(path, metadata={signed: CREATOR} if signed else None)
    return figure
