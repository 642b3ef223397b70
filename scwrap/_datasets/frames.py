"""Tables in memory: pandas, Polars and Arrow, through narwhals."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from scwrap._datasets.binary_files import require_tables_extra
from scwrap._datasets.columns import Columns, layout_of
from scwrap._datasets.questions import asked_or_error, require_most
from scwrap._datasets.row import Row
from scwrap._datasets.writers import whole_text
from scwrap._messages import Prompt
from scwrap._result import as_json

_LIBRARIES = ("pandas", "polars", "pyarrow", "modin", "cudf", "ray")
_KINDS = ("DataFrame", "LazyFrame", "Table", "RecordBatch", "Dataset")


def is_table(value: object) -> bool:
    return any(
        kind.__module__.partition(".")[0] in _LIBRARIES and kind.__name__ in _KINDS
        for kind in type(value).__mro__
    )


def as_frame(table: Any) -> Any:
    require_tables_extra("narwhals", "A table")
    import narwhals

    try:
        return narwhals.from_native(table, eager_only=True)
    except TypeError:
        raise TypeError(
            "table must be a pandas or Polars DataFrame, an Arrow Table or a Ray Dataset, not "
            f"{type(table).__name__}. Collect a lazy one first. For a file, use `scwrap batch`."
        ) from None


def values_in(table: Any) -> Iterator[dict[str, Any]]:
    """Each row, with Python's own lists and None for what is missing."""
    if type(table).__module__.startswith("pandas"):
        missing = type(sys.modules["pandas"].NA), type(sys.modules["pandas"].NaT)
        names = list(map(str, table.columns))
        for row in table.itertuples(index=False, name=None):
            cells = (None if isinstance(x, missing) else _python(x) for x in row)
            yield dict(zip(names, cells, strict=True))
    else:
        yield from as_frame(table).iter_rows(named=True)


def prompts_of(table: Any, columns: Columns, *, is_part: bool = False) -> list[Prompt | ValueError]:
    """Each row's prompt, or why it has none. A whole table is refused if most rows have none."""
    rows = (Row(f"Row {place}", values) for place, values in enumerate(values_in(table)))
    outcomes = (asked_or_error(row, columns) for row in rows)
    prompts = [each if isinstance(each, ValueError) else each.prompt for each in outcomes]
    errors = [each for each in prompts if isinstance(each, ValueError)]
    if errors and is_part:
        layout_of(tuple(as_frame(table).columns), columns)
    elif errors:
        require_most(len(prompts), len(errors), errors[0])
    return prompts


def _python(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return list(map(_python, value))
    return {k: _python(x) for k, x in value.items()} if isinstance(value, dict) else value


def with_columns(table: Any, columns: Mapping[str, list[Any]], types: Mapping[str, type]) -> Any:
    """A new table of the same kind and index. A column of no stated type keeps its own."""
    import narwhals

    frame = as_frame(table)
    if frame.implementation.is_pandas_like():
        array = narwhals.get_native_namespace(frame).array
        dtypes = {int: "Int64", float: "float64", bool: "boolean", str: "string"}
        return table.assign(
            **{
                name: _for_pandas(array, x, dtypes.get(types.get(name, object)))
                for name, x in columns.items()
            }
        )
    kinds: dict[type, Any] = {
        int: narwhals.Int64,
        float: narwhals.Float64,
        bool: narwhals.Boolean,
        str: narwhals.String,
    }

    def series(name: str, values: list[Any]) -> Any:
        if types.get(name) is not str:
            # Values that have no one type, or do not fit theirs, become text.
            with suppress(Exception):
                dtype = kinds.get(types.get(name, object))
                return narwhals.new_series(
                    name, as_json(values), dtype, backend=frame.implementation
                )
        texts = [None if value is None else whole_text(value) for value in values]
        return narwhals.new_series(name, texts, narwhals.String, backend=frame.implementation)

    return frame.with_columns(*(series(*column) for column in columns.items())).to_native()


def _for_pandas(array: Any, values: list[Any], dtype: str | None) -> Any:
    if dtype == "string":
        values = [None if value is None else whole_text(value) for value in values]
    if dtype:
        with suppress(OverflowError, TypeError, ValueError):
            return array(values, dtype=dtype)
    objects = array([None] * len(values), dtype=object)
    for place, value in enumerate(values):  # One by one, or lists would become a second axis.
        objects.to_numpy()[place] = value
    return objects
