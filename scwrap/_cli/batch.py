"""`scwrap batch`: each row of a file, with its answer."""

import argparse
import asyncio
import sys
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from scwrap._api.forecast import Forecast
from scwrap._api.job import Job
from scwrap._api.progress import ticking
from scwrap._api.window import as_finished
from scwrap._cli.arguments import add_model_flags
from scwrap._cli.datasets import (
    add_data_flags,
    announce,
    columns_of,
    resumable,
    run_options,
)
from scwrap._cli.terminal import billed, counted, notice
from scwrap._datasets.output import Output, Write
from scwrap._datasets.questions import asked_in
from scwrap._datasets.rows import Row, read_rows
from scwrap._messages import Prompt
from scwrap._sampling.loop import Vote
from scwrap._sampling.source import describe, rough_tokens
from scwrap._terminal import one_line

Rows: TypeAlias = Callable[[], Iterator[tuple[Row, Prompt]]]

ADDED = ("answer", "agreement", "confidence", "reply", "error")
# Finished rows wait for a slow one before them. Past this many, no more are begun.
MOST_WAITING = 2_000


def register(commands: Any) -> None:
    parser = commands.add_parser("batch", help="answer every row of a file")
    add_model_flags(parser, n_help="samples for each row; default: until it is settled, up to 40")
    add_data_flags(parser, saved_as="the output's name with .samples.jsonl added")
    parser.add_argument(
        "-o", "--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv, .jsonl or .json"
    )
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> int:
    columns = columns_of(arguments)

    def rows() -> Iterator[tuple[Row, Prompt]]:
        every = read_rows(arguments.file, columns.fit, arguments.encoding)
        return ((row, asked_in(row, columns).prompt) for row in islice(every, arguments.limit))

    job = Job(arguments.model, arguments.answer, run_options(arguments))
    total, names = _survey(rows)
    added = [_unused(name, names) for name in ADDED]
    samples = arguments.save or Path(f"{arguments.out}.samples.jsonl")
    output = Output(arguments.out, arguments.file, samples)
    with job, resumable():
        await job.start()
        saved = job.save_to(samples)
        output.require_ours(saved)
        forecast = Forecast(job)
        for _, prompt in rows():
            missing = job.missing(job.claim(prompt)) if saved.samples else job.most
            forecast.add(missing, rough_tokens(str(prompt)))
        saved.rewind()
        announce(forecast, total)
        with output.writing([*names, *added], saved) as write:
            tally = await _answer(forecast, rows, total, added, write)

    notice(
        f"Wrote {counted(total, 'row')} to {arguments.out}, with the answers in {added[0]!r}, "
        f"after {billed(job.usage)}."
    )
    if tally["failed"] or tally["short"]:
        notice(
            f"{counted(tally['failed'], 'row')} failed and {tally['short']:,} lost samples: see "
            f"{added[-1]!r}. Run the same command to draw what is missing."
        )
    return 1 if tally["failed"] else 0


def _survey(rows: Rows) -> tuple[int, list[str]]:
    """Check every row before any is paid for, and gather the columns."""
    total, names = 0, dict[str, None]()
    for row, _ in rows():
        total += 1
        names |= dict.fromkeys(row.values)
    if not total:
        raise ValueError("The data set has no rows.")
    return total, list(names)


def _unused(name: str, names: Sequence[str]) -> str:
    taken = {each.casefold() for each in names}
    while name in taken:
        name = f"scwrap_{name}"
    return name


async def _answer(
    forecast: Forecast, rows: Rows, total: int, added: Sequence[str], write: Write
) -> Counter[str]:
    """Votes end in any order, and rows are written in the input's."""
    job = forecast.job
    waiting: deque[Row] = deque()
    finished: dict[int, tuple[object, ...]] = {}
    room = asyncio.Semaphore(max(MOST_WAITING, job.window()))
    tally: Counter[str] = Counter()
    notes: set[str] = set()

    async def prompts() -> AsyncIterator[Prompt]:
        for row, prompt in rows():
            await room.acquire()
            waiting.append(row)
            yield prompt

    votes = as_finished(prompts(), job.answer, job.window)
    with ticking(sys.stderr.isatty(), total, forecast.so_far) as tick:
        async with aclosing(votes):
            async for index, outcome in votes:
                tick()
                finished[index] = _cells(outcome, tally)
                if isinstance(outcome, Exception):
                    if tally["failed"] == total:
                        raise outcome
                elif len(notes) < 5:
                    for note in {note.text for note in outcome.notes if not note.is_count} - notes:
                        notice(f"note: {one_line(note, 300)}")
                        notes.add(note)
                while cells := finished.pop(tally["written"], None):
                    write(waiting.popleft().values | dict(zip(added, cells, strict=True)))
                    tally["written"] += 1
                    room.release()
    await job.health.finish()
    return tally


def _cells(outcome: Vote | Exception, tally: Counter[str]) -> tuple[object, ...]:
    if isinstance(outcome, Exception):
        tally["failed"] += 1
        return None, None, None, None, describe(outcome)
    result, lost = outcome.result, next(map(str, outcome.lost), None)
    if result.stop_reason in ("timeout", "error"):
        lost = lost or f"cut short ({result.stop_reason})"
    tally["short"] += lost is not None
    figures = round(result.agreement, 4), round(result.confidence, 4)
    return result.answer, *figures, result.text, lost and f"Some samples {lost}"
