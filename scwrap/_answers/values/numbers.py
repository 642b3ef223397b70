"""Numbers as people write them, compared exactly."""

import re
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.values.units import CURRENCY, details_of, measure
from scwrap._answers.words import Details

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6}
_SCALES |= {"crore": 10**7, "billion": 10**9, "trillion": 10**12, "万": 10**4, "亿": 10**8}
_SUMS = {"k": 10**3, "K": 10**3, "m": 10**6, "M": 10**6, "B": 10**9, "bn": 10**9}  # As in $5k.
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
_PARTS |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}

_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_SCALE = "|".join(_SCALES)
SPELLED = (
    rf"(?i:(?:{_WORD}|an?(?= (?:{_SCALE}|half)))\b"
    rf"(?:(?:[ -]|(?<=[dn]) and )(?:{_WORD}|{_SCALE})\b){{0,20}}+)"
)
DIGITS = (
    r"(?:\d{1,3}(?:(?:,\d\d){1,3},\d{3}|(?:[, ']\d{3})++|(?:\.\d{3}){2,}+|\.\d{3}(?=,\d))(?!\d)"
    r"|\d++)(?:[.,]\d++)?|\.\d++"
)
_NUMBER = re.compile(
    rf"(?P<sign>[-+]|(?i:minus|negative) )? ?(?P<currency>{CURRENCY})? ?(?P<late_sign>-)?(?:"
    r"(?:(?P<whole>\d++)(?: and | |(?=\\)))?"
    r"(?:(?P<top>\d++) ?/ ?(?P<bottom>\d++)|\\frac\{(?P<over>\d++)\}\{(?P<under>\d++)\})"
    rf"|(?P<digits>{DIGITS})"
    r"(?:(?:[eE]| ?(?:[x×*·]|\\times|\\cdot) ?10 ?(?:\^|\*\*) ?)"
    r"(?P<open>[{(])?(?P<exponent>[-+]?\d{1,3})(?(open)[})]))?(?:st\b|nd\b|rd\b|th\b)?"
    rf"|(?P<spelled>{SPELLED})"
    rf"(?:(?P<half> and a half)|[ -](?P<part>{'|'.join(_PARTS)})s?\b)?"
    rf")(?: ?(?P<scale>(?i:{_SCALE}))(?![a-z]))?(?P<rest>(?![\d.,]).*)"
)
_RECURRING = re.compile(r"(\d++\.\d*+)\\(?:overline|bar)\{(\d++)\}")
_OUT_OF = re.compile(r"(\d++(?:\.\d++)?) ?(?:/|out of) ?(\d++)(?: stars| points)?")


def number(text: str, question: Question) -> Value | None:
    """The quantity that `text` is, with its unit."""
    if question.wants_score and (score := _OUT_OF.fullmatch(text)):
        return quantity(Fraction(score[1]), Details(f"/{score[2]}"))
    if recurring := _RECURRING.fullmatch(text):
        head, cycle = recurring.groups()
        tail = Fraction(int(cycle), 10 ** len(cycle) - 1) / 10 ** len(head.partition(".")[2])
        return quantity(Fraction(head) + tail, Details(), as_ratio=True)
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    rest, scale = match["rest"], _SCALES.get((match["scale"] or "").lower(), 1)
    if match["currency"] and rest in _SUMS:
        rest, scale = "", _SUMS[rest]
    # Letters that touch a number are algebra (2x, 3ab) or a name (3M) unless they are a unit.
    if rest[:1].isalpha() and rest[0].isascii() and not _touching_unit(rest):
        return None
    if rest.endswith(" below zero"):
        rest, scale = rest.removesuffix(" below zero"), -scale
    # A unit may stand in brackets, as in "36 (ft)".
    rest = re.sub(
        r"^ [(\[](?:in )?([^\d\s][^\s()]*?)[)\]]$", r" \1", rest.removesuffix(" above zero")
    )
    if (details := details_of(rest, question.counted)) is None:
        return None
    unit = details.unit
    if currency := match["currency"]:
        symbol = measure(currency.rstrip(".")) or currency
        unit = f"{symbol} {unit.removeprefix(symbol).strip()}".strip()
    size = _size(match, question.decimal_comma or unit == "€")
    if size is None:
        return None
    size *= scale
    negative = match["late_sign"] or match["sign"] not in (None, "+")
    details = details._replace(unit=unit)
    return quantity(-size if negative else size, details, as_ratio=not match["digits"])


def _touching_unit(rest: str) -> bool:
    name = rest.split()[0]
    return measure(name) is not None and (len(name) > 1 or name in "mgshLVW")


def _size(match: re.Match[str], decimal_comma: bool) -> Fraction | None:
    if match["spelled"]:
        whole = _spelled(match["spelled"])
        if whole is None:
            return None
        return Fraction(whole, _PARTS.get(match["part"], 1)) + Fraction(bool(match["half"]), 2)
    if match["digits"]:
        size = _digits(match["digits"], decimal_comma)
        if size is None or not match["exponent"]:
            return size
        return size * Fraction(10) ** int(match["exponent"])
    top, bottom = int(match["top"] or match["over"]), int(match["bottom"] or match["under"])
    if bottom == 0 or (match["whole"] and top >= bottom):
        return None
    return int(match["whole"] or 0) + Fraction(top, bottom)


def _digits(text: str, decimal_comma: bool) -> Fraction | None:
    if text.isdecimal():
        # Zeros that lead a long run of digits belong to a code, such as a postcode or bits.
        return None if text[0] == "0" and len(text) > 3 else Fraction(int(text))
    *groups, last = re.split("[.,]", text.replace(" ", "").replace("'", ""))
    marks = re.findall("[.,]", text)
    if not marks:
        return Fraction(int(last))
    could_be_thousands = len(last) == 3 and 0 < len(groups[0]) <= 3 and groups[0] != "0"
    if len(marks) > 1:
        is_decimal = marks[-1] != marks[-2]
        if not is_decimal and len(last) != 3:
            return None
    elif decimal_comma:
        # Such writers use both conventions. Decimals seldom end in 0, and thousands often do.
        is_decimal = not (could_be_thousands and last.endswith("0"))
    elif marks == [","] and not could_be_thousands:
        return None  # A list.
    else:
        is_decimal = marks == ["."]
    return exact(Decimal("".join(groups) + "." * is_decimal + last))


def _spelled(text: str) -> int | None:
    total = group = 0
    for word in re.findall("[a-z]+", text.lower()):
        if word in ("a", "an"):
            group = 1
        elif word in _WORDS:
            if group % (10 if _WORDS[word] < 10 else 100):
                return None  # "nineteen eighty" and "one two" are not sums.
            group += _WORDS[word]
        elif word in ("dozen", "hundred"):
            group *= _SCALES[word]
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
    return total + group


def exact(decimal: Decimal) -> Fraction:
    """The number, less the noise that binary floats leave in the last places of 15 to 17 digits."""
    _, digits, exponent = decimal.as_tuple()
    size = Fraction(decimal)
    if not (15 <= len(digits) <= 17 and int(exponent) < -6):
        return size
    simple = size.limit_denominator(1000)
    if abs(simple - size) * 10**14 <= abs(size):
        return simple
    return Fraction(Context(prec=14).plus(decimal))


def quantity(size: Fraction, details: Details, *, as_ratio: bool = False) -> Value:
    shown = str(size)
    if size.denominator > 1 and not as_ratio:
        context = Context(prec=4 * len(shown))  # Enough for any decimal that ends.
        decimal = context.divide(size.numerator, size.denominator)
        if context.flags[Inexact]:
            decimal = Context(prec=15).divide(size.numerator, size.denominator)
        shown = f"{decimal:f}" if decimal.adjusted() > -10 else f"{decimal:e}"
    return Value("number", shown + "%" * details.unit.startswith("%"), size, details)
