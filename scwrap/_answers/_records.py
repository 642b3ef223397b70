"""Structured output: JSON, compared by value and field by field."""

import json
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from scwrap._answers._numbers import exact
from scwrap._answers._reading import Reading, Value, blank, number_of

_MAX_DEPTH = 100


class Document(NamedTuple):
    """Parsed JSON twice over: as a caller expects it, and with its decimals exact."""

    value: Any
    exact: Any
    text: str


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def parse(text: str) -> Document | None:
    try:
        value = json.loads(text, strict=False, parse_constant=_refuse)
        document = Document(value, json.loads(text, strict=False, parse_float=Decimal), text)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return document if text.count("[") + text.count("{") < _MAX_DEPTH or _shallow(value) else None


def _shallow(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        nodes = [node for node in level if isinstance(node, dict | list)]
        level = [x for node in nodes for x in (node.values() if isinstance(node, dict) else node)]
    return not level


# What models write in place of JSON: Python's quotes and constants, trailing commas, raw LaTeX.
_SLIP = re.compile(
    r""""((?:\\.|[^"\\])*+)"?|'((?:\\.|[^'\\])*+)'?|\b(True|False|None)\b|,(?=\s*+[\]}])""", re.S
)
_ESCAPE = re.compile(r"""\\(?:["\\/]|u[0-9a-fA-F]{4}|[bfnrt](?!rac|oxed|imes|ext|egin))|(\\'?|")""")
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def _mend(match: re.Match[str]) -> str:
    body = match[1] if match[1] is not None else match[2]
    if body is None:
        return _CONSTANTS.get(match[3], "")
    mended = {"\\": "\\\\", '"': '\\"', "\\'": "'"}
    return '"' + _ESCAPE.sub(lambda m: mended[m[1]] if m[1] else m[0], body) + '"'


def parse_leniently(text: str) -> Document | None:
    if text[:1] + text[-1:] not in ("{}", "[]"):
        return None
    return parse(text) or parse(_SLIP.sub(_mend, text))


_START = re.compile(r"""(?m)(?:^[ \t]*+|(?<=: ))(?:\{\s*+["']|\[\s*+[{"])""")
_FENCE = re.compile(r"(?m)^[ \t]*+```(\w*+)")


def document_in(text: str) -> tuple[Document, str] | None:
    """The JSON that a reply is, or fences, or opens or ends with, and the text after it."""
    if whole := parse_leniently(text):
        return whole, ""
    if "{" not in text and "[" not in text:
        return None
    if "```" in text:
        _, *pieces = _FENCE.split(text)
        if set(pieces[::4]) - {"", "json", "JSON"}:
            return None  # Code, beside which JSON is only an example.
        for place in range(1, len(pieces), 4)[::-1][:3]:
            if found := parse_leniently(pieces[place].strip().removesuffix("```").strip()):
                return found, "".join(pieces[place + 2 :])
    starts = [match.start() for match, _ in zip(_START.finditer(text), range(3), strict=False)]
    for start in starts:
        end = text.rfind("}" if text[start:].lstrip()[0] == "{" else "]") + 1
        if found := parse_leniently(text[start:end].strip()):
            return found, text[end:]
    return None


def literal(span: str) -> Value | None:
    """A stated answer that is JSON. A list of numbers is left to be read as mathematics."""
    span = span.strip("`*. \n").removeprefix("json").lstrip()
    document = parse_leniently(span) if '"' in span or "'" in span else None
    return document and Value("record", document.value, key_of(document.exact))


def key_of(node: Any) -> Hashable:
    """A key for parsed JSON, in which 1 equals 1.0 but neither true nor "1"."""
    if isinstance(node, Mapping):
        return frozenset((name, key_of(child)) for name, child in node.items())
    if isinstance(node, list):
        return ("list", *map(key_of, node))
    if isinstance(node, bool):
        return "truth", node
    if isinstance(node, float):
        node = Decimal(repr(node))
    if isinstance(node, Decimal):
        ordinary = node.is_finite() and abs(node.adjusted()) < 400 and len(str(node)) < 400
        return exact(node) if ordinary else ("number", str(node))
    key: Hashable = node
    return key


def leaves(node: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in nested objects and lists of objects, by its path, such as "items.0.price"."""
    children: Any = ()
    if isinstance(node, dict):
        children = ((str(name).replace(".", "\\."), child) for name, child in node.items())
    elif isinstance(node, list) and any(isinstance(child, dict) for child in node):
        children = enumerate(node)
    if not children or not node:
        yield path, node
        return
    for name, child in children:
        yield from leaves(child, f"{path}.{name}" if path else str(name))


_REASONING = re.compile(
    r"(?i)(?:^|[._ ])(?:reasoning|rationale|explanations?|justification|thoughts?|thinking|analysis"
    r"|scratchpad|chain_?of_?thought|cot|working|confidence)(?:_\w++)?(?:\.|$)"
)
_REMARKS = re.compile(
    r"(?i)(?:^|[._ ])(?:reasons?|why|notes?|comments?|evidence|critique|feedback|summary)$"
)
ANSWER_FIELD = re.compile(r"(?i)(?:final[_ ]?)?answer")


def _is_commentary(path: str, leaf: Any) -> bool:
    if ANSWER_FIELD.fullmatch(path):
        return False
    if _REASONING.search(path):
        return True
    text = " ".join(map(str, leaf)) if isinstance(leaf, list) else leaf
    if not isinstance(text, str):
        return False
    is_sentence = text.count(" ") >= 7 and text.rstrip().endswith((".", "!", "?"))
    return is_sentence or (" " in text and _REMARKS.search(path) is not None)


def _is_named(path: str, names: Sequence[str]) -> bool:
    paths = path, re.sub(r"(?:^|(?<=\.))\d++\.", "", path)  # "items.price" names every item's.
    return any(f"{each}.".startswith(f"{name}.") for name in names for each in paths)


def counted_fields(node: Any, names: Sequence[str]) -> dict[str, Any]:
    """The fields that count: those in `names`, or else all but the model's commentary."""
    fields = dict(leaves(node))
    if names:
        return {path: leaf for path, leaf in fields.items() if _is_named(path, names)}
    if any(map(ANSWER_FIELD.fullmatch, fields)):
        # Beside an answer, steps are the way to it. Elsewhere they may be what was asked for.
        fields = {p: x for p, x in fields.items() if not re.match(r"(?i)steps?|solution|reason", p)}
    kept = {path: leaf for path, leaf in fields.items() if not _is_commentary(path, leaf)}
    return kept or {p: x for p, x in fields.items() if not _REASONING.search(p)} or fields


def read_record(value: Any, fields: Mapping[str, Any], names: Sequence[str]) -> Reading:
    if not fields:
        return blank(f"has none of the fields {', '.join(names)}")
    keys = {path: key_of(leaf) for path, leaf in fields.items()}
    number = number_of(*keys.values()) if len(keys) == 1 else None
    prose = " ".join(leaf for leaf in fields.values() if isinstance(leaf, str))
    return Reading(value, key=frozenset(keys.items()), number=number, fields=keys, prose=prose)
