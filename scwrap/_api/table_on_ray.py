"""`complete_table` on a Ray Dataset: a fixed pool of actors, each with a share of the limits."""

from collections.abc import Mapping
from typing import Any

from scwrap._api.blocking import run_blocking
from scwrap._api.job import CONCURRENCY, Job
from scwrap._api.models import Model
from scwrap._api.rows import Answering, added_columns
from scwrap._datasets.columns import Columns
from scwrap._datasets.frames import prompts_of, with_columns
from scwrap._sampling.source import CostCap

# If a worker dies, the block that it was answering is paid for again.
BLOCK_ROWS = 256


def is_ray_dataset(table: object) -> bool:
    return type(table).__module__.startswith("ray.data")


def complete_dataset(
    dataset: Any,
    model: Model,
    columns: Columns,
    answer: object,
    accept: float | None,
    options: Mapping[str, Any],
    workers: int,
) -> Any:
    from ray.data import ActorPoolStrategy

    if type(workers) is not int or workers < 1:
        raise ValueError(f"workers must be a whole number from 1 up, not {workers!r}.")
    Job(model, answer, options)  # A mistake should show here, and not in an actor.
    share = dict(options)
    for name in ("rate_limit", "max_cost"):
        share[name] = share[name] / workers if share.get(name) else None
    if concurrency := share.get("concurrency", CONCURRENCY * workers):
        workers = min(workers, concurrency)
        share["concurrency"] = concurrency // workers
    return dataset.repartition(target_num_rows_per_block=BLOCK_ROWS).map_batches(
        _Voter,
        fn_constructor_args=(model, columns, answer, accept, share),
        compute=ActorPoolStrategy(size=workers),
        batch_format="pyarrow",
        batch_size=None,
        num_cpus=0.5,  # It mostly waits, and the steps before it need a core too.
    )


class _Voter:
    def __init__(
        self,
        model: Model,
        columns: Columns,
        answer: object,
        accept: float | None,
        options: Mapping[str, Any],
    ) -> None:
        self._job, self._columns, self._accept = Job(model, answer, options), columns, accept
        run_blocking(self._job.start())

    def __call__(self, block: Any) -> Any:
        # Every block must have the same types, whatever its answers.
        added = added_columns(self._job.completer.answer, block.column_names, self._accept)
        added = {name: str if kind is object else kind for name, kind in added.items()}
        prompts, rows = prompts_of(block, self._columns, is_part=True), list[list[Any]]()
        answering = Answering[int](self._job, self._accept, lambda _, cells: rows.append(cells))
        try:
            run_blocking(answering.run(enumerate(prompts)))
        except Exception as error:
            # Raising would end the whole job, and lose what it has paid for.
            if not (isinstance(error, CostCap) or self._job.usage.total_tokens):
                raise
            rows += answering.rest(len(rows), len(prompts), error)
            self._job.health.reset()
        cells = {name: [row[place] for row in rows] for place, name in enumerate(added)}
        return with_columns(block, cells, added)
