"""Text to answer, and answer to key. Pure: no I/O and no voting."""

import re
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

from scwrap._sample import Sample


@dataclass(frozen=True, slots=True)
class Reading:
    value: Any = None
    reason: str | None = None
    error: Exception | None = None


class Reader:
    def __init__(self, prompt: Any, answer: Any = None, fields: Sequence[str] | None = None):
        self._answer = answer

    def answer_format(self) -> str | None:
        return None

    def read(self, sample: Sample) -> Reading | Awaitable[Reading]:
        if sample.error or sample.truncated:
            return Reading(reason=sample.error or "truncated")
        found = re.findall(r"(?i)answer(?: is|:) *(.+)", sample.text) or re.findall(
            r"-?\d+", sample.text
        )
        return Reading(found[-1].rstrip(".")) if found else Reading(reason="no answer")
