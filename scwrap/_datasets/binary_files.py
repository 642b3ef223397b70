"""The rows of a Parquet file or an Excel workbook."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any

from scwrap._datasets.columns import Columns
from scwrap._datasets.header import HEADER_WITHIN, find_header, is_lettered, made_up_header
from scwrap._datasets.row import Row, keys_for

ROWS_AT_A_TIME = 1_000


def require_tables_extra(package: str, job: str) -> None:
    if find_spec(package) is None:
        raise ImportError(
            f'{job} needs scwrap\'s `tables` extra. Run `pip install ".[tables]"` in a clone of '
            "scwrap."
        )


def parquet_rows(path: Path) -> Iterator[Row]:
    require_tables_extra("pyarrow", "Parquet")
    from pyarrow import parquet

    with _named(path, "Parquet"), parquet.ParquetFile(path, buffer_size=2**20) as file:
        batches = file.iter_batches(ROWS_AT_A_TIME, use_threads=False)
        for number, values in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
            yield Row(f"{path}, row {number}", values)


def workbook_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """Those of the first sheet that has a question column. A formula gives its saved value."""
    require_tables_extra("openpyxl", "An .xlsx file")
    import openpyxl

    with _named(path, ".xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of styles, which we do not read.
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    with _named(path, ".xlsx"), closing(book):
        sheets: list[Any] = book.worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
        sheet = max(sheets, key=lambda each: bool(find_header(_top(each), columns.fit)[0]))
        top = _top(sheet)
        score, place = find_header(top, columns.fit)
        header = top[place] if top else []
        if not columns.has_header or (not score and is_lettered(top)):
            header, place = made_up_header(top, is_templated=bool(columns.template)), -1
        keys = keys_for(header)
        for number, cells in islice(enumerate(sheet.values, 1), place + 1, None):
            if len(cells) > len(keys) and any(x is not None for x in cells[len(keys) :]):
                keys = keys_for([*header, *[""] * (len(cells) - len(header))])
            if any(cell not in (None, "") for cell in cells):
                values = dict.fromkeys(keys) | dict(zip(keys, cells, strict=False))
                yield Row(f"{path}, sheet {sheet.title}, row {number}", values)


def _top(sheet: Any) -> list[list[str]]:
    with closing(sheet.values) as rows:
        return [["" if x is None else str(x) for x in row] for row in islice(rows, HEADER_WITHIN)]


@contextmanager
def _named(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except Exception as error:  # Each library has many kinds for a damaged file.
        raise ValueError(f"{path} is not a whole {kind} file ({error}). Save it again.") from None
