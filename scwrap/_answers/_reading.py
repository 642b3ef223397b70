"""What reading a sample yields."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from typing import Any, Literal, NamedTuple

Kind = Literal["number", "maths", "date", "truth", "choice", "text", "record", "hedge"]


class Value(NamedTuple):
    """An answer as it is shown, and the key that equal answers share.

    `unit` is what a reply may leave unsaid, such as "km" or "x =". The vote decides whether a
    value without one joins a value with one.
    """

    kind: Kind
    shown: Any
    key: Hashable
    unit: str = ""


class Rounded(NamedTuple):
    """The key of an irrational number."""

    value: Fraction


HEDGE = Value("hedge", None, None)


class Grade(IntEnum):
    """How much of an answer a sample gave. The middle grades depend on the other samples."""

    VOID = 0  # Failed, empty, cut off or malformed.
    BLANK = 1  # A whole reply that declines, hedges or never concludes.
    FREE = 2  # Free text: a letter, a summary, code.
    WORDY = 3  # An answer if another sample repeats it, else free text.
    STRAY = 4  # An answer that is not among the question's options.
    LOOSE = 5  # An answer, unless most samples are free text.
    FIRM = 6


@dataclass(frozen=True, slots=True)
class Reading:
    """A sample's answer, or the `reason` that it has none."""

    value: Any = None
    reason: str | None = None
    error: Exception | None = None  # What an answer function raised.
    grade: Grade = Grade.FIRM
    key: Hashable = None
    unit: str = ""
    number: Fraction | None = None  # Its place on a scale, for a median.
    fields: Mapping[str, Hashable] = field(default_factory=dict)  # A key for each that counts.
    tools: frozenset[str] = frozenset()  # The names of those it calls.
    prose: str = ""  # The free text, by which samples that do not differ in key are compared.


def number_of(key: Hashable) -> Fraction | None:
    """The number that a key stands for, if any."""
    if isinstance(key, Fraction):
        return key
    return (
        Fraction(key) if isinstance(key, int) else key.value if isinstance(key, Rounded) else None
    )


def answered(value: Value, grade: Grade = Grade.FIRM, prose: str = "") -> Reading:
    number = number_of(value.key)
    return Reading(value.shown, None, None, grade, value.key, value.unit, number, prose=prose)


def void(reason: str, error: Exception | None = None) -> Reading:
    return Reading(reason=reason, error=error, grade=Grade.VOID)


def blank(reason: str = "no answer") -> Reading:
    return Reading(reason=reason, grade=Grade.BLANK)
