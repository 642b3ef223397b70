"""`scwrap eval`: accuracy against the number of samples, on a labelled data set."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Any

from scwrap._api.forecast import Forecast
from scwrap._api.job import Job
from scwrap._cli.arguments import add_model_flags
from scwrap._cli.datasets import (
    add_data_flags,
    announce,
    columns_of,
    resumable,
    run_options,
    show_layout,
)
from scwrap._cli.terminal import billed, notice
from scwrap._datasets.saved import require_writable
from scwrap._digest import digest
from scwrap._evaluation.plot import CREATOR, FORMATS, blank_figure
from scwrap._evaluation.protocol import PRECISION, Evaluation


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "eval",
        help="measure accuracy against the number of samples",
        description="Without --model, FILE's recorded samples are voted on, at no cost.",
    )
    add_model_flags(parser, n_help="samples for each question; default: 40", required=False)
    add_data_flags(parser, saved_as="beside FILE, named after the model and settings")
    add = parser.add_argument
    add("--gold-column", metavar="NAME", help="the column of right answers, for an unusual name")
    add("--runs", type=int, default=10, metavar="N", help="votes to average over; default: 10")
    add("--fresh", action="store_true", help="draw new samples for each run")
    add(
        "--precision",
        type=float,
        default=PRECISION,
        metavar="P",
        help=f"find the confidence to accept for this precision; default: {PRECISION}",
    )
    add("--json", action="store_true", help="print the report as JSON")
    add("--plot", type=Path, metavar="FILE", help="draw the curves, as .png, .svg or .pdf")
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> int:
    if arguments.plot:
        _check_plot(arguments.plot)
    evaluation = Evaluation(
        arguments.model,
        arguments.answer,
        run_options(arguments),
        runs=arguments.runs,
        fresh=arguments.fresh,
        limit=arguments.limit,
        precision=arguments.precision,
    )
    columns = columns_of(arguments, arguments.gold_column)
    evaluation.load(arguments.file, columns, arguments.encoding)
    evaluation.tell = notice

    def before_spending(forecast: Forecast) -> None:
        first = evaluation.graders[0].case
        assert first.row and first.prompt
        show_layout(forecast.job, first.row, first.prompt, columns, has_gold=True)
        announce(forecast, len(evaluation.graders))

    with resumable():
        report = await evaluation.run(
            lambda job: arguments.save or _beside(arguments.file, job),
            before_spending,
            progress=sys.stderr.isatty(),
        )
    print(report.to_json(indent=2) if arguments.json else report, flush=True)
    if arguments.plot:
        report.plot(arguments.plot)
    if arguments.model:
        notice(f"It took {billed(report.usage)}.")
    if report.failed:
        notice(f"Questions that failed: {report.failed:,}. Run the same command to try them again.")
    return 1 if report.failed else 0


def _beside(data: Path, job: Job) -> Path:
    """Each model and setting has a file of its own, so trying another needs no thought."""
    model = re.sub(r"[^\w.]+", "-", job.settings["model"])[-40:].strip("-.")
    folder = data.parent if os.access(data.parent, os.W_OK) else Path()
    return folder / f"{data.stem[:80]}.{model}.{digest(job.settings)[:8]}.samples.jsonl"


def _check_plot(path: Path) -> None:
    """Whatever would lose the plot is met before the samples are paid for."""
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"Cannot plot to {path}. Name a file that ends in {', '.join(FORMATS)}.")
    require_writable(path)
    if path.exists() and (old := path.read_bytes()) and CREATOR.encode() not in old:
        raise ValueError(f"{path} exists, and is not one of scwrap's plots. Give another name.")
    blank_figure()
