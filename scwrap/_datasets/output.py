"""Writing a batch's rows, without harm to any file that the batch did not write."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scwrap._datasets.columns import Columns
from scwrap._datasets.reading import NOT_READ, read_rows
from scwrap._datasets.saved import Saved, require_writable
from scwrap._datasets.writers import Shape, Write, check_writable_as, writer_for
from scwrap._digest import digest


def mode_like(source: Path) -> int:
    """For a new file that holds what `source` does, and so must be no easier to read."""
    return source.stat().st_mode & 0o666 | 0o600


class Output:
    """The file appears only when it is whole. The saved samples record that it is ours."""

    def __init__(self, path: Path, source: Path, samples: Path) -> None:
        require_writable(path)
        if path.suffix.lower() in (*NOT_READ, ".gz", ".xlsm"):
            raise ValueError(
                f"Cannot write {path.suffix}. Name a .csv, .tsv, .jsonl, .json, .parquet or .xlsx "
                "file."
            )
        check_writable_as(path)
        if path.exists() and path.samefile(source):
            raise ValueError(f"{path} is the input. Give --out another name.")
        if path.resolve() == samples.resolve():
            raise ValueError(f"--out and --save both name {path}. Give them a file each.")
        self._path, self._source, self._key = path, source.name, f"output:{path.name}"
        self._target, self._mode = path.resolve(), mode_like(source)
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

    def require_no_loss(self, rows: int, columns: Columns) -> None:
        """A trial on the first rows must not replace a whole run's output."""
        if self._path.exists() and self._path.stat().st_size:
            own = Columns(columns.question, template=columns.template)
            if (before := sum(1 for _ in read_rows(self._path, own))) > rows:
                raise ValueError(
                    f"{self._path} has {before:,} rows, and this run would leave {rows:,}. Give "
                    "--out another name, or leave out --limit."
                )

    @contextmanager
    def writing(self, shape: Shape, saved: Saved) -> Iterator[Write]:
        check_writable_as(self._path, shape.rows)
        try:
            self.partial.unlink(missing_ok=True)
            self.partial.touch(self._mode)
            if self._target.exists():
                shutil.copymode(self._target, self.partial)
            with writer_for(self._path.suffix.lower(), self.partial, shape) as write:
                yield write
            with self.partial.open("rb+") as file:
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
