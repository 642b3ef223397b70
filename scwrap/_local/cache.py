"""The cache on disk. An entry is a folder, and it exists either whole or not at all."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from scwrap._local.setup import notice, require_extra


def cache_root() -> Path:
    if chosen := os.environ.get("SCWRAP_CACHE"):
        return Path(chosen).expanduser().absolute()
    require_extra()
    import platformdirs

    return platformdirs.user_cache_path("scwrap", appauthor=False)


def ensure(wanted: Path, entry: Path, build: Callable[[Path, Path], None]) -> Path:
    """Return `wanted`, a file inside `entry`, first building the entry if the file is missing.

    `build(folder, scratch)` fills `folder`, which then becomes the entry in one rename.
    Whatever it leaves in `scratch` is deleted.
    """
    if wanted.is_file():
        return wanted
    require_extra()
    from filelock import FileLock, Timeout

    # The operating system frees this lock if its holder is killed.
    lock = FileLock(f"{entry}.lock")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        notice(f"waiting for another process to finish {entry}")
        lock.acquire()
    except OSError as error:
        raise OSError(
            f"Cannot write to the cache ({error}). Set SCWRAP_CACHE to a folder that you can write."
        ) from error
    try:
        if not wanted.is_file():
            _build(entry, build)
    finally:
        lock.release()
    return wanted


def _build(entry: Path, build: Callable[[Path, Path], None]) -> None:
    # A fixed name lets the next attempt clear away what a killed one left.
    work = Path(f"{entry}.partial")
    shutil.rmtree(work, ignore_errors=True)
    folder, scratch = work / "new", work / "tmp"
    try:
        folder.mkdir(parents=True)
        scratch.mkdir()
        build(folder, scratch)
        if entry.exists():  # Someone deleted files from it.
            entry.rename(work / "old")
        folder.rename(entry)
    finally:
        shutil.rmtree(work, ignore_errors=True)
