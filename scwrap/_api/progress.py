"""The progress bar of a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def ticking(
    shown: bool, total: int | None, status: Callable[[], str] = str
) -> Iterator[Callable[[], None]]:
    """The function that moves a progress bar on by one. `status` is shown beside it."""
    if not shown:
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Status:
        def __rich__(self) -> Text:
            return Text(status())

    screen = Console(stderr=True, force_jupyter=False)  # Its notebook mode needs ipywidgets.
    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.RenderableColumn(Status()),
        console=screen,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        yield partial(bar.advance, bar.add_task("", total=total))
