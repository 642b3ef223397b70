"""Printing, such that text from a model or a file stays text."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

# Control characters move the cursor or start escapes, and the others reorder what follows.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    lines = str(text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), lines)


def plain(text: object, style: str = "") -> Text:
    """Text that rich will not read as markup."""
    return Text(safe(text), style)


def one_line(text: object, width: int = 60) -> str:
    line = " ".join(safe(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


def notice(text: object) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def complain(error: BaseException) -> None:
    message = str(error) or type(error).__name__
    notice("\n".join([f"scwrap: {message}", *getattr(error, "__notes__", ())]))


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    screen = console(stderr=True)
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        console=screen,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not screen.is_terminal,
    ) as bar:
        yield bar
