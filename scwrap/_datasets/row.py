"""One row of a user's data."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

# How well some names fit as a header: 0 without the question's column, and 1 on that alone.
Fit = Callable[[Sequence[str]], int]

# A column whose name is empty or repeated has its number after this, in a row's values.
_APART = "\0"


@dataclass(slots=True)
class Dialect:
    """How a table of text was written, and what was passed over in reading it."""

    delimiter: str = ","
    is_for_excel: bool = False  # Excel needs a byte-order mark to see that a file is UTF-8.
    skipped: int = 0  # Rows that are empty, or repeat the header.


class Row(NamedTuple):
    place: str  # For messages, as in "data.csv, line 3".
    values: dict[str, Any]
    dialect: Dialect | None = None  # Set for a table in which every value is text.


@contextmanager
def located(row: Row) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{row.place}: {error}") from None


def keys_for(header: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    keys = []
    for number, name in enumerate(header, 1):
        seen[name] += 1
        keys.append(name if name and seen[name] == 1 else f"{name}{_APART}{number}")
    return keys


def name_of(key: str) -> str:
    """A column's name as it came."""
    return key.partition(_APART)[0]


def unique_name_of(key: str) -> str:
    name, _, number = key.partition(_APART)
    return f"{name or 'column'} {number}" if number else name
