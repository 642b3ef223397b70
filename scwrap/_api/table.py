"""`complete_table`: a vote on each row of a data frame."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, Unpack, cast

from scwrap._api.blocking import run_blocking
from scwrap._api.job import FilePath, Job
from scwrap._api.models import Model
from scwrap._api.progress import ticking
from scwrap._api.rows import Answering, added_columns, check_accept, prompts_in
from scwrap._api.table_on_ray import complete_dataset, is_ray_dataset
from scwrap._datasets.columns import Columns, as_names
from scwrap._datasets.frames import as_frame, prompts_of, with_columns
from scwrap._messages import Prompt
from scwrap._options import RunOptions
from scwrap._sampling.source import describe

Table = TypeVar("Table")


def complete_table(
    table: Table,
    model: Model,
    *,
    question_column: str | Sequence[str] = (),
    options_column: str | None = None,
    template: str | None = None,
    answer: object = None,
    accept: float | None = None,
    save: FilePath | None = None,
    progress: bool = True,
    workers: int | None = None,
    **options: Unpack[RunOptions],
) -> Table:
    """Vote on each row, and return a table of the same kind with the answers added. It blocks.

    The new columns are `answer`, `agreement`, `confidence`, `reply` and `error`. A row that fails
    has its error, and the rest go on.

    Args:
        table: A pandas or Polars DataFrame, an Arrow Table, or a Ray Dataset, which stays lazy.
        model: As for `complete`.
        question_column, options_column: For names other than the usual ones.
        template: The question, made of any columns, as in "{premise} So: {hypothesis}".
        accept: Add an `accepted` column, true for an answer with at least this confidence.
        save: A file that gets each sample as it arrives. Samples in it are not drawn again.
        progress: Show a bar on standard error.
        workers: For a Ray Dataset, the number of actors, two by default. They share the limits.
        answer, **options: As for `complete_many`.
    """
    check_accept(accept)
    columns = Columns(as_names(question_column), options=options_column, template=template)
    if is_ray_dataset(table):
        if save is not None or options.get("provider_batch"):
            raise ValueError("save= and provider_batch= do not apply to a Ray Dataset.")
        lazy = complete_dataset(table, model, columns, answer, accept, options, workers or 2)
        return cast(Table, lazy)
    if workers is not None:
        raise ValueError("workers= is for a Ray Dataset. Here, concurrency= sets the pace.")
    job = Job(model, answer, options)
    added = added_columns(job.completer.answer, as_frame(table).columns, accept)
    prompts = prompts_of(table, columns)
    rows = run_blocking(_answer(job, prompts, accept, save, progress=progress)) if prompts else []
    cells: Mapping[str, list[Any]] = {
        name: [row[i] for row in rows] for i, name in enumerate(added)
    }
    return cast(Table, with_columns(table, cells, added))


async def _answer(
    job: Job,
    prompts: list[Prompt | ValueError],
    accept: float | None,
    save: FilePath | None,
    *,
    progress: bool,
) -> list[list[Any]]:
    entries, rows = list(enumerate(prompts)), list[list[Any]]()
    with job, ticking(progress, len(prompts), job.spent) as tick:
        await job.start()
        if save is not None:
            job.save_to(save)
        await job.fetch_batches(lambda: prompts_in(entries), logging.getLogger("scwrap").info)
        answering = Answering[int](
            job, accept, lambda _, cells: rows.append(cells), lambda _: tick()
        )
        try:
            await answering.run(entries)
        except Exception as error:
            if not answering.summary.rows["answered"]:
                raise
            # What was paid for is returned, whatever stopped the rest.
            warnings.warn(f"scwrap: The run stopped early. {describe(error)}", stacklevel=1)
            rows += answering.rest(len(rows), len(prompts), error)
    return rows
