"""Tool calls, compared by name and by their short arguments."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from scwrap._answers._reading import Reading, void
from scwrap._answers._records import key_of, leaves, parse
from scwrap._sample import ToolCall

_FREE_TEXT = re.compile(
    r"(?i)(?:^|[._])(?:contents?|text|body|message|description|summary|subject|title|query|prompt"
    r"|thoughts?|reasoning|explanation|comment|note)$"
)


def _is_free_text(path: str, leaf: object) -> bool:
    if not isinstance(leaf, str):
        return False
    spaces = leaf.count(" ")
    return "\n" in leaf.strip() or spaces >= 7 or (spaces > 0 and bool(_FREE_TEXT.search(path)))


def read_calls(calls: Sequence[ToolCall]) -> Reading:
    """Parallel calls are the same in any order. Free text is set aside, to be compared later."""
    shown, prose = [], []
    keys: Counter[Hashable] = Counter()
    fields: dict[str, list[Hashable]] = {}
    for name, arguments in calls:
        document = parse(arguments.strip() or "{}") if isinstance(arguments, str) else None
        if document is None or not isinstance(document.value, dict):
            return void(f"malformed arguments to {name}")
        short = {}
        for path, leaf in leaves(document.exact) if document.exact else ():
            if _is_free_text(path, leaf):
                prose.append(leaf)
            else:
                short[path] = key_of(leaf)
                fields.setdefault(f"{name}.{path}", []).append(short[path])
        keys[name, frozenset(short.items())] += 1
        shown.append({"name": name, "arguments": document.value})
    return Reading(
        shown,
        key=frozenset(keys.items()),
        fields={path: frozenset(Counter(values).items()) for path, values in fields.items()},
        tools=frozenset(call.name for call in calls),
        prose="\n".join(prose),
    )
