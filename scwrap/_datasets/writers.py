"""Writing rows in the format that a file's name asks for. Text stays text in a spreadsheet."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import date, time
from pathlib import Path
from typing import Any, NamedTuple

from scwrap._datasets.binary_files import ROWS_AT_A_TIME, require_tables_extra
from scwrap._datasets.row import Dialect, name_of, unique_name_of
from scwrap._result import as_json

Write = Callable[[Mapping[str, Any]], object]

WORKBOOK_ROWS = 1_048_575
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Shape(NamedTuple):
    """What is known of a table before its rows are written."""

    source: Path
    rows: int
    types: dict[str, set[type]]  # For each column, in order, the types of its values.
    dialect: Dialect | None


def check_writable_as(path: Path, rows: int = 0) -> None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        require_tables_extra("pyarrow", "Parquet")
    if suffix == ".xlsx":
        require_tables_extra("openpyxl", "An .xlsx file")
        if rows > WORKBOOK_ROWS:
            raise ValueError(f"A sheet holds {WORKBOOK_ROWS:,} rows. Write .csv or .parquet.")


def writer_for(suffix: str, path: Path, shape: Shape) -> AbstractContextManager[Write]:
    if suffix in (".csv", ".tsv"):
        return _table(path, shape, is_tsv=suffix == ".tsv")
    if suffix == ".xlsx":
        return _workbook(path, shape)
    if suffix == ".parquet":
        return _parquet(path, shape)
    return _json_file(path, is_array=suffix == ".json")


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, date | time) else _json(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=as_json)


@contextmanager
def _json_file(path: Path, *, is_array: bool) -> Iterator[Write]:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:

        def write(row: Mapping[str, Any]) -> None:
            text = _json({unique_name_of(key): value for key, value in row.items()})
            file.write((",\n" if file.tell() else "[\n") + text if is_array else text + "\n")

        yield write
        file.write("\n]\n" if is_array else "")


@contextmanager
def _table(path: Path, shape: Shape, *, is_tsv: bool) -> Iterator[Write]:
    dialect, keys = shape.dialect or Dialect(), list(shape.types)
    delimiter = (
        "\t" if is_tsv else "," if shape.source.suffix.lower() == ".tsv" else dialect.delimiter
    )
    encoding = "utf-8-sig" if dialect.is_for_excel else "utf-8"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow([_cell(name_of(key)) for key in keys])
        yield lambda row: writer.writerow([_cell(row.get(key)) for key in keys])


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if value is None or type(value) in (int, float):
        return value
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


@contextmanager
def _workbook(path: Path, shape: Shape) -> Iterator[Write]:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Answers")

    def cell(value: Any) -> object:
        is_number = isinstance(value, int | float) and abs(value) < 1e15  # Excel keeps 15 digits.
        is_moment = isinstance(value, date | time) and not getattr(value, "tzinfo", None)
        if value is None or is_number or is_moment:
            return value
        text = _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], as_text(value))
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # Or text that starts with = would be a formula.
        return made

    try:
        sheet.append([cell(name_of(key)) for key in shape.types])
        yield lambda row: sheet.append([cell(row.get(key)) for key in shape.types])
    finally:
        book.save(path)  # Only this removes its temporary file.


@contextmanager
def _parquet(path: Path, shape: Shape) -> Iterator[Write]:
    import pyarrow
    from pyarrow import parquet

    own = parquet.read_schema(shape.source) if shape.source.suffix.lower() == ".parquet" else None
    plain_types = {(bool,): "bool", (int,): "int64", (float,): "double", (float, int): "double"}
    fields, as_is = [], set()
    for key, types in shape.types.items():
        kind = plain_types.get(tuple(sorted(types - {type(None)}, key=str)))
        kind = own.field(key).type if own and key in own.names else kind
        as_is |= {key} if kind else set()
        fields.append((unique_name_of(key), kind or "string"))
    schema = pyarrow.schema(fields, metadata=own.metadata if own else None)
    waiting: list[Mapping[str, Any]] = []

    def column(key: str) -> list[Any]:
        values = [row.get(key) for row in waiting]
        return values if key in as_is else [None if x is None else whole_text(x) for x in values]

    def flush() -> None:
        writer.write_batch(pyarrow.record_batch(list(map(column, shape.types)), schema=schema))
        waiting.clear()

    def write(row: Mapping[str, Any]) -> None:
        waiting.append(row)
        if len(waiting) >= 5 * ROWS_AT_A_TIME:
            flush()

    with parquet.ParquetWriter(path, schema) as writer:
        yield write
        flush()


def whole_text(value: object) -> str:
    """Arrow refuses the half characters that cut-off replies have."""
    return as_text(value).encode(errors="backslashreplace").decode()
