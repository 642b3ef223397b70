"""What scwrap adds to a request, and how it takes an addition back when a server refuses it."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scwrap._backends.endpoint import MAX_BATCH, Quirks
from scwrap._backends.faults import Fault

log = logging.getLogger("scwrap")

# How errors name each addition. Where one names several, the first is given up first.
_NAMES = {
    "top_logprobs": r"top_logprobs",
    "logprobs": r"log[ _]?prob|\binclude\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream",
    "n": r"(?<![\w\\/-])n(?![\w/-])|n_cmpl|candidate|completion choice|multiple (choices|comp)",
    "temperature": r"temperature",
    "max_tokens": r"max_completion_tokens",
}
# Without these a vote is dearer or unweighted, but it is still a vote.
_DISPENSABLE = {"top_logprobs", "logprobs", "stream_options", "stream", "n"}
_TOO_MANY = re.compile(
    r"(?:maximum|at most|greater than|less than|or equal|exceeds?|<=)(?:\D{0,30}(\d+))?"
)


@dataclass(frozen=True, slots=True)
class Addition:
    params: Mapping[str, Any]
    #: What to send if `params` is refused, beside what the caller sent.
    fallback: Mapping[str, Any] = field(default_factory=dict)
    #: Another addition, without which this one makes no sense.
    needs: str | None = None
    #: What the result should say when it is made.
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Offer:
    """One request's body, and what in it is ours."""

    body: dict[str, Any]
    added: frozenset[str]
    samples: int


class Negotiation:
    """One vote's terms. A concession is remembered only once it has made a request succeed."""

    def __init__(
        self, body: Mapping[str, Any], additions: Mapping[str, Addition], quirks: Quirks
    ) -> None:
        self._body = body
        self._additions = additions
        self._quirks = quirks
        self._batch = MAX_BATCH
        self._conceded: set[str] = set()
        self._lessons: set[str] = set()

    def batch(self) -> int:
        return min(self._batch, self._quirks.batch)

    def adds(self, name: str) -> bool:
        addition = self._additions.get(name)
        if addition is None or name in self._conceded or name in self._quirks.refused:
            return False
        if self._body.get("tools") and f"{name} with tools" in self._quirks.refused:
            return False
        return addition.needs is None or self.adds(addition.needs)

    def offer(self, samples: int) -> Offer:
        body, added = dict(self._body), set(filter(self.adds, self._additions))
        for name, addition in self._additions.items():
            body.update(addition.params if name in added else addition.fallback)
        if samples > 1:
            added.add("n")
        if samples > 1 or body.get("n"):  # Some models refuse even n=1, so we never add that.
            body["n"] = samples
        return Offer(body, frozenset(added), samples)

    def concede(self, offer: Offer, fault: Fault) -> bool:
        """Give up what may have caused `fault`. False means that the fault is not ours."""
        if fault.status not in (400, 403, 404, 422, 500, 501) or fault.billing or fault.too_long:
            return False
        # Some servers refuse these two with a 500. Any other word in one is about a passing fault.
        suspects = offer.added & {"n", "logprobs"} if fault.status >= 500 else offer.added
        named = (n for n in _NAMES if n in suspects and re.search(_NAMES[n], fault.text))
        if name := fault.param if fault.param in tuple(suspects) else next(named, None):
            blamed = {name}
            with_tools = name != "n" and self._body.get("tools") and "tools" in fault.text
            self._lessons.add(f"{name} with tools" if with_tools else name)
        elif fault.status in (400, 422) and not fault.param:
            # The error names nothing, so only the caller's own request can tell whose it is.
            blamed = set(offer.added & _DISPENSABLE or offer.added & {"temperature"})
            self._lessons |= blamed - self._quirks.accepted
        else:
            return False
        if "n" in blamed:
            self._batch = min(self._batch, _smaller(offer.samples, fault.text if name else ""))
        self._conceded |= blamed
        if blamed:
            log.info("Status %d: trying without %s", fault.status, ", ".join(sorted(blamed)))
        return bool(blamed)

    def accept(self, offer: Offer, samples: int) -> None:
        """Learn from a request that succeeded and gave this many samples."""
        quirks = self._quirks
        if "n" in self._lessons and offer.samples <= self._batch:
            quirks.batch = self.batch()
        if samples < offer.samples:
            quirks.batch = min(quirks.batch, samples)
        quirks.accepted |= offer.added
        quirks.refused |= {x for x in self._lessons - {"n"} if x.split()[0] not in offer.added}

    def notes(self) -> list[str]:
        notes = []
        for name, addition in self._additions.items():
            if self.adds(name):
                notes += [addition.note] if addition.note else []
            elif addition.needs is None or self.adds(addition.needs):
                instead = ", ".join(addition.fallback) or "the call without it"
                notes.append(f"The server rejects scwrap's {name}, so scwrap sent {instead}.")
        if self.batch() < MAX_BATCH:
            notes.append(
                f"The server rejects or ignores n above {self.batch()}, so the samples took more "
                "requests."
            )
        return notes


def _smaller(samples: int, complaint: str) -> int:
    """The `n` to try next: the cap that the server states, else the next power of two down."""
    if not (match := _TOO_MANY.search(complaint)):
        return 1
    if match[1] and 0 < int(match[1][:9]) < samples:
        return int(match[1])
    return 1 << (samples - 1).bit_length() - 1
