"""What an evaluation returns."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from scwrap._evaluation.lengths import LengthTrial
from scwrap._evaluation.thresholds import Band, Guarantee, Verdict, guarantee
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
    cost: float | None = None  # About, in US dollars, for the rule in use and each model alone.


@dataclass(frozen=True, slots=True)
class Gain:
    """A vote's accuracy less that of another method, paired by question."""

    over: str
    gain: float
    interval: tuple[float, float]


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
    #: The options that were evaluated, as Python, and how the rule that they set does.
    settings: dict[str, str] = field(repr=False)
    in_use: Score = field(repr=False)
    gain: Gain = field(repr=False)  # Over one sample.
    call_cost: float | None = field(repr=False)
    by_confidence: tuple[Band, ...] = field(repr=False)
    #: If several models share the vote, each alone, and the gain of the mix over each.
    models: tuple[Score, ...] = field(repr=False)
    gains_over_models: tuple[Gain, ...] = field(repr=False)
    lengths: LengthTrial | None = field(repr=False)
    precision: float = field(repr=False)  # What the printed threshold is for.
    #: One for each question, under each stopping rule that a threshold must hold for.
    verdicts: dict[str, tuple[Verdict, ...]] = field(repr=False)
    abstained: float
    abstentions: dict[str, int]
    usage: Usage
    notes: tuple[str, ...]
    outcomes: tuple[Outcome, ...] = field(repr=False)

    def threshold(self, precision: float) -> float | None:
        """The least `confidence` to accept, for accepted answers to be right this often.

        It holds with 90% assurance, on questions like these and with the same settings. If it is
        None, `guarantee(precision).advice` says what would help.
        """
        return self.guarantee(precision).threshold

    def guarantee(self, precision: float) -> Guarantee:
        """The `threshold`, the `share` of answers that it accepts, and any `advice`."""
        return guarantee(self.verdicts, precision)

    def to_dict(self) -> dict[str, Any]:
        whole = asdict(self) | {"guarantee": asdict(self.guarantee(self.precision))}
        values: dict[str, Any] = as_json(whole)
        return values

    def to_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), indent=indent)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Accuracy against samples, and precision against the share accepted.

        It is saved to `path` if there is one. It needs the `plot` extra.
        """
        from scwrap._evaluation.plot import draw

        return draw(self, path)

    def __str__(self) -> str:
        from scwrap._evaluation.text import render

        return render(self)

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(str(self))}</pre>"
