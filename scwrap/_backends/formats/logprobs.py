"""Token logprobs. A vote needs only their mean, and whole they are twenty times the reply's size.

A summary is an entry that stands for many tokens: `{"logprob": their mean, "tokens": how many}`.
"""

import json
import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from scwrap._backends.formats.base import Json
from scwrap._sample import LOGPROB_FLOOR

_FLAT = rb'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")'  # Anything but an object.
# A quote inside a JSON string is escaped, so this matches nothing that a model wrote.
_ENTRY = rb'\{\s*+(?="(?:token|bytes|id)"\s*+:)%b*+\}' % _FLAT
_ENTRIES = re.compile(rb"%b(?:\s*+,\s*+%b){7,}+" % (_ENTRY, _ENTRY))
_ALTERNATIVES = re.compile(
    rb'("top_logprobs"\s*+:\s*+\[)(?:\s*+,?\s*+\{%b*+\})++(?=\s*+\])' % _FLAT
)
_LOGPROB = re.compile(rb'"logprob"\s*+:\s*+([^,}]++)')


class Logprobs(NamedTuple):
    mean: float | None
    tokens: int


def logprobs_in(entries: Iterable[Json | float | None]) -> Logprobs:
    """The mean of entries, summaries or bare numbers, which no one sentinel value can wreck."""
    values: list[float] = []
    tokens = 0
    for entry in entries:
        value, size = entry, 1
        if isinstance(entry, dict):
            value, size = entry.get("logprob"), entry.get("tokens", 1)
        if isinstance(value, float | int) and not math.isnan(value):
            values.append(size * (value if value > LOGPROB_FLOOR else LOGPROB_FLOOR))
            tokens += size
    return Logprobs(math.fsum(values) / tokens if tokens else None, tokens)


def summary(entries: Iterable[Json | float | None]) -> Json:
    mean, tokens = logprobs_in(entries)
    return {"logprob": mean, "tokens": tokens}


def summarise(piece: bytes) -> bytes:
    """A piece of JSON text, cut anywhere, with each long run of entries replaced by a summary."""

    def replacement(run: re.Match[bytes]) -> bytes:
        values = json.loads(b"[%b]" % b",".join(_LOGPROB.findall(run[0])))
        return json.dumps(summary(values)).encode() if values else run[0]

    if b'"logprob"' not in piece:
        return piece
    return _ENTRIES.sub(replacement, _ALTERNATIVES.sub(rb"\1", piece))
