"""The rows of a CSV, TSV or plain text file."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from scwrap._datasets.columns import Columns
from scwrap._datasets.header import (
    HEADER_WITHIN,
    find_header,
    is_lettered,
    made_up_header,
    width_of,
)
from scwrap._datasets.row import Dialect, Row, keys_for

LONGEST_CELL = 2**31 - 1

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # A delimiter that no file has.


class _Record(NamedTuple):
    line: int
    cells: list[str]


class _Quotes(ValueError):
    """Quotes that cannot be read with confidence."""


def csv_rows(file: IO[str], path: Path, columns: Columns, dialect: Dialect) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    delimiter, place, header = _layout(file, columns, "\t" if suffix == ".tsv" else ",")
    file.seek(0)
    if suffix == ".txt" and not columns.template and (place is None or not columns.fit(header)):
        lines = ((number, line.rstrip("\r\n")) for number, line in enumerate(file, 1))
        yield from (Row(f"{path}, line {n}", {"prompt": x}, dialect) for n, x in lines if x.strip())
        return
    if delimiter != _ONE_COLUMN:
        dialect.delimiter = delimiter
    # Spaces belong to their cell, unless the header shows that they only follow the delimiter.
    is_spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    header = [name.lstrip(" ") for name in header] if is_spaced else header
    keys, records = keys_for(header), _records(file, delimiter, is_spaced=is_spaced)
    try:
        for line, cells in islice(records, 0 if place is None else place + 1, None):
            is_filler = len(header) > 1 and (not width_of(cells) or cells == header)
            if not cells or is_filler:
                dialect.skipped += bool(cells)
                continue
            if width_of(cells[len(keys) :]):
                raise ValueError(
                    f"{path}, line {line} has {len(cells)} cells and the header has {len(keys)}. "
                    f"Put quotes around any cell that holds {delimiter!r}."
                )
            cells += [""] * (len(keys) - len(cells))
            yield Row(f"{path}, line {line}", dict(zip(keys, cells, strict=False)), dialect)
    except _Quotes as error:
        raise ValueError(f"{path}, {error}") from None


def _layout(file: IO[str], columns: Columns, usual: str) -> tuple[str, int | None, list[str]]:
    """The delimiter, the header's place among the records (None if it has none), and the header."""
    found: list[tuple[tuple[int, ...], str, int | None, list[str]]] = []
    for delimiter in (usual, _ONE_COLUMN, *_DELIMITERS):
        file.seek(0)
        top: list[list[str]] = []
        with suppress(_Quotes):
            top += (record.cells for record in islice(_records(file, delimiter), HEADER_WITHIN))
        score, place = find_header(top, columns.fit) if columns.has_header else (0, 0)
        header = top[place] if top else []
        if not columns.has_header or (not score and is_lettered(top)):
            header = made_up_header(top, is_templated=bool(columns.template))
            is_even = len({len(cells) for cells in top if cells}) == 1
            rank: tuple[int, ...] = (False, is_lettered(top), is_even, len(header))
            found.append((rank, delimiter, None, header))
        else:
            is_split_wrongly = len(header) == 1 and delimiter != _ONE_COLUMN
            # A table inside a quoted cell may fit better, but it is never at the top.
            is_at_top = score > 0 and len(header) > 1 and not any(map(width_of, top[:place]))
            rank = (is_at_top, score, not is_split_wrongly, len(header))
            found.append((rank, delimiter, place, header))
    return max(found, key=lambda each: each[0])[1:]


def _records(file: IO[str], delimiter: str, *, is_spaced: bool = False) -> Iterator[_Record]:
    """A quote that no CSV writer would have put there is part of the text."""
    used: list[str] = []
    unused: deque[str] = deque()

    def lines() -> Iterator[str]:
        for line in chain(iter(lambda: unused.popleft() if unused else None, None), file):
            used.append(line)
            yield line

    number = 1
    while True:
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
        try:
            for cells in reader:
                if len(used) > 1 and delimiter == "\t" and len(cells) > 1:
                    _refuse_if_rows(used, len(cells), number)
                yield _Record(number, cells)
                number += len(used)
                used.clear()
            return
        except csv.Error as error:
            cells = used[0].rstrip("\r\n").split(delimiter)
            if delimiter != "\t" and any(cell.count('"') % 2 for cell in cells):
                raise _Quotes(
                    f"line {number}: the quotes do not pair up ({error}). Put the cell in quotes, "
                    "and double each quote within it."
                ) from None
        yield _Record(number, cells)
        number += 1
        unused.extendleft(reversed(used[1:]))
        used.clear()


def _refuse_if_rows(lines: list[str], width: int, number: int) -> None:
    """Many TSV files have no quoting, and then a quote at the start of a cell is only text."""
    if all(line.count("\t") == width - 1 for line in lines):
        raise _Quotes(
            f"line {number}: a quote that opens here closes on line {number + len(lines) - 1}, so "
            "those lines could be one row or several. Save the file as CSV or JSON Lines."
        )
