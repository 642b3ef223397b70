"""What the loop needs from whatever produces samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scwrap._result import Note
from scwrap._sample import Missing, Sample
from scwrap._sampling.bill import Bill, Price

# A vote launches nothing new after this many failures in a row, and one more for every two
# samples that it has.
FAILURES_IN_A_ROW = 3


@dataclass(slots=True, eq=False)
class Order:
    """The samples that the loop wants from one request."""

    indices: range
    #: Called once the request has stopped waiting its turn.
    under_way: Callable[[], None] = lambda: None
    #: Called with the samples that it will not ask for after all.
    hand_back: Callable[[range], None] = lambda _: None

    def keep(self, samples: int) -> None:
        """Leave all but the first `samples` to other requests."""
        self.indices, rest = self.indices[:samples], self.indices[samples:]
        if rest:
            self.hand_back(rest)


@dataclass(slots=True)
class History:
    """How the votes at one model's settings have ended."""

    answered: int = 0
    all_cut_off: int = 0


class CostCap(RuntimeError):
    """A run has reached its `max_cost`."""


class Source(ABC):
    """Samples of one prompt, for one vote."""

    #: Seconds after which a request may be taken for hung.
    hung_after: float | None = None

    #: Whether spare samples would slow the others down.
    has_few_slots = False

    def __init__(self, price: Price | None = None) -> None:
        self.bill = Bill(price)
        self.history = History()
        #: What votes that the source holds itself, in drawing a sample, have to say.
        self.inner_notes: dict[Note, None] = {}
        #: An error that every further request would meet too. Once it is set, nothing is launched.
        self.lasting_error: Exception | None = None
        #: Samples whose attempts have failed since one last arrived, retries included.
        self.failures_in_a_row = 0

    @property
    def members(self) -> Sequence["Source"]:
        """The source of each model in the vote."""
        return (self,)

    def name_of(self, place: int) -> str:
        return "The model"

    async def prepare(self) -> None:  # noqa: B027
        """Find out what must be known before the first request."""

    @abstractmethod
    async def draw(self, order: Order) -> Sequence[Sample | Missing]:
        """Draw the first samples of `order`. Any that are left are ordered again."""

    def samples_per_request(self) -> int:
        return 1

    def most_waiting(self) -> int:
        """The most requests that may be waiting their turn."""
        return 1

    def prompt_tokens(self) -> int:
        """A guess at the size of the prompt, for budgets until a reply reports it."""
        return 0

    def finished_part(self, order: Order) -> Sequence[Sample | Missing]:
        """The samples that a request had finished when it was cancelled."""
        return ()

    def notes(self) -> Sequence[Note]:
        return list(self.inner_notes)


def rough_tokens(text: str) -> int:
    return len(text if text.isascii() else text.encode(errors="replace")) // 4


def describe(error: BaseException) -> str:
    """One short line for a sample's reason or a note."""
    return " ".join(f"{type(error).__name__}: {error}"[:300].split()).removesuffix(":")
