"""What `eval` and `batch` share: the flags for a data set, and what they say before they spend."""

import argparse
import asyncio
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scwrap._api.forecast import UNCAPPED_TOKENS, Forecast
from scwrap._api.job import Job
from scwrap._backends.spending import dollars
from scwrap._cli.arguments import options_of
from scwrap._cli.terminal import counted, notice
from scwrap._datasets.columns import Columns, gold_column, layout_of
from scwrap._datasets.questions import asked_or_error, words_of
from scwrap._datasets.reading import FORMATS, read_rows
from scwrap._datasets.row import Row, located, unique_name_of
from scwrap._messages import Prompt, turns
from scwrap._terminal import one_line

LONGEST_SHOWN = 2_000


def add_data_flags(parser: argparse.ArgumentParser, *, saved_as: str) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=FORMATS)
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
    add(
        "--template",
        metavar="TEXT",
        help="the question, from any columns: '{premise} {hypothesis}'",
    )
    add("--no-header", action="store_true", help="line 1 is a row; columns are {1}, {2} and so on")
    add("--encoding", metavar="NAME", help="that of FILE and the examples, if it is unusual")
    add("--provider-batch", action="store_true", help="half price, in up to three days")
    add("--examples", type=Path, metavar="FILE", help="few-shot questions and worked answers")
    add("--instruction", metavar="TEXT", help="replaces the request for working; '' for none")


def columns_of(arguments: argparse.Namespace, gold: str | None = None) -> Columns:
    return Columns(
        tuple(arguments.question_column),
        gold,
        arguments.options_column,
        arguments.template,
        has_header=not arguments.no_header,
    )


def run_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options = options_of(arguments)
    if arguments.max_cost is not None:
        options["max_cost"] = arguments.max_cost
    if arguments.instruction is not None:
        options["instruction"] = arguments.instruction
    if arguments.examples is not None:
        options["examples"] = list(_examples(arguments.examples, arguments.encoding))
    if arguments.provider_batch:
        options["provider_batch"] = True
    return options


def show_layout(job: Job, row: Row, prompt: Prompt, columns: Columns, *, has_gold: bool) -> None:
    """What was guessed about the file, so that a wrong guess is seen before it is paid for."""
    layout = layout_of(tuple(row.values), columns)
    options = [layout.options] if layout.options else list(layout.lettered.values())
    roles = {"Question": list(layout.question), "Options": options, "Gold": []}
    if has_gold:
        with suppress(ValueError):  # It is then the conversation's last turn.
            filled = {name: value for name, value in row.values.items() if value is not None}
            roles["Gold"] = [gold_column(filled, columns)]
    roles["Left out"] = [key for key in row.values if not any(key in x for x in roles.values())]
    for role, keys in roles.items():
        if keys:
            notice(f"{role}: {one_line(', '.join(map(unique_name_of, keys)), 300)}")
    if row.dialect and row.dialect.skipped:
        notice(f"Skipped, as empty or the header again: {counted(row.dialect.skipped, 'line')}")
    notice("The first prompt:")
    for role, text in reversed(list(turns(job.completer.messages(prompt)))):
        shown = text if len(text) <= LONGEST_SHOWN else f"{text[:1000]}\n[...]\n{text[-1000:]}"
        notice(textwrap.indent(f"[{role}] {shown}", "  "))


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
    except asyncio.CancelledError as interrupt:
        notice("Interrupted. Run the same command to resume from the saved samples.")
        for note in getattr(interrupt, "__notes__", ()):
            notice(note)
        raise


def _examples(path: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    usual = Columns()
    for row in read_rows(path, usual, encoding):
        if isinstance(asked := asked_or_error(row, usual), ValueError):
            raise asked
        with located(row):
            worked = asked.last_turn or row.values[gold_column(row.values, usual)]
        yield words_of(asked.prompt), str(worked)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)
