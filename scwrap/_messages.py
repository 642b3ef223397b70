"""The text of a prompt, whichever provider's messages it comes in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

Messages: TypeAlias = Sequence[Mapping[str, Any]]
Prompt: TypeAlias = str | Messages


def as_messages(prompt: Prompt) -> list[Mapping[str, Any]]:
    if isinstance(prompt, str):
        messages: list[Any] = [{"role": "user", "content": prompt}]
    elif isinstance(prompt, Iterable) and not isinstance(prompt, Mapping | bytes):
        # An SDK's reply object is a message too, once it is dumped.
        messages = [m.to_dict() if hasattr(m, "to_dict") else m for m in prompt]
    else:
        raise TypeError(
            f"prompt must be a str or a list of chat messages, not {type(prompt).__name__}."
        )
    if not all(isinstance(message, Mapping) and "role" in message for message in messages):
        raise TypeError(
            'Each message must be a dict such as {"role": "user", "content": "..."}. For several '
            "prompts, use scwrap.complete_many."
        )
    contents = (message.get("content") for message in messages)
    if not any(content.strip() if isinstance(content, str) else content for content in contents):
        raise ValueError("The prompt is empty. Give the question as text or as chat messages.")
    return messages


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
