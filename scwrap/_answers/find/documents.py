"""Records in a reply: JSON, and fields that are written as text."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from scwrap._answers.markup import without_markup

_MAX_DEPTH = 100
_MAX_TRIES = 50  # Openings that lead to no JSON.

_OPENING = re.compile(
    r"""(?mx) \{\s*+ (?: (["'])[^\n"']{1,80}\1\s*+: | [a-z]\w++:\s | /[/*] )  # A key or a comment.
    | \[\s*+ (?: ["'](?![,.\s]) | \{\s*+["']\w )                          # A string or a record.
    | (?:^|(?<=:[ ])) (?:\[\]|\{\}) $                                    # Nothing."""
)
_BRACKET_OR_STRING = re.compile(r""""(?:\\.|[^"\\])*+"|(?<!\w)'[^'\n]*+'|([\[{])|([\]}])""", re.S)
_MARKED_FIELD = re.compile(r"\[\[ ## (\w++) ## \]\]")  # DSPy's.
_TAGGED_FIELD = re.compile(
    r"""<(?:parameter(?:=|[ ]name=["'])|arg_key>)?([\w-]++)(?:</arg_key>\s*+<arg_value|["'])?>"""
    r"([^<]*+)</"
)
_LINE_FIELD = re.compile(r"([^\W\d]++(?:[ _][^\W\d]++){0,2}): (.{1,200})")


class Document(NamedTuple):
    value: Any
    start: int
    end: int


def parse(text: str) -> Any:
    """Strict JSON of a depth that is safe to walk. Raises `ValueError` for anything else."""
    if text.count("[") + text.count("{") > _MAX_DEPTH and _end_of(text.strip(), 0) is None:
        raise ValueError("The JSON is too deep.")
    return json.loads(text, strict=False, parse_constant=int)  # int() refuses NaN and Infinity.


def last_document(text: str) -> Document | None:
    """The last JSON in `text`. Slips such as comments and single quotes are mended."""
    with suppress(ValueError):
        if text[:1] in "[{":
            return Document(parse(text), 0, len(text))
    found, was_alone, place, tries = None, False, 0, 0
    while tries < _MAX_TRIES and (opening := _OPENING.search(text, place)):
        start, end = opening.start(), _end_of(text, opening.start())
        if end is None and not text[:start].strip("`json\n"):
            return None  # The reply is one document that breaks off. Its parts are not records.
        if end is None or re.match(r"[\w\]]", text[start - 1 : start]):  # Not as in row["id"].
            place, tries = opening.end(), tries + 1
        else:
            # One on a line of its own is the answer, even if a remark after it holds another.
            is_alone = not text[max(0, start - 99) : start].rpartition("\n")[2].strip()
            if is_alone or not was_alone:
                found, was_alone = (start, end), is_alone
            place = end
    if found is None:
        return None
    try:
        return Document(parse(text[slice(*found)]), *found)
    except ValueError:
        from json_repair import loads

        with suppress(ValueError, RecursionError):
            value = loads(text[slice(*found)], skip_json_loads=True)
            return Document(value, *found) if isinstance(value, dict | list) else None
    return None


def _end_of(text: str, start: int) -> int | None:
    depth = 0
    for match in _BRACKET_OR_STRING.finditer(text, start):
        depth += bool(match[1]) - bool(match[2])
        if not 0 < depth <= _MAX_DEPTH:
            return match.end() if depth == 0 else None
    return None


def marked_fields(text: str) -> dict[str, Any]:
    _, *pieces = _MARKED_FIELD.split(text)
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return {name: _value(body) for name, body in pairs if name != "completed"}


def tagged_fields(text: str) -> dict[str, Any]:
    return {name: _value(body) for name, body in _TAGGED_FIELD.findall(text)}


def line_fields(text: str) -> dict[str, Any]:
    """The fields of flat YAML, or of a reply whose every line is a name and a short value."""
    fenced = re.search(r"```ya?ml\n([^`]++)", text)
    fields = {}
    for line in filter(None, (fenced[1] if fenced else text.removeprefix("---")).split("\n")):
        if not (match := _LINE_FIELD.fullmatch(without_markup(line).removeprefix("- "))):
            return {}
        fields[match[1].lower()] = _value(match[2].partition(" # ")[0].strip("' "))
    return fields


def _value(text: str) -> Any:
    with suppress(ValueError):
        return parse(text)
    return text.strip()
