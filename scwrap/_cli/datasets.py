"""What `eval` and `batch` share: the flags for a data set, and what they say before they spend."""

import argparse
import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scwrap._api.forecast import UNCAPPED_TOKENS, Forecast
from scwrap._backends.spending import dollars
from scwrap._cli.arguments import options_of
from scwrap._cli.terminal import counted, notice
from scwrap._datasets.columns import Columns, gold_column
from scwrap._datasets.questions import asked_in, located, words_of
from scwrap._datasets.rows import read_rows


def add_data_flags(parser: argparse.ArgumentParser, *, saved_as: str) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="JSON Lines, JSON, CSV or TSV, gzipped or not")
    add("--limit", type=_count, metavar="N", help="take only the first N rows")
    add("--max-cost", type=float, metavar="DOLLARS", help="stop before the run costs more")
    add("--save", type=Path, metavar="FILE", help=f"where samples are kept; default: {saved_as}")
    add(
        "--question-column",
        action="append",
        default=[],
        metavar="NAME",
        help="for an unusual name; repeat it to join several columns",
    )
    add(
        "--options-column",
        metavar="NAME",
        help="the column of multiple-choice options; '' for none",
    )
    add("--encoding", metavar="NAME", help="the file's encoding; default: UTF-8")
    add("--examples", type=Path, metavar="FILE", help="few-shot questions and worked answers")
    add("--instruction", metavar="TEXT", help="replaces the request for working; '' for none")


def columns_of(arguments: argparse.Namespace, gold: str | None = None) -> Columns:
    return Columns(tuple(arguments.question_column), gold, arguments.options_column)


def run_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = options_of(arguments)
    if arguments.max_cost is not None:
        options["max_cost"] = arguments.max_cost
    if arguments.instruction is not None:
        options["instruction"] = arguments.instruction
    if arguments.examples is not None:
        options["examples"] = list(_examples(arguments.examples))
    return options


def announce(forecast: Forecast, rows: int) -> None:
    job, (requests, likely), most = forecast.job, forecast.likely(), forecast.most()
    assert job.saved is not None
    if not forecast.votes:
        notice(f"{counted(rows, 'row')}: there is nothing left to draw.")
    elif likely is None or most is None:
        notice(
            f"{counted(rows, 'row')}: likely about {counted(requests, 'request')}, and at most "
            f"{counted(forecast.most_samples, 'sample')}. No price is known for this model."
        )
    else:
        limit = "" if job.example.max_tokens else f", if no reply passes {UNCAPPED_TOKENS:,} tokens"
        cap = f" It stops at {dollars(job.spending.cap)}." if job.spending else ""
        notice(
            f"{counted(rows, 'row')}: likely about {counted(requests, 'request')} and "
            f"{dollars(likely)}, and at most {counted(forecast.most_samples, 'sample')} and "
            f"{dollars(most)}{limit}.{cap}"
        )
    kept = f", which has {job.saved.samples:,} already" if job.saved.samples else ""
    notice(f"Samples are saved in {job.saved.path}{kept}.")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except asyncio.CancelledError:
        notice("Interrupted. Run the same command to resume from the saved samples.")
        raise


def _examples(path: Path) -> Iterator[tuple[str, str]]:
    usual = Columns()
    for row in read_rows(path, usual.fit):
        question = words_of(asked_in(row, usual).prompt)
        with located(row):
            worked = row.values[gold_column(tuple(row.values), usual)]
        yield question, str(worked)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)
