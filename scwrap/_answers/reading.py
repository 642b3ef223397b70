"""What reading a sample yields."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

from scwrap._answers.wording import Wording
from scwrap._answers.words import Details


class Kind(Enum):
    """The kinds of reply. All but the first two take a side."""

    BROKEN = auto()  # Failed, cut off, empty or malformed.
    INVALID = auto()  # Whole, but not what the caller's `answer=` or schema asks for.
    DECLINE = auto()
    ACTION = auto()
    RECORD = auto()
    TEXT = auto()


class Value(NamedTuple):
    """An answer as it is shown, and the key that equal answers share."""

    kind: Literal["number", "maths", "date", "truth", "choice", "text", "hedge"]
    shown: Any
    key: Hashable
    details: Details = Details()


HEDGE = Value("hedge", None, None)  # Several answers, and no choice among them.


class Rounded(NamedTuple):
    """The key of an irrational number."""

    value: Fraction


# A choice is a boolean or a label, and a value anything else that is closed. Content is free text
# that a record is for, such as code. Prose is free text that only comments on it.
Style: TypeAlias = Literal["choice", "value", "content", "prose"]


class Field(NamedTuple):
    """One value in a record or in a call's arguments."""

    path: str  # As in "items.0.price".
    slot: str  # The path with a star for each place in an unordered list: "items.*.price".
    key: Hashable  # None if it is null or empty.
    style: Style
    text: str = ""


@dataclass(frozen=True, slots=True)
class Reading:
    """What a sample says."""

    kind: Kind = Kind.TEXT
    value: Any = None
    key: Hashable = None
    details: Details = Details()  # noqa: RUF009
    number: Fraction | None = None  # Its place on a scale, for a median.
    fields: tuple[Field, ...] = ()
    tools: frozenset[str] = frozenset()  # The names of those that it calls.
    wording: Wording | None = None  # Of an unread reply, or of an answer that is a phrase.
    is_sure: bool = True  # False for a phrase that may be no answer, such as a title.
    reason: str | None = None  # Why it gives no answer.
    error: Exception | None = None  # What an answer function raised.

    @property
    def takes_a_side(self) -> bool:
        return self.kind not in (Kind.BROKEN, Kind.INVALID)

    @property
    def is_unread(self) -> bool:
        return self.kind is Kind.TEXT and self.key is None


DECLINED = Reading(Kind.DECLINE, reason="declined to answer")


def broken(reason: str) -> Reading:
    return Reading(Kind.BROKEN, reason=reason)


def invalid(reason: str, error: Exception | None = None) -> Reading:
    return Reading(Kind.INVALID, reason=reason, error=error)


def number_of(key: Hashable) -> Fraction | None:
    """The number that a key stands for, if any."""
    if isinstance(key, Rounded):
        return key.value
    return Fraction(key) if isinstance(key, int | Fraction) else None
