"""Printing, such that text from a model or a file stays text."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

from scwrap._backends.spending import dollars
from scwrap._result import Usage
from scwrap._terminal import safe


def literal(text: object, style: str = "") -> Text:
    """Text that rich will not read as markup."""
    return Text(safe(text), style)


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


def notice(text: object) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def billed(usage: Usage) -> str:
    spent = f"{counted(usage.requests, 'request')} and {counted(usage.total_tokens, 'token')}"
    if usage.cost is None:
        return spent
    return f"{spent}, for {'about ' * bool(usage.cancelled)}{dollars(usage.cost)}"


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
