"""Units. Spellings of one unit share a key; nothing is ever converted."""

import re
from itertools import takewhile

from scwrap._answers.words import DIRECTIONS, GLUE, Details, singular, stems

# Each entry is a symbol, whose case matters, and then its names, whose case does not.
_TABLE = """
    %,percent,per cent,pct,prozent; °,degree,deg; °C,celsius,° c,degree celsius,degrees celsius,
    degrees c; °F,fahrenheit,° f,degree fahrenheit,degrees fahrenheit,degrees f; K,kelvin;
    rad,radian; $,dollar,usd,us$,us dollar,buck; €,euro,eur; £,gbp; ¥,yen,jpy; ₹,rupee,rs,inr;
    元,yuan,rmb,cny; ¢,cent; Nm;
    nm,nanometer,nanometre; μm,micron; mm,millimeter,millimetre; cm,centimeter,centimetre;
    m,meter,metre; km,kilometer,kilometre; inch,inches; ft,foot,feet; yd,yard; mi,mile;
    mg,milligram; g,gram; kg,kilogram,kilo; lb,lbs,pound; oz,ounce; L,l,liter,litre;
    mL,ml,milliliter,millilitre; gal,gallon; ms,millisecond; s,sec,second; min,minute;
    h,hr,hour; day; week; month; year,yr; km/h,kph,kmph; mi/h,mph; N,newton; J,joule; W,watt;
    V,volt; A,amp,ampere; Hz,hertz; Pa,pascal; Ω,ohm,\\omega; mol,mole; cal,calorie; BC,bce; AD,ce;
    kN; kJ; MJ; mW; kW; MW; GW; kWh; mV; kV; mA; kHz; MHz; GHz; kPa; MPa; atm; eV; keV; MeV; kcal;
    dB; KB; kB; MB; GB; TB; Mb; Gb; Mbps; rpm; ppm; M; mM
"""
_ENTRIES = [[name.strip() for name in entry.split(",")] for entry in _TABLE.split(";")]
_SYMBOLS = {entry[0] for entry in _ENTRIES}
_NAMES = {
    name + ending: symbol
    for symbol, *names in _ENTRIES
    for name in (*names, *([symbol] if symbol.islower() and len(symbol) > 1 else []))
    for ending in (("", "s") if len(name) > 1 else ("",))
    if name + ending not in _SYMBOLS - {symbol}
}
CURRENCY = r"(?:US|R|C|A)?\$|[€£¥₹]|(?:USD|EUR|GBP|INR|Rs)\.?"

_FACTOR = re.compile(r"(?:(square|sq\.?|cubic) )?(.+?)(?: ?\^\{?(-?\d)\}?| (squared|cubed))?")
_POWERS = {"square": "2", "sq": "2", "sq.": "2", "squared": "2", "cubic": "3", "cubed": "3"}
_OPERATOR = re.compile(r" ?(/| per |\\cdot|·) ?")
# After a number these change its value, so they cannot be what it counts.
_NOT_NOUNS = re.compile(
    r"(?:squared|cubed|factorial|half|halves|third|quarter|(?:four|fif|six|seven|eigh|nin|ten)th"
    r"|hundred|thousand|[mb]illion|plus|minus|times|pi|am|pm|not|root|sqrt)s?"
)


def measure(text: str) -> str | None:
    """The key of a known unit such as "square metres" or "km per hour"."""
    pieces = _OPERATOR.split(text)
    for place, piece in enumerate(pieces):
        if place % 2:
            pieces[place] = "/" if piece in ("/", " per ") else "·"
            continue
        match = _FACTOR.fullmatch(piece)
        if not match:
            return None
        prefix, name, power, suffix = match.groups()
        symbol = name if name in _SYMBOLS else _NAMES.get(name.lower())
        if symbol is None:
            return None
        power = power or _POWERS.get(prefix or suffix)
        pieces[place] = f"{symbol}^{power}" if power else symbol
    return "".join(pieces)


def leading_measure(tokens: list[str]) -> tuple[str, list[str]]:
    """The longest known unit at the start of `tokens`, and the tokens after it."""
    for length in range(min(len(tokens), 5), 0, -1):
        if known := measure(" ".join(tokens[:length])):
            return known, tokens[length:]
    return "", tokens


def details_of(text: str, counted: frozenset[str]) -> Details | None:
    """What the words after a number say, or None if they make it more than a quantity.

    What the question asked to have `counted` goes without saying, and so does "in total".
    """
    known, rest = leading_measure(text.split())
    nouns = list(takewhile(lambda word: word not in GLUE and word not in DIRECTIONS, rest))
    tail = rest[len(nouns) :]
    if {"or", "and", "than", "not"} & set(tail) or any(map(str.isdigit, "".join(tail))):
        return None
    if tail[:1] == ["to"] and not (known or nouns):
        return None
    nouns = [word for word in nouns if singular(word.lower()) not in counted]
    if not all(map(_is_noun, nouns)):
        return None
    if nouns[-1:] in (["unit"], ["units"], ["old"]) and nouns[:-1] in ([], ["square"], ["cubic"]):
        nouns = []
    direction = next((DIRECTIONS[word] for word in tail if word in DIRECTIONS), "")
    subject = "" if direction else " ".join(sorted(stems(" ".join(tail))))
    return Details(" ".join(filter(None, [known, *map(singular, nouns)])), direction, subject)


def _is_noun(word: str) -> bool:
    is_word = word.replace("-", "").isalpha() and word == word.lower()
    return is_word and (len(word) > 1 or not word.isascii()) and not _NOT_NOUNS.fullmatch(word)
