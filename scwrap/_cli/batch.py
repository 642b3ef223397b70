"""`scwrap batch`: each row of a file, with its answer."""

import argparse
import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from scwrap._answers.values.schemas import JsonSchema
from scwrap._api.forecast import Forecast
from scwrap._api.job import Job
from scwrap._api.progress import ticking
from scwrap._api.rows import Answering, Summary, added_columns, check_accept, prompts_in
from scwrap._cli.arguments import add_model_flags
from scwrap._cli.datasets import (
    add_data_flags,
    announce,
    columns_of,
    resumable,
    run_options,
    show_layout,
)
from scwrap._cli.terminal import billed, counted, notice
from scwrap._datasets.output import Output, mode_like
from scwrap._datasets.reading import opened, read_rows
from scwrap._datasets.saved import Saved
from scwrap._datasets.snapshot import Snapshot
from scwrap._sampling.loop import Vote
from scwrap._sampling.source import rough_tokens
from scwrap._terminal import one_line

MOST_NOTES = 5


def register(commands: Any) -> None:
    parser = commands.add_parser("batch", help="answer every row of a file")
    add_model_flags(parser, n_help="samples for each row; default: until it is settled, up to 40")
    add_data_flags(parser, saved_as="the output's name with .samples.jsonl added")
    add = parser.add_argument
    add("--schema", type=Path, metavar="FILE", help="a JSON Schema to extract, a column a field")
    add("--accept", type=float, metavar="T", help="mark answers of this confidence as accepted")
    formats = ".csv, .tsv, .jsonl, .json, .parquet or .xlsx"
    add("-o", "--out", type=Path, required=True, metavar="FILE", help=formats)
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> int:
    check_accept(arguments.accept)
    columns = columns_of(arguments)
    job = Job(arguments.model, _answer_form(arguments), run_options(arguments))
    every = read_rows(arguments.file, columns, arguments.encoding)
    with (
        Snapshot(arguments.file, islice(every, arguments.limit), columns) as rows,
        job,
        resumable(),
        _seldom_collecting(),
    ):
        samples = arguments.save or Path(f"{arguments.out}.samples.jsonl")
        output = Output(arguments.out, arguments.file, samples)
        await job.start()
        saved = job.save_to(samples, mode_like(arguments.file))
        output.require_ours(saved)
        if arguments.limit:
            output.require_no_loss(rows.shape.rows, columns)
        show_layout(job, rows.first, next(prompts_in(rows)), columns, has_gold=False)
        forecast = Forecast(job)
        for prompt in prompts_in(rows):
            missing = job.missing(job.claim(prompt)) if saved.samples else job.most
            forecast.add(missing, rough_tokens(str(prompt)))
        saved.rewind()
        announce(forecast, rows.shape.rows)
        await job.fetch_batches(lambda: prompts_in(rows), notice)
        added = added_columns(job.completer.answer, rows.shape.types, arguments.accept)
        summary = await _answer(forecast, rows, added, arguments.accept, output, saved)

    answer, _, _, _, error, *_ = added
    notice(
        f"Wrote {counted(rows.shape.rows, 'row')} to {arguments.out}, with the answers in "
        f"{answer!r}, after {billed(job.usage)}."
    )
    _show(summary, error)
    if arguments.accept is not None:
        notice(f"{summary.accepted:,} accepted, with a confidence of at least {arguments.accept}.")
    return 1 if summary.rows["failed"] else 0


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """The votes under way hold many objects, which the garbage collector would walk for nothing."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _answer_form(arguments: argparse.Namespace) -> object:
    if arguments.schema is None:
        return arguments.answer
    if arguments.answer:
        raise ValueError("--labels and --schema both say what an answer is. Give one of them.")
    with opened(arguments.schema) as file:
        try:
            return JsonSchema(json.load(file))
        except (ValueError, AttributeError) as error:
            raise ValueError(f"{arguments.schema}: {error}") from None


async def _answer(
    forecast: Forecast,
    rows: Snapshot,
    added: dict[str, type],
    accept: float | None,
    output: Output,
    saved: Saved,
) -> Summary:
    shape = rows.shape._replace(types=rows.shape.types | {name: {x} for name, x in added.items()})
    notes: set[str] = set()
    errors: list[Exception] = []

    def on_vote(outcome: Vote | Exception) -> None:
        tick()
        if isinstance(outcome, Exception):
            errors[:] = errors or [outcome]
            return
        for text, is_count in outcome.notes:
            if not is_count and text not in notes and len(notes) < MOST_NOTES:
                notice(f"note: {one_line(text, 300)}")
                notes.add(text)

    with (
        output.writing(shape, saved) as write,
        ticking(sys.stderr.isatty(), shape.rows, forecast.so_far) as tick,
    ):
        answering = Answering[dict[str, Any]](
            forecast.job,
            accept,
            lambda row, cells: write(row | dict(zip(added, cells, strict=True))),
            on_vote,
        )
        await answering.run(rows)
        if answering.summary.rows["failed"] == shape.rows:
            raise errors[0]
    return answering.summary


def _show(summary: Summary, error_column: str) -> None:
    outcomes = ("answered", "declined", "unanswered", "failed")
    notice(", ".join(f"{summary.rows[outcome]:,} {outcome}" for outcome in outcomes) + ".")
    for outcome, reasons in summary.reasons.items():
        for reason, times in reasons.most_common(1):
            notice(f"Of those {outcome}, {times:,}: {one_line(reason, 300)}")
    if summary.short:
        notice(f"{counted(summary.short, 'row')} lost samples.")
    if summary.rows["failed"] or summary.short:
        notice(f"See {error_column!r}. Run the same command to draw what is missing.")
