"""Mathematics: expressions, and the relations, tuples, intervals, sets and lists made of them."""

import re
from collections import Counter
from collections.abc import Hashable
from fractions import Fraction
from typing import Literal

from scwrap._answers.question import Question
from scwrap._answers.reading import HEDGE, Value
from scwrap._answers.values.algebra import fingerprint
from scwrap._answers.values.numbers import number
from scwrap._answers.values.units import details_of
from scwrap._answers.words import Details

_MAX_DEPTH = 6
_BRACKET = r"(?P<open>[(\[{]|\\langle)|(?P<close>[)\]}]|\\rangle)|"
_COMMAS = re.compile(_BRACKET + r"(?!(?<=/\d),\d{3}$)[,;] ?(?:and |or )?| and | or ")
_UNIONS = re.compile(_BRACKET + r"\\cup|∪| U ")
_RELATIONS = re.compile(_BRACKET + r"[<>!]=|\\(?:[lg]eq?(?:slant)?|neq?|approx|in)\b|[<>=≤≥≠≈∈]")
_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "≈": "=", "∈": "in"}
_SIGNS |= {r"\le": "<=", r"\ge": ">=", r"\ne": "!=", r"\ap": "=", r"\in": "in"}
_ENCLOSED = re.compile(r"(\\\{|\\langle|[(\[{])(.*?)(\\\}|\\rangle|[)\]}])")
_MATRIX = re.compile(r"[(\[]?\\begin\{(?:[pb]?matrix|array\}\{\w++)\}(.*)\\end\{\w++\}[)\]]?")
_PLUS_MINUS = re.compile(r"\\pm|±")
_NAME = re.compile(
    r"(?!.*\b(?:not|except|unless|if)\b)"
    r"\\?[^\W\d]\w{0,13}+(?: \w++){0,3}(?:\{\w++\})?'*+(?:\([\w, ]++\))?|\(\w(?:, ?\w)++\)"
)
_PUZZLE = frozenset({"expression", "equation", "operations", "operators"})
_CURVE = re.compile(r"(?<![a-zA-Z])[xyz]{1,2}(?![a-zA-Z])|= ?0$")
_TRAILING_UNIT = re.compile(r"(.*?[\d})π]|.*?\\pi)(°| [^\W\d]{2}.*| m(?:/s|\^.*)?)")
_NOTATION = re.compile(r"[\d\\^+*/=<>()\[{π√∞∅]| - |\b\w-\w\b|^-")


def maths(text: str, question: Question, depth: int = 0) -> Value | None:
    if depth > _MAX_DEPTH or (depth == 0 and not _NOTATION.search(text)):
        return None
    for shape in (_matrix, _list, _relation, _union, _enclosed, _either_sign, _expression):
        if value := shape(text, question, depth + 1):
            return value
    return None


def _split(text: str, separators: re.Pattern[str]) -> tuple[list[str], list[str]]:
    """The parts between the separators that are outside all brackets, and those separators."""
    parts, marks, start, level = [], [], 0, 0
    for match in separators.finditer(text):
        if match.lastgroup:
            level += 1 if match.lastgroup == "open" else -1
            if level < 0:
                return [text], []
        elif level == 0:
            parts.append(text[start : match.start()].strip())
            marks.append(match[0].strip())
            start = match.end()
    return [*parts, text[start:].strip()], marks


def _each(parts: list[str], question: Question, depth: int) -> list[Value] | None:
    values = []
    for part in map(str.strip, parts):
        value = number(part, question) or maths(part, question, depth)
        if value is None or value is HEDGE:
            return None
        values.append(value)
    return values


def _keys(values: list[Value]) -> tuple[Hashable, ...]:
    return tuple((value.key, value.details) for value in values)


def _unordered(values: list[Value]) -> Hashable:
    """Roots are the same in any order, and with or without their "x =" ."""
    units = [value.details.unit for value in values]
    if len(set(units)) == 1 and units[0].endswith("="):
        units = [""] * len(units)
    keys = zip((value.key for value in values), units, strict=True)
    return frozenset(Counter(keys).items())


def _matrix(text: str, question: Question, depth: int) -> Value | None:
    if not (match := _MATRIX.fullmatch(text)):
        return None
    rows = [_each(row.split("&"), question, depth) for row in match[1].split("\\\\") if row.strip()]
    if not all(rows):
        return None
    return Value("maths", text, ("matrix", *(_keys(row or []) for row in rows)))


def _list(text: str, question: Question, depth: int) -> Value | None:
    parts, marks = _split(text, _COMMAS)
    if not marks or not (values := _each(parts, question, depth)):
        return None
    names = [part.partition("=")[0].strip() for part in parts if "=" in part]
    if len(names) == len(parts) and len(set(names)) > 1:
        return Value("maths", text, frozenset(zip(names, (v.key for v in values), strict=True)))
    alternatives = marks[-1].endswith("or")
    if alternatives and len(set(_keys(values))) == 1:
        return values[0]  # "1/2 or 0.5"
    if names or question.wants_all:
        return Value("maths", text, _unordered(values))
    if alternatives:
        is_guess = all(value.kind == "number" for value in values)
        return HEDGE if is_guess else Value("maths", text, ("or", _unordered(values)))
    return Value("maths", text, ("list", *_keys(values)))


def _relation(text: str, question: Question, depth: int) -> Value | None:
    parts, marks = _split(text, _RELATIONS)
    signs = [_SIGNS.get(mark[:3], mark) for mark in marks]
    if not signs:
        return None
    if set(signs) <= {"=", "in"}:
        return _equation(text, parts, question, depth)
    if not (values := _each(parts, question, depth)):
        return None
    if all(">" in sign for sign in signs):
        values, signs = values[::-1], [sign.replace(">", "<") for sign in signs[::-1]]
    return Value("maths", text, (*signs, *_keys(values)))


def _has_variables(key: Hashable) -> bool:
    return type(key) is tuple


def _equation(text: str, sides: list[str], question: Question, depth: int) -> Value | None:
    left, right = sides[0], sides[-1]
    is_name = _NAME.fullmatch(left) is not None
    if (
        not is_name
        and len(sides) == 2
        and (_CURVE.search(text) or _has_variables(fingerprint(right)))
    ):
        # It is the same with its terms on either side.
        keys = fingerprint(f"{left}-({right})"), fingerprint(f"{right}-({left})")
        if _has_variables(keys[0]):
            return Value("maths", text, ("=", frozenset(keys)))
    values = _each([right], question, depth) if is_name or fingerprint(left) is not None else None
    if not values:
        return None
    # A name is each sample's own choice, and working is no part of a number. But the lines x = 3
    # and y = 3 differ, and a puzzle may ask for the working, so such a side must agree if given.
    if is_name:
        matters = left in ("x", "y", "z")
    else:
        is_arithmetic = isinstance(fingerprint(left), Fraction)
        matters = not is_arithmetic or not _PUZZLE.isdisjoint(question.words)
    if values[0].details.unit or not matters or (question.wants_number and not is_name):
        return values[0]
    return values[0]._replace(details=Details(f"{left.replace(' ', '')} ="))


def _union(text: str, question: Question, depth: int) -> Value | None:
    parts, marks = _split(text, _UNIONS)
    values = _each(parts, question, depth) if marks else None
    return Value("maths", text, ("union", frozenset(_keys(values)))) if values else None


def _enclosed(text: str, question: Question, depth: int) -> Value | None:
    if text in (r"\emptyset", r"\varnothing", "∅", r"\{\}"):
        return Value("maths", text, frozenset())
    if not (match := _ENCLOSED.fullmatch(text)):
        return None
    opening, inside, closing = match.groups()
    parts, marks = _split(inside, _COMMAS)
    if (not marks and opening in "({") or not (values := _each(parts, question, depth)):
        return None
    if opening.endswith("{"):
        return Value("maths", text, _unordered(values))
    if opening + closing == "()" and len(values) > 2:  # Two could be an interval.
        return Value("maths", text, ("list", *_keys(values)))
    return Value("maths", text, (opening, closing, *_keys(values)))


def _either_sign(text: str, question: Question, depth: int) -> Value | None:
    if len(_PLUS_MINUS.findall(text)) != 1:
        return None
    values = _each([_PLUS_MINUS.sub(sign, text) for sign in "+-"], question, depth)
    return Value("maths", text, _unordered(values)) if values else None


def _expression(text: str, question: Question, depth: int) -> Value | None:
    match = _TRAILING_UNIT.fullmatch(text)
    if match and match[2] == " m" and re.search(r"(?<![\\a-z])[a-z]\b", match[1]):
        match = None  # Among other letters, m is one more variable.
    details = details_of(match[2], question.counted) if match else None
    if match and details is not None:
        text = match[1]
    is_integral = "C" in text and not question.words.isdisjoint(("integral", "integration"))
    ungrouped = re.sub(r"(?<=\d)[, ](?=\d{3}(?!\d))", "", text)  # As in \frac{1,200}{7}.
    key = fingerprint(ungrouped.replace("C", "c") if is_integral else ungrouped)
    if key is None:
        return None
    kind: Literal["number", "maths"] = "number" if isinstance(key, Fraction) else "maths"
    return Value(kind, text, key, details or Details())
