"""Taking an addition back when a server refuses it.

An error's words only choose which experiment comes first. An addition is given up for good once a
request has failed with it and then worked without it.
"""

import logging
import re
from collections.abc import Mapping
from itertools import zip_longest
from typing import NamedTuple

from scwrap._backends.additions import Addition
from scwrap._backends.endpoint import Lessons
from scwrap._backends.faults import Fault
from scwrap._backends.formats.base import Body, Json
from scwrap._options import MAX_SAMPLES

log = logging.getLogger("scwrap")

# How errors name each addition, in the order in which they are given up.
_NAMES = {
    "logprobs": r"log[ _]?prob|\binclude\b",
    "cache_control": r"cach",
    "structured output": r"response_format|output_config|schema|structured",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream|include_usage",
    "n": r"(?<![\w\\/-])n(?![\w/-])|n_cmpl|candidate|completion choice|multiple (choices|comp)",
    "temperature": r"temperature",
    "max_tokens": r"max_completion_tokens|max_tokens.{0,30}support|support.{0,30}max_tokens",
}
_TOO_MANY = re.compile(
    r"(?:maximum|at most|greater than|less than|or equal|exceeds?|<=)(?:\D{0,30}(\d+))?"
)


class Step(NamedTuple):
    """Additions that were withheld after a fault."""

    names: frozenset[str]
    named: frozenset[str]  # Those that the error named.
    is_proof: bool  # Whether a success without them would show that they were the cause.
    is_after_crash: bool = True  # Crashes come by chance, so they never outweigh a success.
    largest_n: int = MAX_SAMPLES


class Offer(NamedTuple):
    """One request's body, what in it is ours, and the steps that led to it."""

    body: Json
    added: frozenset[str]
    samples: int
    steps: tuple[Step, ...]


class Negotiation:
    """What one vote adds to `body`."""

    def __init__(self, body: Body, additions: Mapping[str, Addition], lessons: Lessons) -> None:
        self.additions = dict(additions)
        self._body, self._lessons = body, lessons
        self._steps: tuple[Step, ...] = ()
        self._largest_n = MAX_SAMPLES
        self._worked: set[tuple[frozenset[str], int]] = set()
        self._done_without: set[str] = set()
        self._has_streamed = False

    def largest_n(self) -> int:
        return min(self._largest_n, self._lessons.largest_n_allowed)

    def adds(self, name: str) -> bool:
        is_withheld = any(name in step.names for step in self._steps)
        return name in self.additions and name not in self._lessons.refused and not is_withheld

    def offer(self, samples: int, *, wants_stream: bool) -> Offer:
        added = set(filter(self.adds, self.additions)) - (set() if wants_stream else {"stream"})
        self._has_streamed |= "stream" in added
        return self._offer(added, samples, self._steps)

    def callers_own(self, after: Fault, samples: int, own_samples: int) -> Offer:
        """The request as the caller made it, after one for `samples` met a fault that may pass."""
        last = self.offer(samples, wants_stream=self._has_streamed)
        self._largest_n = (
            min(self._largest_n, max(1, samples // 2)) if samples > 1 else self._largest_n
        )
        # What has worked stays, unless the server may have choked on it. Usage is always wanted.
        may_stay = {"stream_options"}
        if not (after.is_crash or after.is_bad_generation):
            may_stay |= last.added - {"n", "stream"}
        ours = self._optional(last) - (may_stay & self._lessons.accepted)
        steps = (Step(ours, frozenset(), is_proof=False),) if after.is_crash else ()
        return self._offer(set(last.added - ours), own_samples, steps)

    def has_worked(self, offer: Offer) -> bool:
        """Whether a request like it has been answered in this vote."""
        return any(added >= offer.added and n >= offer.samples for added, n in self._worked)

    def is_outdated(self, offer: Offer) -> bool:
        return offer.samples > self.largest_n() or not all(map(self.adds, offer.added - {"n"}))

    def is_in_doubt(self, offer: Offer) -> bool:
        return not offer.added.isdisjoint(self._lessons.doubted - self._lessons.accepted)

    def step_back(self, offer: Offer, fault: Fault) -> Step | None:
        """Withhold what is likeliest to have caused `fault`. None means that it is not ours."""
        complaint = f"{fault.param or ''} {fault.text}"
        mentioned = [name for name in _NAMES if re.search(_NAMES[name], complaint)]
        named = [name for name in mentioned if name in offer.added]
        named.sort(key=lambda name: not re.search(_NAMES[name], fault.param or ""))
        ours = self._optional(offer)
        doubted = [x for x in _NAMES if x in ours and x in self._lessons.doubted]
        untried = [x for x in _NAMES if x in ours and not self._is_accepted(x, offer)]
        # If the server blames the caller's parameter, one request can show whether it is right.
        suspects = named or doubted or ([] if fault.param else untried)
        names = frozenset(suspects[:1]) or ours
        if not names:
            return None
        is_proof = len(names) == 1 and not self._is_accepted(min(names), offer)
        largest_n = _smaller(offer.samples, fault.text if "n" in named else "")
        step = Step(
            names,
            frozenset(mentioned),
            is_proof,
            not fault.is_refusal,
            largest_n if "n" in names else MAX_SAMPLES,
        )
        self._take(step)
        log.info("Status %s: trying without %s", fault.status, ", ".join(sorted(names)))
        return step

    def withhold(self, name: str) -> None:
        """Go without an addition that may have caused a fault that may also pass."""
        if self.adds(name):
            self._take(Step(frozenset([name]), frozenset(), is_proof=False))

    def accept(self, offer: Offer, choices: int) -> None:
        """Learn from a request that was answered with this many choices."""
        lessons = self._lessons
        self._worked.add((offer.added, offer.samples))
        lessons.accepted |= offer.added
        lessons.doubted -= offer.added
        lessons.largest_n_accepted = max(lessons.largest_n_accepted, choices)
        if choices < offer.samples:
            lessons.largest_n_allowed = min(lessons.largest_n_allowed, choices)
        for step, following in zip_longest(offer.steps, offer.steps[1:]):
            # An earlier step counts only if it ended the complaint that named it.
            if following and not (step.names <= step.named and step.names - following.named):
                continue
            self._done_without |= step.names
            if step.is_after_crash and step.names <= lessons.accepted:
                continue
            if step.is_proof:
                lessons.refused |= step.names - {"n"}
                lessons.largest_n_allowed = min(lessons.largest_n_allowed, step.largest_n)
                lessons.doubted -= step.names
            else:
                lessons.doubted |= (
                    step.names - lessons.accepted if step.is_after_crash else step.names
                )
        if offer.steps == self._steps:
            self._steps = ()

    def notes(self) -> list[str]:
        notes = []
        for name, addition in self.additions.items():
            instead = ", ".join(addition.alternative) or "the call without it"
            if name in self._lessons.refused:
                notes.append(f"The server rejects scwrap's {name}, so scwrap sent {instead}.")
            elif name in self._done_without:
                notes.append(f"A request failed with scwrap's {name}, so scwrap sent {instead}.")
            elif addition.note:
                notes.append(addition.note)
        if (largest := self._lessons.largest_n_allowed) < MAX_SAMPLES:
            notes.append(
                f"The server rejects or ignores n above {largest}, so the samples took more "
                "requests."
            )
        return notes

    def _offer(self, added: set[str], samples: int, steps: tuple[Step, ...]) -> Offer:
        body = dict(self._body)
        for name, addition in self.additions.items():
            body.update(addition.params if name in added else addition.alternative)
        if samples > 1 or body.get("n"):  # Some models refuse even n=1, so we never add that.
            body["n"] = samples
        return Offer(
            body, frozenset(added | {"n"} if samples > 1 else added - {"n"}), samples, steps
        )

    def _optional(self, offer: Offer) -> frozenset[str]:
        return frozenset(x for x in offer.added if x == "n" or not self.additions[x].alternative)

    def _is_accepted(self, name: str, offer: Offer) -> bool:
        if name in self._lessons.doubted:
            return False
        if name == "n":
            return offer.samples <= self._lessons.largest_n_accepted
        return name in self._lessons.accepted

    def _take(self, step: Step) -> None:
        self._steps += (step,)
        self._largest_n = min(self._largest_n, step.largest_n)


def _smaller(samples: int, complaint: str) -> int:
    """The `n` to try next: the cap that the server states, else the next power of two down."""
    if samples == 1 or not (match := _TOO_MANY.search(complaint)):
        return 1
    if match[1] and 0 < int(match[1][:9]) < samples:
        return int(match[1])
    return 1 << (samples - 1).bit_length() - 1
