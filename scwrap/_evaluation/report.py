"""What an evaluation returns."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from scwrap._result import Usage, as_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True)
class Score:
    """One method's accuracy with its 95% interval, and its mean cost for a question."""

    method: str  # "greedy", "one sample", "majority", "weighted" or "adaptive".
    n: int
    accuracy: float
    interval: tuple[float, float]
    samples: float
    output_tokens: float | None


@dataclass(frozen=True, slots=True)
class Gain:
    """The default vote's accuracy less that of another method, paired by question."""

    over: str
    gain: float
    interval: tuple[float, float]


@dataclass(frozen=True, slots=True)
class Band:
    """The votes whose agreement is at least `agreement`, and how they and the rest score."""

    agreement: float
    share: float
    accuracy: float
    accuracy_below: float | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """The default vote on one question's first n samples."""

    question: str
    gold: Any
    answer: Any
    correct: bool
    agreement: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """Accuracy against the number of samples. Print it for a table.

    `accuracy`, from 0 to 1, is that of the default vote (`method`) at the full `n`. `failed`
    counts questions that got no sample and are in no figure. `usage` is what this call spent.
    """

    accuracy: float
    interval: tuple[float, float]
    method: str
    n: int
    runs: int
    fresh: bool
    questions: int
    failed: int
    scores: tuple[Score, ...] = field(repr=False)
    gains: tuple[Gain, ...] = field(repr=False)
    by_agreement: tuple[Band, ...] = field(repr=False)
    abstained: float
    abstentions: dict[str, int]
    usage: Usage
    notes: tuple[str, ...]
    outcomes: tuple[Outcome, ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = as_json(asdict(self))
        return values

    def to_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), indent=indent)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Accuracy against samples, saved to `path` if there is one. Needs the `plot` extra."""
        from scwrap._evaluation.plot import draw

        return draw(self, path)

    def __str__(self) -> str:
        from scwrap._evaluation.text import render

        return render(self)

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(str(self))}</pre>"
