"""The rows of a JSON Lines, JSON, CSV or TSV file, as people really save them."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

HEADER_WITHIN = 50  # Rows. A title or notes may stand above the header.
LONGEST_CELL = 2**31 - 1

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"
NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".arrow", ".zip", ".pdf")

# How well some names fit as a header: 0 without the question's column, and 1 on that alone.
Fit = Callable[[Sequence[str]], int]


class Row(NamedTuple):
    place: str  # For messages, as in "data.csv, line 3".
    values: dict[str, Any]
    delimiter: str | None = None  # Set for a table, in which every value is text.


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if not path.is_file() or path.suffix.lower() in NOT_TEXT:
        raise ValueError(f"{path} is not a JSON Lines, JSON, CSV or TSV file. Save it as one.")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}.") from None


def read_rows(path: Path, fit: Fit, encoding: str | None = None) -> Iterator[Row]:
    """Memory stays flat for every format but a JSON array, which is parsed whole."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with opened(path, encoding) as file:
        start = file.read(4096).lstrip()
        file.seek(0)
        if "\0" in start[:4]:
            raise UnicodeError
        is_json = suffix in (".json", ".jsonl", ".ndjson") or (
            suffix not in (".csv", ".tsv") and start.startswith(("{", "["))
        )
        if start:
            yield from (_json_rows if is_json else _table_rows)(file, path, fit)


def _json_rows(file: IO[str], path: Path, fit: Fit) -> Iterator[Row]:
    for line, document in _documents(file, path):
        if isinstance(document, dict) and not fit(list(document)):
            # A data set may be wrapped, as in {"version": 1, "examples": [...]}.
            lists = [x for x in document.values() if isinstance(x, list) and _are_rows(x, fit)]
            if len(lists) > 1:
                raise ValueError(f"{path} holds several lists of rows. Keep one in each file.")
            document = lists[0] if lists else document
        if isinstance(document, list):
            for number, item in enumerate(document, 1):
                yield _json_row(f"{path}, item {number}", item)
        else:
            yield _json_row(f"{path}, line {line}", document)


def _are_rows(items: list[Any], fit: Fit) -> bool:
    return bool(items and isinstance(items[0], dict) and fit(list(items[0])))


def _json_row(place: str, item: object) -> Row:
    if isinstance(item, str):
        return Row(place, {"prompt": item})
    if not isinstance(item, dict):
        raise ValueError(f'{place}: expected an object such as {{"question": "..."}}.')
    return Row(place, item)


def _documents(file: IO[str], path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value and its line: one a line, or else spread over many."""
    decoder = json.JSONDecoder(strict=False)
    for number, line in enumerate(file, 1):
        if not (line := line.removeprefix("\ufeff")).strip():
            continue
        try:
            whole = decoder.decode(line)
        except (ValueError, RecursionError):
            yield from _spread(decoder, line + file.read(), number, path)
        else:
            yield number, whole


def _spread(
    decoder: json.JSONDecoder, text: str, first: int, path: Path
) -> Iterator[tuple[int, Any]]:
    line, counted, end = first, 0, 0
    while match := re.compile(r"\S").search(text, end):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        try:
            document, end = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            # A line of JSON Lines that was cut short is noticed only on the next.
            is_one_line = text[counted:].partition("\n")[0].count('"') > 1 and text[counted] == "{"
            at = line if is_one_line else first + error.lineno - 1
            raise ValueError(f"{path}, line {at}: not valid JSON ({error.msg}).") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}, line {line}: not readable as JSON ({error}).") from None
        yield line, document


def _table_rows(file: IO[str], path: Path, fit: Fit) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    top = list(islice(file, HEADER_WITHIN))
    skipped, delimiter, header = _header(top, fit)
    names = _names(header, f"{path}, line {skipped + 1}")
    rest = chain(top[skipped + 1 :], file)
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"{path}, line {skipped + reader.line_num + 2}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise ValueError(
                f"{place}: the quotes do not pair up ({error}). Put the cell in quotes, and "
                "double each quote within it."
            ) from None
        if cells is None:
            return
        if not any(map(str.strip, cells)) or [cell.strip() for cell in cells] == header:
            continue
        if any(map(str.strip, cells[len(names) :])):
            raise ValueError(
                f"{place} has {len(cells)} cells and the header has {len(names)}. "
                f"Put quotes around any cell that holds {delimiter!r}."
            )
        cells += [""] * (len(names) - len(cells))
        triples = zip(names, header, cells, strict=False)
        yield Row(place, {name: cell for name, own, cell in triples if own or cell}, delimiter)


def _header(top: list[str], fit: Fit) -> tuple[int, str, list[str]]:
    """The header's place among the `top` lines, its delimiter and its cells."""
    candidates = []
    for delimiter in (_NO_DELIMITER, *_DELIMITERS):
        split = (csv.reader([line], delimiter=delimiter, skipinitialspace=True) for line in top)
        rows = [[cell.strip() for cell in next(reader, [])] for reader in split]
        widths = [sum(map(bool, cells)) for cells in rows]
        for place, cells in enumerate(rows):
            if not widths[place] or top[place].lower().startswith("sep="):
                continue
            score = fit(cells)
            # A ticket labelled "question" is one more row like the last, and no header.
            if score == 1 and place and widths[place - 1] == widths[place] > 1:
                score = 0
            below = next((len(row) for row in rows[place + 1 :] if any(row)), 0)
            heads_a_table = score > 0 and widths[place] > 1 and below == len(cells)
            rank = score, heads_a_table, -place, len(cells)
            candidates.append((rank, place, delimiter, cells))
    return max(candidates, key=lambda each: each[0])[1:] if candidates else (0, ",", [])


def _names(header: list[str], place: str) -> list[str]:
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"{place}: two columns are named {twice!r}. Rename one.")
    return names
