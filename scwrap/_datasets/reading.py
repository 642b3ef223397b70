"""The rows of a user's file, in whichever format it is."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from scwrap._datasets.binary_files import parquet_rows, workbook_rows
from scwrap._datasets.columns import Columns
from scwrap._datasets.csv_files import csv_rows
from scwrap._datasets.json_files import json_rows
from scwrap._datasets.row import Dialect, Row

FORMATS = "JSON Lines, JSON, CSV, TSV, plain text, Parquet or .xlsx"
NOT_READ = (
    *(".xml", ".html", ".htm", ".yaml", ".yml", ".xls", ".ods", ".numbers", ".arrow", ".feather"),
    *(".zip", ".pdf", ".doc", ".docx", ".pkl", ".db", ".sqlite"),
)
# With more to choose from, short Western text is often taken for something else.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"),
    *("cp1252", "cp932", "cp949", "gb18030"),
)
_BYTES_SAMPLED = 4_000_000


def read_rows(path: Path, columns: Columns, encoding: str | None = None) -> Iterator[Row]:
    """Memory stays flat for every format but a JSON array, which is parsed whole."""
    _require_file(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        yield from parquet_rows(path)
        return
    if suffix in (".xlsx", ".xlsm"):
        yield from workbook_rows(path, columns)
        return
    with opened(path, encoding) as file:
        start = file.read(4096).lstrip()
        file.seek(0)
        if start.startswith("<?xml"):
            raise ValueError(f"{path} is XML, which scwrap does not read. Save it as {FORMATS}.")
        looks_like_json = suffix not in (".csv", ".tsv") and start.startswith(
            ('{"', "{\n", "[{", "[\n", '["')
        )
        if suffix in (".json", ".jsonl", ".ndjson") or looks_like_json:
            yield from json_rows(file, path, columns.fit)
        elif start:
            yield from csv_rows(
                file, path, columns, Dialect(is_for_excel=file.encoding.lower() != "utf-8")
            )


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    import chardet

    _require_file(path)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if encoding is None:
            with opener(path, "rb") as raw:
                sample = raw.read(_BYTES_SAMPLED)
            encoding = chardet.detect(
                sample, include_encodings=_ENCODINGS, max_bytes=_BYTES_SAMPLED
            )["encoding"]
            if encoding in (None, "ascii"):  # Only the start of the file was seen.
                encoding = "utf-8"
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, as in "
            "--encoding cp1250."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}.") from None


def _require_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Name a file of {FORMATS}.")
    if path.suffix.lower() in NOT_READ:
        kind = path.suffix[1:].upper()
        raise ValueError(f"{path} is {kind}, which scwrap does not read. Save it as {FORMATS}.")
