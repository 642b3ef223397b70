"""One reasoning path, before and after it is read."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

# Servers report a token outside their top 20 as -9999, and some send -inf or null. Such a token
# was sampled, so it was unlikely but possible: it counts as about one in half a billion.
LOGPROB_FLOOR = -20.0


class ToolCall(NamedTuple):
    """A tool's name, and its arguments as the JSON text that the model wrote."""

    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Sample:
    """One completion.

    `tokens` is its length and `mean_logprob` the mean of its tokens' logprobs. `truncated` says
    that it hit the length cap, and `error` why it gives no answer whatever it says. An error
    of "refused" is a decline. `model` wrote it, and `input_tokens` is the length of its
    prompt. `odd_ending` is a finish reason that scwrap does not know.
    """

    text: str
    _: KW_ONLY
    tokens: int | None = None
    mean_logprob: float | None = None
    truncated: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    error: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    odd_ending: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"A sample's text must be a str, not {type(self.text).__name__}.")
        if self.tool_calls != ():
            calls = tuple(ToolCall(*call) for call in self.tool_calls)
            object.__setattr__(self, "tool_calls", calls)

    @property
    def refused(self) -> bool:
        """Whether the provider marked it as a refusal, which takes a side as any decline does."""
        return (self.error or "").startswith("refused")


@dataclass(frozen=True, slots=True, kw_only=True)
class Ballot(Sample):
    """A sample as it was counted: its `answer` and `weight`, or the `reason` it has no answer."""

    index: int
    answer: Any = None
    weight: float = 0.0
    reason: str | None = None


class Missing(NamedTuple):
    """In place of a sample that was launched and is not there to vote."""

    cause: Literal["failed", "not_sent", "max_cost", "timeout", "settled", "copy"]
    detail: str = ""

    def __str__(self) -> str:
        return _WHY_MISSING[self.cause] + self.detail

    @property
    def is_lost(self) -> bool:
        """Whether an error or a cap took it, so that a later run should draw it."""
        return self.cause in ("failed", "not_sent", "max_cost")

    @property
    def is_counted(self) -> bool:
        """Whether it lowers the vote's agreement."""
        return self.cause not in ("settled", "copy", "max_cost")


_WHY_MISSING = {
    "failed": "failed: ",
    "not_sent": "not sent, after an error that it would have met too",
    "max_cost": "not sent, as the run had reached max_cost",
    "timeout": "cut off by the timeout",
    "settled": "cancelled, as the outcome was settled",
    "copy": "a copy of another sample",
}


def as_sample(value: object) -> Sample:
    if isinstance(value, Sample):
        return value
    if isinstance(value, str):
        return Sample(value)
    raise TypeError(
        f"A sample must be a str or a scwrap.Sample, not {type(value).__name__}. "
        "Pass the reply's text."
    )
