"""What `eval` and `batch` share: the flags for a data set, and what they say before they spend."""

import argparse
import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scwrap._api.job import Job
from scwrap._cli.arguments import options_of
from scwrap._cli.terminal import notice
from scwrap._datasets.columns import Columns, gold_column
from scwrap._datasets.questions import asked_in, located, words_of
from scwrap._datasets.rows import read_rows
from scwrap._options import Adaptive


def add_data_flags(parser: argparse.ArgumentParser, *, saved_as: str) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="JSON Lines, JSON, CSV or TSV, gzipped or not")
    add("--limit", type=_count, metavar="N", help="take only the first N rows")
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
    if arguments.instruction is not None:
        options["instruction"] = arguments.instruction
    if arguments.examples is not None:
        options["examples"] = list(_examples(arguments.examples))
    return options


def announce(job: Job, rows: int, missing: int) -> None:
    assert job.saved is not None
    early = " Votes stop early once they are settled." if isinstance(job.rule, Adaptive) else ""
    notice(
        f"{counted(rows, 'row')}: up to {counted(missing, 'request')}, at one for each sample and "
        f"not counting retries.{early if missing else ''}"
    )
    kept = f", which has {job.saved.samples:,} already" if job.saved.samples else ""
    notice(f"Samples are saved in {job.saved.path}{kept}.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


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
