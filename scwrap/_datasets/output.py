"""Writing a batch's rows, without harm to any file that the batch did not write."""

import csv
import errno
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from scwrap._datasets.rows import NOT_TEXT
from scwrap._datasets.saved import Saved, require_writable
from scwrap._digest import digest

Write = Callable[[Mapping[str, Any]], object]

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?")


class Output:
    """The file appears only when it is whole. The saved samples record that it is ours."""

    def __init__(self, path: Path, source: Path, samples: Path) -> None:
        require_writable(path)
        if path.suffix.lower() in (*NOT_TEXT, ".gz", ".html"):
            raise ValueError(
                f"Cannot write {path.suffix}. Name a .csv, .tsv, .jsonl or .json file."
            )
        if path.exists() and path.samefile(source):
            raise ValueError(f"{path} is the input. Give --out another name.")
        if path.resolve() == samples.resolve():
            raise ValueError(f"--out and --save both name {path}. Give them a file each.")
        self._path, self._source, self._key = path, source.name, f"output:{path.name}"
        self._target = path.resolve()
        tag = digest(str(samples.resolve()))[:8]
        self.partial = self._target.with_name(f"{self._target.name}.{tag}.partial")
        if not samples.exists():
            self.require_ours(None)

    def require_ours(self, saved: Saved | None) -> str | None:
        """Return the fingerprint of the earlier output that is to be replaced, if there is one."""
        if not self._path.exists() or not self._path.stat().st_size:
            return None
        facts = saved.load(self._key).facts if saved else {}
        fingerprint = _fingerprint(self._path)
        if not facts:
            problem = "exists, and this batch did not write it"
        elif facts["input"] != self._source:
            problem = f"holds the answers for {facts['input']}"
        elif fingerprint not in facts["sha256"]:
            problem = "has been changed since this batch wrote it"
        else:
            return fingerprint
        raise ValueError(f"{self._path} {problem}. Move it away, or give --out another name.")

    @contextmanager
    def writing(self, columns: Sequence[str], saved: Saved) -> Iterator[Write]:
        suffix = self._path.suffix.lower()
        try:
            with self.partial.open(
                "w", encoding="utf-8", errors="backslashreplace", newline=""
            ) as file:
                if self._target.exists():
                    shutil.copymode(self._target, self.partial)
                if suffix in _DELIMITERS:
                    yield _table(file, columns, _DELIMITERS[suffix])
                elif suffix == ".json":
                    yield lambda row: file.write((",\n" if file.tell() else "[\n") + _json(row))
                    file.write("\n]\n")
                else:
                    yield lambda row: file.write(_json(row) + "\n")
                file.flush()
                os.fsync(file.fileno())
            # Both are recorded, as a crash may come before the rename or after it.
            ours = [_fingerprint(self.partial), *filter(None, [self.require_ours(saved)])]
            saved.note(saved.load(self._key), input=self._source, sha256=sorted(set(ours)))
            self.partial.replace(self._target)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.add_note(
                    f"Cannot write {self._path}. Make room, then run the same command again to "
                    "resume from the saved samples."
                )
            raise
        finally:
            self.partial.unlink(missing_ok=True)


def _fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_json_form)


def _json_form(value: object) -> object:
    return sorted(value, key=str) if isinstance(value, set) else str(value)


def _table(file: IO[str], columns: Sequence[str], delimiter: str) -> Write:
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(_cell, columns))
    return lambda row: writer.writerow(_cell(row.get(name)) for name in columns)


def _cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else value if isinstance(value, str) else _json(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
