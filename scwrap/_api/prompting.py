"""The messages that ask for a chain of thought."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

WORKING = 'Work through this step by step, then end with a line of the form "Final answer: ...".'
ANSWER_ONLY = 'End your reply with a line of the form "Final answer: ...".'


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
    """Opening system messages, the examples as turns, then the rest, ending in the instruction."""
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in examples):
        raise TypeError("examples must be a list of (question, worked answer) pairs.")
    shots = [
        {"role": role, "content": text}
        for pair in examples
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    head = [{"role": "system", "content": system}] if system else []
    rules = list(takewhile(lambda m: m["role"] in ("system", "developer"), messages))
    turns = messages[len(rules) :]
    if instruction:
        last = turns[-1] if turns else {}
        if last.get("role") == "user" and isinstance(last.get("content"), str):
            turns[-1] = {**last, "content": f"{last['content']}\n\n{instruction}"}
        else:
            turns.append({"role": "user", "content": instruction})
    return [*head, *rules, *shots, *turns]
