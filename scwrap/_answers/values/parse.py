"""From the words of an answer to its value: the first kind that fits."""

import re
from fractions import Fraction
from typing import cast

from scwrap._answers.markup import trim
from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.values.dates import moment
from scwrap._answers.values.maths import maths
from scwrap._answers.values.numbers import number
from scwrap._answers.words import TRUTHS, VERBS

# Longer text is compared as text, which bounds the work of every parser.
MAX_PARSED = 1_000

_SOFTENER = re.compile(
    r"(?i)(?:(?:approximately|approx\.?|about|around|roughly|exactly|equal to|simply|just|indeed"
    r"|therefore|thus|clearly|definitely|probably|(?:most )?likely|still|actually|either),? "
    r"|(?:[≈~]|\\approx|=) ?){1,3}"
)
_RANGE = re.compile(r"(?i)between (.+?) and (.+)|(.+?)(?: to | ?- ?(?=\W?\d))(.+)")
DURATION = (
    r"(\d++ ?(?:h|hours?|hrs?|min|minutes?|ft|feet)),? (?:and )?(\d++ ?(?:min|sec|inch)[a-z]*+)"
)
_ARTICLE = re.compile(r"^(?:the|an?) (?=[^\W\d]{2})")
_HYPHEN = re.compile(r"(?<=[^\W\d]{2})[-_](?=[^\W\d]{2})")
_HAS_WORD = re.compile(r"(?<![\\a-zA-Z])[a-zA-Z]{2}|[^\x00-\x7f]")


def typed(text: str, question: Question) -> Value | None:
    """The yes or no, date, number, range or mathematics that plain `text` is, as a whole."""
    text = trim(unhedged(text))
    if not text or len(text) > MAX_PARSED:
        return None
    if question.known and not question.wants_number and set(text.split()) & VERBS - {"am"}:
        return None  # "97 is prime" is about 97, and does not give it as the answer.
    values = (read(text, question) for read in (moment, number, _range, _duration, maths))
    return truth(text) or next(filter(None, values), None)


def value_of(text: str, question: Question) -> Value:
    return typed(text, question) or phrase(trim(text) or text)


def unhedged(text: str) -> str:
    match = _SOFTENER.match(text)
    return text[match.end() :] if match else text


def truth(text: str) -> Value | None:
    word = text.lower()
    return Value("truth", word, ("truth", TRUTHS[word])) if word in TRUTHS else None


def phrase(text: str) -> Value:
    """Any text: case, spacing and a leading article are no difference, and all else is."""
    if "\\" in text or not _HAS_WORD.search(text):
        # Notation, where case matters and spaces do not, except between digits.
        return Value("text", text, re.sub(r"(?<!\d) | (?!\d)", "", text))
    key = re.sub(r" ?, ?(?:and )?", ",", _HYPHEN.sub(" ", text.casefold()))
    return Value("text", text, _ARTICLE.sub("", key))


def _duration(text: str, question: Question) -> Value | None:
    if not (match := re.fullmatch(DURATION, text)):
        return None
    parts = [number(part, question) for part in match.groups()]
    key = tuple((part.key, part.details.unit) for part in parts if part)
    return Value("maths", text, key) if all(parts) else None


def _range(text: str, question: Question) -> Value | None:
    if len(text) > 80 or not (match := _RANGE.fullmatch(text)):
        return None
    low, high = (number(end, question) for end in filter(None, match.groups()))
    if not (low and high and cast(Fraction, low.key) < cast(Fraction, high.key)):
        return None
    shown = f"{low.shown} to {high.shown}"
    return Value("maths", shown, ("range", low.key, high.key), high.details)
