"""Tool calls that a model wrote as text."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from scwrap._answers.dialects import CALL_WORDS, CALLS
from scwrap._answers.find.documents import last_document, tagged_fields

# As in [book(people=4)], or the same in a tool_code block.
_PYTHON_CALLS = re.compile(r"(?:\[|```tool_code\n)([\w.]++\((?:\w++ ?=|\))[^\n]*)(?<=\))")
_BARE_CALL = re.compile(
    r'\[?\{\s*+"(?:type": ?"tool_use"|name": ?"[\w.-]++",\s*+"(?:arguments|parameters)": ?\{)'
)
_ANSWERING = ("answer", "finish", "none")  # Agents give their answer by these "tools".


class Call(NamedTuple):
    name: str
    arguments: Any


def calls_in(text: str, offered: Collection[str]) -> list[Call]:
    """The calls in `text`. If it is known which are `offered`, bare JSON must name one."""
    lower = text.lower()
    for dialect in CALLS if any(word in lower for word in CALL_WORDS) else ():
        calls = [call for match in dialect.finditer(text) for call in _calls(**match.groupdict())]
        if calls:
            return [call for call in calls if call.name.lower() not in _ANSWERING]
    if _BARE_CALL.match(text) or (offered and '"name"' in text):
        return [call for call in _calls(text) if call.name in offered or not offered]
    return _python_calls(text[-2_000:])


def _calls(body: str, name: str | None = None) -> list[Call]:
    body = body.strip()
    document = last_document(body)
    value = document.value if document else None
    if name:
        if not isinstance(value, dict) or body.startswith("<"):
            value = tagged_fields(body) or {"input": body.strip("[]()\"'` ")}
        return [Call(name, value)]
    calls = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and isinstance(
            name := item.get("name", item.get("tool_name")), str
        ):
            calls.append(
                Call(name, item.get("arguments", item.get("parameters", item.get("input", {}))))
            )
    return calls


def _python_calls(text: str) -> list[Call]:
    match = _PYTHON_CALLS.search(text)
    if not match or "\\" in match[1] or text[match.end() :].strip("]`\n. "):
        return []
    with suppress(SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        parsed: Any = ast.parse(f"[{match[1]}]", mode="eval").body  # Parsed, and never run.
        return [
            Call(ast.unparse(call.func), {k.arg: ast.literal_eval(k.value) for k in call.keywords})
            for call in parsed.elts
        ]
    return []
