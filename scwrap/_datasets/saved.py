"""Samples on disk: JSON Lines that are only ever appended to. See docs/saved-samples.md."""

import json
import os
import sqlite3
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, BinaryIO, Self

from scwrap._digest import digest
from scwrap._sample import Sample

MARK = "scwrap_samples"
VERSION = 1
GREEDY = "greedy"
# The keys of the provider's batch jobs, and of the last evaluation's questions.
JOBS, LAST_RUN = "jobs", "last run"

_OPENING = f'{{"{MARK}":'.encode()
_DEFAULTS = {own.name: own.default for own in fields(Sample)}

_as_line = json.JSONEncoder(default=str).encode

Record = dict[str, Any]


class SaveError(OSError):
    """Samples cannot be saved, so no more may be paid for."""


def require_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file. Name a file to write.")
    if not os.access(path.resolve().parent, os.W_OK) or not path.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {path}: its folder is missing or read-only.")


def settings_in(header: Record, path: Path) -> Record:
    if header[MARK] != VERSION:
        raise ValueError(
            f"{path} holds samples in version {header[MARK]} of the format, and this scwrap reads "
            f"version {VERSION}. Upgrade scwrap."
        )
    settings: Record = header.get("settings", {})
    return settings


def sample_in(record: Mapping[str, Any]) -> Sample:
    return Sample(**{name: record[name] for name in _DEFAULTS if name in record})


def record_in(line: bytes | str) -> Record | None:
    """None for a line that a crash cut short. What it held is drawn again."""
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) and isinstance(record.get("key"), str) else None


@dataclass(slots=True)
class SavedPrompt:
    """What is saved for one prompt."""

    key: str
    samples: dict[int, Sample] = field(default_factory=dict)
    greedy: Sample | None = None
    facts: Record = field(default_factory=dict)  # The question, its gold answer, how it ended.

    def absorb(self, record: Record) -> None:
        if "text" not in record:
            self.facts |= record
        elif record["index"] == GREEDY:
            self.greedy = sample_in(record)
        else:
            self.samples[record["index"]] = sample_in(record)


def prompts_in(lines: Iterable[str]) -> list[SavedPrompt]:
    """The prompts of the last evaluation, or else all, in the lines that follow the header."""
    prompts: dict[str, SavedPrompt] = {}
    for record in filter(None, map(record_in, lines)):
        prompts.setdefault(record["key"], SavedPrompt(record["key"])).absorb(record)
    keys = prompts[LAST_RUN].facts["keys"] if LAST_RUN in prompts else prompts
    return [prompts[key] for key in keys if key in prompts and "question" in prompts[key].facts]


class Saved:
    """An open file of samples, which no other run can write to until it is closed."""

    def __init__(self, path: Path, settings: Record, mode: int = 0o666) -> None:
        self.path = path
        self.samples = 0
        #: Whether `load` also finds what this run has saved. Most runs need not pay for that.
        self.reads_back = False
        self._has_jobs = False
        self._failure: SaveError | None = None
        require_writable(path)
        with ExitStack() as opened:
            if not path.exists():
                path.touch(mode)
            self._file = opened.enter_context(path.open("a+b", buffering=0))
            _lock(self._file, path)
            # A temporary database keeps memory flat, however long the file.
            self._index = sqlite3.connect("")
            opened.callback(self._index.close)
            self._index.executescript(
                """PRAGMA journal_mode = OFF;
                CREATE TABLE lines (key, start, size, PRIMARY KEY (key, start)) WITHOUT ROWID;
                CREATE TABLE claims (key PRIMARY KEY, times) WITHOUT ROWID;"""
            )
            self._resume(json.loads(json.dumps(settings)))
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._opened, suppress(OSError):
            if self.samples or self._has_jobs:
                self.sync()
            else:
                self.path.unlink()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def discard(self) -> None:
        """Remove the file when it is closed."""
        self.samples, self._has_jobs = 0, False

    def claim(self, prompt: object) -> SavedPrompt:
        """The samples of `prompt`. Each repeat of a prompt has samples of its own."""
        key = digest(prompt)
        count = "INSERT INTO claims VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1"
        [(times,)] = self._index.execute(f"{count} RETURNING times", (key,))
        return self.load(key if times == 1 else f"{key}-{times}")

    def rewind(self) -> None:
        """Forget the claims, to go through the prompts again."""
        self._index.execute("DELETE FROM claims")

    def load(self, key: str) -> SavedPrompt:
        kept = SavedPrompt(key)
        query = "SELECT start, size FROM lines WHERE key = ? ORDER BY start"
        for start, size in self._index.execute(query, (key,)):
            self._file.seek(start)
            kept.absorb(json.loads(self._file.read(size)))
        return kept

    def add(self, kept: SavedPrompt, index: int | str, sample: Sample) -> None:
        if not (sample.text.strip() or sample.tool_calls or sample.error or sample.truncated):
            return  # An empty reply is a server's fault, and is drawn again.
        own = {name: getattr(sample, name) for name in _DEFAULTS}
        told = {name: value for name, value in own.items() if value != _DEFAULTS[name]}
        self._append({"key": kept.key, "index": index, **told})
        self.samples += 1

    def note(self, kept: SavedPrompt, **facts: object) -> None:
        """Record facts about a prompt, unless they are on file already."""
        if any(kept.facts.get(name) != value for name, value in facts.items()):
            self._append({"key": kept.key, **facts})
            kept.facts |= facts
            self._has_jobs |= kept.key == JOBS

    def _append(self, record: Record) -> None:
        line = _as_line(record).encode() + b"\n"
        self._write(line)
        if self.reads_back and "key" in record:
            self._add_to_index(record["key"], self._file.tell() - len(line), line)

    def _add_to_index(self, key: str, start: int, line: bytes) -> None:
        self._index.execute("INSERT INTO lines VALUES (?, ?, ?)", (key, start, len(line)))

    def _write(self, data: bytes) -> None:
        # After a failure the last line may be torn, and nothing may follow it.
        if self._failure is None:
            try:
                while data:
                    data = data[self._file.write(data) :]
            except OSError as error:
                self._failure = SaveError(
                    f"Cannot save samples to {self.path}: {error.strerror}. No more were drawn. "
                    "Make room, then run the same command again to resume."
                )
        if self._failure is not None:
            raise self._failure

    def _resume(self, settings: Record) -> None:
        with open(self._file.fileno(), "rb", closefd=False) as lines:
            lines.seek(0)
            first = lines.read(len(_OPENING))
            if not _OPENING.startswith(first):
                raise ValueError(
                    f"{self.path} is not a file of saved samples, so it was left alone. "
                    "Save to another path."
                )
            first += lines.readline()
            before = settings_in(json.loads(first), self.path) if first.endswith(b"\n") else {}
            end, last = len(first), first
            for line in lines:
                if record := record_in(line):
                    self._add_to_index(record["key"], end, line)
                    self.samples += "text" in record
                    self._has_jobs |= record["key"] == JOBS
                elif not line.endswith(b"\n"):
                    break
                end, last = end + len(line), line
        if self.samples or self._has_jobs:
            _require_same(before, settings, self.path)
            self._file.truncate(end)
            self._write(b"" if last.endswith(b"\n") else b"\n")
        else:  # Nothing was paid for, so a run with corrected settings may start afresh.
            self._index.execute("DELETE FROM lines")
            self._file.truncate(0)
            self._append({MARK: VERSION, "settings": settings})


def _require_same(before: Record, now: Record, path: Path) -> None:
    changes = [
        f"{name} was {before.get(name)!r:.200} and is now {now.get(name)!r:.200}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    if changes:
        raise ValueError(
            f"The samples in {path} were drawn with other settings: {'; '.join(changes)}. "
            "Go back to those settings to resume, or save to another path."
        )


def _lock(file: BinaryIO, path: Path) -> None:
    """The system lets go of this lock however the process ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(2**31 - 2)  # A locked byte cannot be read, so it is one far along.
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The run that held it may have just removed it.
        ours = os.path.samestat(os.fstat(file.fileno()), path.stat())
    except (BlockingIOError, PermissionError, FileNotFoundError):
        ours = False
    if not ours:
        raise SaveError(f"Another run is using {path}. Wait for it to end, or stop it.")
