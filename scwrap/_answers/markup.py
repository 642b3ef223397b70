"""Take off what surrounds an answer: Markdown, LaTeX and look-alike characters."""

import re
import unicodedata

_BRACE = re.compile(r"\\.|[{}]", re.S)


def closing_brace(text: str, start: int) -> int:
    """The place of the brace that closes the one at `start`, or -1."""
    depth = 0
    for match in _BRACE.finditer(text, start):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.start()
    return -1


_LOOK_ALIKES = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    dict(zip("−–‑‘’“”。、٫٬٪⁄µ˚º", "---''\"\".,.,%/μ°°", strict=True))
    | dict.fromkeys("\u00a0\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u200b\u200e\u200f\ufe0f✅✔", "")
    | {"℃": "°C", "℉": "°F"}
    | {char: " " + unicodedata.normalize("NFKC", char).replace("⁄", "/") for char in "½⅓⅔¼¾⅕⅛⅜⅝⅞"}
)
_MAX_NORMALISED = 2_000  # Unicode normalisation is quadratic in a run of accents.
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")

_WRAPPER = re.compile(
    r"\\(?:boxed|fbox|mbox|operatorname|underline|boldsymbol|text(?:bf|it|rm|tt|normal)?"
    r"|math(?:rm|bf|it|sf))\s*+(?=\{)"
)
_MAX_WRAPPERS = 40
_LATEX = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"(?<!\\)\\[()\[\]!]|\\(?:left|right|[bB]igg?[lr]?|displaystyle|rm|bf)(?![a-zA-Z])", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad|~", " "),
        (r"\^\s?(?:\{\s?\\circ\s?\}|\\circ)|\\degree", "°"),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\([%$&#_*])", r"\1"),
    )
]
_DOLLARS = re.compile(r"(?<!\\)\$\$|(?<!\\)\$((?:\\.|[^$\\])++)\$(?!\d)")
# Doubled stars are emphasis unless they stand between two operands, as in x**2.
_EMPHASIS = re.compile(
    r"(?P<power>(?<=[a-zA-Z0-9)])\*\*(?=[a-zA-Z0-9(]|-\d)|(?<=\S )\*\*(?= [\d(]))"
    r"|\*\*++|`++|</?(?:b|i|u|strong|em|code|p)>"
)
_ITALICS = re.compile(r"(?<![^\s(\"'])(\*|_)(?=[^\s*_])([^*_\n]{1,80}+)(?<=\S)\1(?![\w(])")


def without_markup(text: str) -> str:
    """`text` without its formatting. Commands that carry meaning, such as \\frac, stay."""
    if not text.isascii():
        if len(text) <= _MAX_NORMALISED:
            text = unicodedata.normalize("NFC", text)
        text = text.translate(_LOOK_ALIKES)
        text = _RAISED.sub(lambda match: f"^{{{match[0].translate(_LOWERED)}}}", text)
    if "~~" in text:
        text = re.sub(r"~~[^~]++~~", "", text)  # Struck out.
    if "$" in text:
        text = _DOLLARS.sub(r"\1", text)
    if "\\" in text:
        text = _unwrap(text)
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    if any(mark in text for mark in "*`<_"):
        text = _ITALICS.sub(r"\2", _EMPHASIS.sub(lambda match: match["power"] or "", text))
    return " ".join(text.replace("{,}", ",").split())


def _unwrap(text: str) -> str:
    for _ in range(_MAX_WRAPPERS):
        match = _WRAPPER.search(text)
        if not match or (end := closing_brace(text, match.end())) < 0:
            break
        before = text[: match.start()]
        gap = " " if before[-1:].isalnum() else ""  # 5\text{m} is five metres, not five times m.
        text = f"{before}{gap}{text[match.end() + 1 : end]}{text[end + 1 :]}"
    return text


_QUOTED = re.compile(r"""(["'])((?:(?!\1).)++)\1|[«「]([^»」]++)[»」]|\[\[([^\[\],]++)\]\]""")


_CITATION = re.compile(r"(?<=\w\w)(?: (?:\[\d\d?\]){1,9}|【[^】]{1,60}】)(?=\.?$)")


def trim(text: str) -> str:
    """`text` without the quotation marks and closing punctuation of the sentence around it."""
    for _ in range(2):
        text = _CITATION.sub("", text.strip())
        if text.endswith('."') and text.count('"') == 1:
            text = text[:-1]  # It closes a quotation that began before the answer.
        if not text.endswith("..."):
            text = text.rstrip(".,; ")
        if text.endswith("!") and text.rstrip("!")[-2:].isalpha() and len(text) > 2:
            text = text.rstrip("!")  # After a digit or a lone letter it is a factorial.
        if not (match := _QUOTED.fullmatch(text)):
            break
        text = match[match.lastindex or 0]
    return text


# The gap after a sentence. A full stop ends one unless it follows an initial or a title.
SENTENCE_END = re.compile(
    r" (?:(?<=[.!?] )|(?<=[.!?][\"')*$] )|(?<=[.!?]\*\* ))(?<!\b[A-Z]\. )(?<!\b[a-z]\.[a-z]\. )"
    r"(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs|Rs|sq)\. )(?<!Mrs\. )(?<!approx\. ) *+(?![a-z])|[。！](?!$)"
)
