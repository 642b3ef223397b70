"""The text of a prompt, whichever provider's messages it comes in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

Messages: TypeAlias = Sequence[Mapping[str, Any]]
Prompt: TypeAlias = str | Messages


def turns(prompt: Prompt | None) -> Iterator[tuple[str, str]]:
    """Each message's role and text, last first. Images, tool results and the like are skipped."""
    if isinstance(prompt, str):
        yield "user", prompt
        return
    for message in reversed(prompt or ()):
        if text := _text(_get(message, "content")):
            yield str(_get(message, "role")), text


def _get(item: object, name: str) -> object:
    # A history may hold the SDK's own message objects beside plain dictionaries.
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, Sequence):
        return ""
    parts = (part if isinstance(part, str) else _get(part, "text") for part in content)
    return "\n".join(part for part in parts if isinstance(part, str))
