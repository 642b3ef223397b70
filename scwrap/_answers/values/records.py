"""From parsed JSON to the fields that a vote compares."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from scwrap._answers.question import ORDER, Question
from scwrap._answers.reading import Field, Style
from scwrap._answers.values.numbers import number
from scwrap._answers.values.objects import key_for
from scwrap._answers.values.schemas import Schema
from scwrap._answers.wording import UNSPACED
from scwrap._answers.words import GLUE

CODE = re.compile(
    r"""(?mx) ^[ \t]*+(?:
    (?:def|class|import|function|const|var|func|fn|public|package|\#include)[ ]\S
    | from[ ]\S++[ ]import[ ] | (?:if|for|while)[ ].*[:{]$ | \#!/
    | (?:SELECT|INSERT[ ]INTO|DELETE[ ]FROM|CREATE[ ]TABLE)\b | UPDATE[ ]\S++\s++SET\b
    | select[ ][^\n]{1,200}\sfrom[ ]\w++(?:;|$|\s(?:where|group|order|join)) | return[ ] )"""
)
ANSWER_FIELD = re.compile(r"(?i)(?:final[_ ]?)?answer")
# A model's notes on its own answer. Any other field is judged by its value alone.
_OWN_NOTES = re.compile(
    r"(?i)(?:^|\.)(?:confidence(?:_\w++)?|reasoning|explanation|thoughts?)(?:\.|$)"
)
_IDENTIFIER = re.compile(r"\S*(?:[/\\_@:=]|\w\.\w|\d)\S*+")
_PHONE = re.compile(r"\+?(?:[ ().-]{0,2}\d){7,15}")
_VERSION = re.compile(r"\d\d?\.[1-9]0|\d++(?:\.\d++){3}")  # 3.10 is not 3.1.
_PUNCTUATION = re.compile(r"""[.,;:!?。，]++(?!\d)|["'’()]|(?<=[^\W\d])-(?=[^\W\d])""")


def fields_of(node: Any, schema: Schema, question: Question, names: Sequence[str]) -> list[Field]:
    """The fields that count: those in `names`, or else all of them."""
    fields = []
    for path, slot, leaf, rules in _leaves(node, schema, question, "", ""):
        is_named = any(_is_under(path, name) for name in names)
        if names and not is_named:
            continue
        text = leaf if isinstance(leaf, str) else ""
        key = _text_key(text.strip()) if text else key_for(leaf)
        if leaf in (None, "", "N/A", "n/a", [], {}) or rules.is_default(leaf):
            key = None
        is_choice = isinstance(leaf, bool) or text.replace("_", "").isalpha() or rules.is_closed
        style: Style = "choice" if is_choice else "value"
        if not (is_named or rules.is_closed):
            style = _free_style(path, text if isinstance(key, str) else "", question) or style
        fields.append(Field(path, slot, key, style, text or str(leaf)))
    return fields


def _free_style(path: str, text: str, question: Question) -> Style | None:
    if _OWN_NOTES.search(path):
        return "prose"
    if CODE.search(text) or re.search(r"^[a-z]\S*+ (?:\S++ ){0,9}(?:--?[a-z]|[|=] )", text):
        return "content"
    if not _is_prose(text, question):
        return None
    return "content" if ANSWER_FIELD.fullmatch(path) else "prose"


def _leaves(
    node: Any, schema: Schema, question: Question, path: str, slot: str
) -> Iterator[tuple[str, str, Any, Schema]]:
    children: list[tuple[object, object, Any]] = []
    if isinstance(node, dict):
        children = [(name, name, child) for name, child in node.items()]
    elif isinstance(node, list) and not schema.is_default(node):
        # Numbers in a list are coordinates or a series.
        is_ordered = all(isinstance(child, int | float | list) for child in node)
        is_ordered |= question.wants_order or bool(ORDER.search(f"{path} {schema.description}"))
        is_ordered &= not schema.is_set
        children = [(place, place if is_ordered else "*", x) for place, x in enumerate(node)]
    if not children:
        yield path.lstrip("."), slot.lstrip("."), node, schema
    for name, step, child in children:
        yield from _leaves(child, schema.child(name), question, f"{path}.{name}", f"{slot}.{step}")


def _is_under(path: str, name: str) -> bool:
    general = re.sub(r"(?<![^.])\d++\.", "", path)  # "items.price" names every item's price.
    return any(f"{each}.".startswith(f"{name}.") for each in (path, general))


def _text_key(text: str) -> Hashable:
    """Case and punctuation count only in an identifier or a path."""
    if len(text) < 40 and any(map(str.isdigit, text)) and not _VERSION.fullmatch(text):
        if "-" in text:
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        if text[0] != "0" or "." in text:
            value = number(text, Question(None))
            if value and value.details.unit in ("", "$") and not text[-1].isalpha():
                return value.key if "/" not in text and "e" not in text.lower() else text
        if _PHONE.fullmatch(text):
            digits = re.sub(r"\D", "", text)
            return digits if digits[0] == "0" else int(digits)
    if text[:1] in "{[":
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), sort_keys=True)
    if len(text) > 300 or (" " not in text and (len(text) > 200 or _IDENTIFIER.fullmatch(text))):
        return text  # Paragraphs that differ are compared by their words, and not by this.
    return " ".join(_PUNCTUATION.sub(" ", text).casefold().split()) or text


def _is_prose(text: str, question: Question) -> bool:
    """Whether it is in the model's own words, unlike a name, a label or a phrase it was given."""
    words = text.split()
    if len(words) > 7 or len(re.findall(f"[{UNSPACED}]", text[:99])) > 11:
        return True
    is_name = not any(word.isalpha() and word.islower() and word not in GLUE for word in words)
    is_sentence = len(words) > 2 and text.endswith((".", "!", "?")) and words[-1].islower()
    return is_sentence or (len(words) > 1 and not is_name and not question.quotes(text))
