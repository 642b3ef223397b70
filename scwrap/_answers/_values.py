"""From the words of an answer to its value: the first kind that fits."""

import re

from scwrap._answers._dates import moment
from scwrap._answers._markup import trim
from scwrap._answers._maths import maths
from scwrap._answers._numbers import number
from scwrap._answers._question import Question
from scwrap._answers._reading import Value
from scwrap._answers._words import VERBS, phrase, truth

# Longer text is compared as text, which bounds the work of every parser.
MAX_PARSED = 1_000

_SOFTENER = re.compile(
    r"(?i)(?:(?:approximately|approx\.?|about|around|roughly|exactly|equal to|simply|just|indeed"
    r"|therefore|thus|clearly|definitely|probably|(?:most )?likely|still|actually|either),? "
    r"|(?:[≈~]|\\approx|=) ?){1,3}"
)


def typed(text: str, question: Question) -> Value | None:
    """The yes or no, date, number or mathematics that plain `text` is, as a whole."""
    text = trim(unhedged(text))
    if not text or len(text) > MAX_PARSED:
        return None
    if question.known and not question.wants_number and not VERBS.isdisjoint(text.split()):
        return None  # "97 is prime" is about 97, and does not give it as the answer.
    return truth(text) or moment(text, question) or number(text, question) or maths(text, question)


def value_of(text: str, question: Question) -> Value:
    return typed(text, question) or phrase(trim(text) or text)


def unhedged(text: str) -> str:
    match = _SOFTENER.match(text)
    return text[match.end() :] if match else text
