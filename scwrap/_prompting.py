"""The messages that ask for a chain of thought."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scwrap._messages import Prompt

WORKING = 'Work through this step by step, then end with a line of the form "Final answer: ...".'
ANSWER_ONLY = 'End your reply with a line of the form "Final answer: ...".'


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


def default_instruction(*, working: bool, answer_format: str | None) -> str:
    instruction = WORKING if working else ANSWER_ONLY
    return (
        f"{instruction} The final answer must be {answer_format}." if answer_format else instruction
    )


def compose(
    messages: list[Mapping[str, Any]],
    *,
    system: str | None,
    examples: Sequence[tuple[str, str]],
    instruction: str | None,
) -> list[Mapping[str, Any]]:
    """System messages, then the examples as turns, then the rest, ending in the instruction."""
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in examples):
        raise TypeError("examples must be a list of (question, worked answer) pairs.")
    shots = [
        {"role": role, "content": text}
        for pair in examples
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    head = [{"role": "system", "content": system}] if system else []
    rules = [m for m in messages if m["role"] in ("system", "developer")] if shots else []
    turns = [message for message in messages if message not in rules]
    if instruction:
        last = turns[-1] if turns else {}
        if last.get("role") == "user" and isinstance(last.get("content"), str):
            turns[-1] = {**last, "content": f"{last['content']}\n\n{instruction}"}
        else:
            turns.append({"role": "user", "content": instruction})
    return [*head, *rules, *shots, *turns]
