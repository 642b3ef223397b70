"""What the loop needs from whatever produces samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scwrap._result import Usage
from scwrap._sample import Sample


@dataclass(slots=True)
class Meter:
    """The bill so far."""

    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    answered: int = 0
    failed: int = 0

    def usage(self) -> Usage:
        cancelled = self.requests - self.answered - self.failed
        return Usage(self.input_tokens, self.output_tokens, self.requests, self.failed, cancelled)


class Source(ABC):
    """Samples of one prompt, for one vote."""

    #: Seconds after which a request may be taken for hung.
    patience: float | None = None

    def __init__(self) -> None:
        self.meter = Meter()
        #: An error that every further request would meet too. Once it is set, nothing is launched.
        self.doom: Exception | None = None

    @abstractmethod
    async def draw(self, indices: range, under_way: Callable[[], None]) -> Sequence[Sample]:
        """Draw the samples at `indices`, or at least the first of them.

        Call `under_way` once the request has stopped waiting its turn.
        """

    def batch(self) -> int:
        """The most samples that one request may ask for."""
        return 1

    def burst(self) -> int:
        """The most requests that may be waiting their turn."""
        return 1

    def prompt_tokens(self) -> int:
        """A guess at the size of the prompt, for budgets until a reply reports it."""
        return 0

    def salvage(self, indices: range) -> Sequence[Sample]:
        """The samples that a request had finished when it was cancelled."""
        return ()

    def notes(self) -> Sequence[str]:
        return ()


def rough_tokens(text: str) -> int:
    return len(text) // 4


def describe(error: BaseException) -> str:
    """One short line for a sample's reason or a note."""
    return " ".join(f"{type(error).__name__}: {error}"[:300].split()).removesuffix(":")
