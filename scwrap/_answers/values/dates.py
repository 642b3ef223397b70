"""Dates and times of day."""

import re

from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.words import Details

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b"
)
_DAY = r"\d\d?(?!\d)(?:st|nd|rd|th)?"
_NAMED = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?"
    rf"(?:{_MONTH}\.? (?:the )?{_DAY}|(?:the )?{_DAY} (?:of )?{_MONTH})(?:,? \d{{4}})?"
)
_NUMERIC = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
_TIME = r"\d\d?(?::\d\d){0,2} ?[ap]\.?m\b\.?|\d\d?(?::\d\d){1,2}"
MOMENT = rf"(?i:{_NAMED}|{_NUMERIC}|{_TIME})"
_MOMENT = re.compile(rf"(?P<named>{_NAMED})|(?P<numeric>{_NUMERIC})|(?P<time>{_TIME})")


def moment(text: str, question: Question) -> Value | None:
    lower = {"noon": "12:00", "midnight": "0:00"}.get(text.lower(), text.lower())
    lower = lower.replace(" o'clock", ":00")
    if not (match := _MOMENT.fullmatch(lower)):
        return None
    numbers = [int(digits) for digits in re.findall(r"\d+", lower)]
    if match["time"]:
        text = re.sub(r"(?i)([ap])\.(m)", r"\1\2", text)
        hour, minute, second = (*numbers, 0, 0)[:3]
        if "m" in lower:
            hour = hour % 12 + 12 * ("p" in lower)
        return Value("date", text, ("time", hour, minute, second))
    if match["named"]:
        month = 1 + _MONTHS.index(re.findall(_MONTH, lower)[0][:3])
        return _date(text, numbers[1] if numbers[1:] else None, month, numbers[0])
    first, second, third = numbers
    if first > 31:
        return _date(text, first, second, third)
    if first > 12 or (second <= 12 and question.date_order == "dd"):
        return _date(text, third, second, first)
    if second > 12 or first == second or question.date_order == "mm":
        return _date(text, third, first, second)
    return Value("date", text, ("month and day in either order", first, second, third))


def _date(text: str, year: int | None, month: int, day: int) -> Value:
    return Value("date", text, ("date", month, day), Details(subject=str(year or "")))
