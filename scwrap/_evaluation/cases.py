"""The questions of an evaluation, with their gold answers and any samples recorded for them."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from scwrap._datasets.columns import Columns
from scwrap._datasets.frames import is_table, values_in
from scwrap._datasets.golds import golds_in
from scwrap._datasets.questions import Asked, asked_or_error, require_most
from scwrap._datasets.reading import opened, read_rows
from scwrap._datasets.row import Row, located
from scwrap._datasets.saved import MARK, prompts_in, sample_in, settings_in
from scwrap._messages import Prompt
from scwrap._result import as_json
from scwrap._sample import Sample

SELECT_ALL = "Select all that apply."


@dataclass(slots=True)
class Case:
    place: str
    prompt: Prompt | None  # A recording may leave its questions out.
    gold: Any
    samples: list[Sample] = field(default_factory=list)
    greedy: Sample | None = None
    answer: object = None  # The `answer=` that its samples were drawn for.
    row: Row | None = None


def load(
    dataset: object,
    columns: Columns,
    *,
    recorded: bool,
    limit: int | None = None,
    encoding: str | None = None,
) -> tuple[list[Case], list[ValueError]]:
    """The cases, and the errors of rows that have no question.

    Every row is checked, even past `limit`, as later rows show how earlier ones are meant.
    """
    if isinstance(dataset, str | os.PathLike):
        path = Path(dataset)
        if (cases := _saved(path, encoding)) is not None:
            if not recorded:
                raise ValueError(
                    f"{path} holds saved samples. Leave out the model to vote on them again, or "
                    "pass the data set that they were drawn for to draw more."
                )
            return cases[:limit], []
        rows = list(read_rows(path, columns, encoding))
    elif is_table(dataset) or (
        isinstance(dataset, Iterable) and not isinstance(dataset, Mapping | bytes)
    ):
        rows = list(islice(_given(dataset), limit))  # It may have no end.
    else:
        raise TypeError(
            "dataset must be a path, or an iterable of dicts or (question, gold) pairs, "
            f"not {type(dataset).__name__}."
        )
    outcomes = [_asked(row, columns, recorded=recorded) for row in rows]
    errors = [each for each in outcomes if isinstance(each, ValueError)]
    require_most(len(rows), len(errors), errors[0] if errors else None)
    rows = [row for row, each in zip(rows, outcomes, strict=True) if isinstance(each, Asked)]
    asked = [each for each in outcomes if isinstance(each, Asked)]
    golds = golds_in(rows, asked, columns)
    has_several = any(
        each.options and isinstance(x, set) for each, x in zip(asked, golds, strict=True)
    )
    cases = []
    for row, each, gold in islice(zip(rows, asked, golds, strict=True), limit):
        # Every question gets the hint, or it would give away those that have several answers.
        prompt = f"{each.prompt}\n{SELECT_ALL}" if has_several and each.options else each.prompt
        cases.append(case := Case(row.place, prompt or None, gold, row=row))
        if recorded:
            _recording(row, case)
    return cases, errors


def _given(items: Any) -> Iterator[Row]:
    if is_table(items):
        items = values_in(items)
    for number, item in enumerate(items, 1):
        if isinstance(item, Mapping):
            yield Row(f"Item {number}", dict(item))
        elif isinstance(item, tuple | list) and len(item) == 2:
            yield Row(f"Item {number}", {"question": item[0], "gold": item[1]})
        else:
            raise TypeError(
                f"Item {number} must be a dict or a (question, gold) pair, not {item!r:.60}."
            )


def _asked(row: Row, columns: Columns, *, recorded: bool) -> Asked | ValueError:
    if recorded and "samples" in row.values:
        names = [name for name, x in row.values.items() if x is not None and name != "samples"]
        if not columns.fit(names):
            return Asked("", [])
    return asked_or_error(row, columns)


def _recording(row: Row, case: Case) -> None:
    with located(row):
        samples = row.values.get("samples")
        if not isinstance(samples, list) or not samples:
            raise ValueError(
                "there are no recorded samples here. Name a model to draw them from, with "
                "--model (model= in Python)."
            )
        case.samples = list(map(_sample, samples))
        if (greedy := row.values.get("greedy")) is not None:
            case.greedy = _sample(greedy)


def _sample(item: object) -> Sample:
    """A reply, or only the answer that someone else read from it."""
    if isinstance(item, Sample):
        return item
    if isinstance(item, str):
        return Sample(item)
    record = dict(item) if isinstance(item, Mapping) else {"answer": item}
    if record.get("text") is None:
        if "answer" not in record:
            raise ValueError('each sample must be text, or have a "text" or an "answer".')
        answer = record["answer"]
        record["text"] = "" if answer is None else statement(answer)
        record["error"] = "no answer" if answer is None else None
    for name in ("tokens", "mean_logprob"):
        if not isinstance(record.get(name), int | float | None):
            raise ValueError(f"a sample's {name} must be a number, not {record[name]!r:.40}.")
    return sample_in(record)


def statement(value: object) -> str:
    """A reply that gives `value` as its answer."""
    if isinstance(value, Mapping | list | tuple | set) or hasattr(value, "model_dump"):
        return json.dumps(as_json(value), ensure_ascii=False)
    text = str(getattr(value, "value", value))  # An Enum's member is known by its value.
    is_worked = "\\boxed" in text or "\n" in text.strip()
    return text if is_worked else f"Final answer: {text}"


def _saved(path: Path, encoding: str | None) -> list[Case] | None:
    if path.suffix.lower() in (".parquet", ".pq", ".xlsx", ".xlsm"):
        return None
    with opened(path, encoding) as file:
        start = file.read(len(MARK) + 3)
        if start != f'{{"{MARK}"':
            return None
        settings_in(json.loads(start + file.readline()), path)
        pools = [pool for pool in prompts_in(file) if pool.samples]
    if not pools or any("gold" not in pool.facts for pool in pools):
        raise ValueError(
            f"{path} has no samples with gold answers. Evaluate a labelled data set with the same "
            f"model and --save {path}: what is saved is used, and the gold answers are added."
        )
    return [
        Case(
            f"{path}, question {number}",
            pool.facts["question"],
            pool.facts["gold"],
            [sample for _, sample in sorted(pool.samples.items())],
            pool.greedy,
            pool.facts.get("labels"),
        )
        for number, pool in enumerate(pools, 1)
    ]
