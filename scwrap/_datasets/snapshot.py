"""A file's rows, read once and set aside, so that the rows answered are the rows checked."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from scwrap._datasets.columns import Columns
from scwrap._datasets.questions import Asked, asked_or_error, require_most
from scwrap._datasets.row import Row
from scwrap._datasets.writers import Shape
from scwrap._messages import Prompt

ROWS_AT_A_TIME = 200

Entry = tuple[dict[str, Any], Prompt | ValueError]


class Snapshot:
    """Each row's values, with its prompt or the reason that it has none."""

    def __init__(self, path: Path, rows: Iterable[Row], columns: Columns) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self.shape, self.first = self._take(path, rows, columns)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Entry]:
        self._file.seek(0)
        with suppress(EOFError):
            while True:
                yield from pickle.load(self._file)

    def _take(self, path: Path, rows: Iterable[Row], columns: Columns) -> tuple[Shape, Row]:
        types: defaultdict[str, set[type]] = defaultdict(set)
        total, bad, first_error, first = 0, 0, None, None
        entries: list[Entry] = []
        for total, row in enumerate(rows, 1):
            for key, value in row.values.items():
                types[key].add(type(value))
            if isinstance(asked := asked_or_error(row, columns), Asked):
                first = first or row
                entries.append((row.values, asked.prompt))
            else:
                bad, first_error = bad + 1, first_error or asked
                entries.append((row.values, asked))
            if total % ROWS_AT_A_TIME == 0:
                pickle.dump(entries, self._file)
                entries = []
        pickle.dump(entries, self._file)
        require_most(total, bad, first_error)
        assert first is not None
        return Shape(path, total, dict(types), first.dialect), first
