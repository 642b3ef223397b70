"""The rows of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from scwrap._datasets.row import Fit, Row


def json_rows(file: IO[str], path: Path, fit: Fit) -> Iterator[Row]:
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
