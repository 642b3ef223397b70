"""Multiple choice: "nitrogen", "(C)" and "C. Nitrogen" are one answer."""

import re
from collections.abc import Iterable
from functools import lru_cache

from scwrap._answers.markup import trim, without_markup
from scwrap._answers.options import NOUNS
from scwrap._answers.question import Question
from scwrap._answers.reading import HEDGE, Value
from scwrap._answers.values.parse import phrase, value_of
from scwrap._answers.words import Details

_NOUN = rf"(?:(?i:(?:the )?(?:{NOUNS})s?) |选项 ?)"
_ONE = rf"{_NOUN}?[(\[{{]? ?(?:[A-Za-z]|\d\d?)(?![\w']|\.\d)(?: ?[)\]}}])?"
_LEADING = re.compile(rf"{_ONE}(?:(?:,? (?:and|or|&) |, ?| ?/ ?|和){_ONE}(?! [a-z]))*+", re.A)
_LABEL = re.compile(r"\b(?:[A-Za-z]|\d\d?)\b", re.A)
_FURTHER = re.compile(r"(?:[,;]| and| or) \(?([A-Z])[).] ")
# What may follow a label that has no bracket, and so tell it from an article or a variable.
_AFTER_LABEL = re.compile(
    r"$|[.:,;!]|[^\x00-\x7f]| (?:[-—(\"'<]|is\b|because\b|since\b|as\b|which\b|only\b)"
)
_MENTION = re.compile(
    r"(?<![\w)])\(([A-Z])\)|(?<![\w(/])([A-Z])\)"
    rf"|(?i:{NOUNS}|选项|选) ?\(?([A-Z]|\d\b)(?![a-zA-Z])"
    r"|(?:\b(?:is|be|with|pick|choose|select)|:|是|为) ?([A-Z])(?=[.:,]|$)"
    r"|([A-Z])(?:选项|项| is (?:better|best)\b)",
    re.A,
)


def chosen(labels: Iterable[str]) -> Value:
    labels = tuple(labels)
    return Value("choice", ", ".join(labels), ("choice", *labels))


def choice(text: str, question: Question) -> Value | None:
    """The option or options that plain `text` names, by label or by being one's text."""
    options = question.options
    text = trim(text)
    if not options:
        return _letters(text, question)
    if text.isalpha() and text in options:  # It is a label, even if another option's text is too.
        return chosen([text])
    for fold in (str, str.lower):  # Case may be all that tells two options apart.
        same = [label for label, body in options.items() if fold(body).rstrip(".") == fold(text)]
        if len(same) == 1:
            return chosen(same)
    if text.isupper() and all(map(options.__contains__, text)) and len(set(text)) == len(text):
        return _several(list(text), question)
    if not (match := _LEADING.match(text)):
        return None
    labels, rest = _LABEL.findall(match[0]), text[match.end() :]
    is_marked = match[0] != labels[0] or _AFTER_LABEL.match(rest)
    if not is_marked and not (labels[0].isupper() and labels[0] not in "AI"):
        body = options.get(labels[0], "")
        if not body or not rest.strip().lower().startswith(body.lower().rstrip(".")):
            return None
    labels = [label.upper() for label in labels]
    if not all(label in options for label in labels):
        return None
    if len(rest) < 200 and not re.search(r"\b(?:not|but|while|than)\b", rest):
        own = options[labels[0]]
        labels += [x for x in _FURTHER.findall(rest) if x in options and x not in own]
    if len(set(labels)) > 1 and re.search(r" or |/", match[0] + rest * (len(match[0]) < 4)):
        return HEDGE
    return _several(labels, question)


def _several(labels: list[str], question: Question) -> Value:
    labels = list(dict.fromkeys(labels))
    return chosen(labels if len(labels) > 1 and question.wants_order else sorted(labels))


def _letters(text: str, question: Question) -> Value | None:
    """Option letters, when the options themselves are not in sight."""
    match = _LEADING.match(text)
    labels = _LABEL.findall(match[0]) if match else []
    if not match or not all("A" <= label <= "J" or label in "abcd" for label in labels):
        return None
    labels, rest = [label.upper() for label in labels], text[match.end() :]
    if not rest:
        if len(labels) > 1 and re.match(r"[(\[{].,|.*/", text):
            return None  # A tuple or a fraction.
        if " or " in text:
            return HEDGE
        is_ranking = len(labels) > 2 and ord(max(labels)) - ord("A") < len(labels)
        return chosen(labels) if is_ranking else _several(labels, question)
    if len(labels) > 1 or not re.match(r"[.:]? (?![-+*/=^]|\w\.)", rest):
        return None
    if len(match[0]) > 1 or rest[0] == ":" or (rest[0] == "." and rest.count(" ") > 4):
        return chosen(labels)
    if rest[0] == "." and not question.known and not rest[2].islower():
        # "B. Obama" may be an option or a name, so what follows must not differ.
        return chosen(labels)._replace(details=Details(subject=rest[2:].casefold()))
    return None


def option_with(value: Value, question: Question) -> Value | None:
    """The one option whose text has this value."""
    given = value.details.unit
    units = {label: own.details.unit for label, own in _values(question) if own.key == value.key}
    labels = [label for label, unit in units.items() if unit == given]
    labels = labels or [label for label, unit in units.items() if not (unit and given)]
    return chosen(labels) if len(labels) == 1 else None


@lru_cache(maxsize=16)
def _values(question: Question) -> list[tuple[str, Value]]:
    return [
        (label, value_of(without_markup(body), question))
        for label, body in question.options.items()
    ]


def labels_in(sentence: str, question: Question) -> list[str]:
    """The options that plain `sentence` names by label."""
    found = (match[match.lastindex or 0] for match in _MENTION.finditer(sentence))
    return [label for label in dict.fromkeys(found) if label in question.options]


def options_in(sentence: str, question: Question) -> list[str]:
    """The options whose text is in plain `sentence`."""
    bodies = {
        str(phrase(trim(without_markup(body))).key): label
        for label, body in question.options.items()
        if re.search(r"[^\W\d]{2}", body)
    }
    return [bodies[body] for body in mentioned(str(phrase(sentence).key), bodies)]


def mentioned(text: str, phrases: Iterable[str]) -> list[str]:
    """The `phrases` that are in `text` as whole words, other than inside a longer one."""
    found = []
    for each in sorted((p for p in phrases if p and p in text), key=len, reverse=True):
        edge = r"[a-z0-9À-ɏ]"
        text, times = re.subn(rf"(?<!{edge}){re.escape(each)}(?:e?s)?(?!{edge})", "\0", text)
        if times:
            found.append(each)
    return found
