"""One vote from start to end: ask the rule how many samples it wants until it wants none."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from scwrap._messages import Prompt
from scwrap._result import Note, Result, StopReason, Usage
from scwrap._sample import Missing, Sample
from scwrap._sampling.collect import collect
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.launcher import Launcher
from scwrap._sampling.source import Order, Source, describe
from scwrap._voting.count import Count, count
from scwrap._voting.judge import as_judged, in_doubt, judge_prompt
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides

log = logging.getLogger("scwrap")

#: From a question, and the source whose samples it is about, to a source of the judge's reply.
Judge: TypeAlias = Callable[[str, Source], Awaitable[Source]]

# Counting more samples or characters than this would hold up the event loop.
MANY_SAMPLES = 1_000
MANY_CHARACTERS = 1_000_000
# Shorter replies are often word for word the same by chance.
LONG_REPLY = 200

_UNFINISHED: dict[StopReason, Missing] = {
    "timeout": Missing("timeout"),
    "error": Missing("not_sent"),
    "copies": Missing("copy"),
    "max_cost": Missing("max_cost"),
}


@dataclass(frozen=True, slots=True)
class Vote:
    """A finished vote, with what its `Result` gives only as text."""

    result: Result[Any]
    sides: Sides
    notes: list[Note]
    #: What ended it early, or else what its first failed sample met.
    error: Exception | None

    @property
    def lost(self) -> list[Missing]:
        return [s.missing for s in self.sides.samples if s.missing and s.missing.is_lost]

    @property
    def is_empty(self) -> bool:
        return all(sample.missing for sample in self.sides.samples)

    def ended(self, reason: StopReason, *notes: Note) -> "Vote":
        """The same vote with another reason for its end."""
        texts = (*self.result.notes, *(note.text for note in notes))
        result = replace(self.result, stop_reason=reason, notes=texts)
        return replace(self, result=result, notes=[*self.notes, *notes])

    def result_or_raise(self) -> Result[Any]:
        if self.error and self.is_empty:
            raise self.error
        return self.result


async def hold_vote(
    source: Source,
    inbox: Inbox,
    *,
    prompt: Prompt | None = None,
    judge: Judge | None = None,
    saved: Mapping[int, Sample] | None = None,
    at_least: int = 1,
    is_awaited: bool = True,
) -> Vote:
    """Draw samples from `source` and count them. `saved` ones, by index, are not drawn again.

    It `is_awaited` unless it is one of a run of many, whose time to an answer matters to nobody.
    """
    timeout = inbox.options.get("timeout")
    deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
    launcher = Launcher(source, inbox)
    reason: StopReason | None = None
    try:
        async with asyncio.timeout_at(deadline) as clock:
            for index, sample in (saved or {}).items():
                await inbox.read(index, sample)
            reason = await collect(launcher, at_least, is_awaited=is_awaited)
    except TimeoutError:
        if not clock.expired():
            raise
        reason = "timeout"
    finally:
        await launcher.close(keep_finished=reason == "timeout")

    size = sum(len(read.sample.text) for read in inbox.samples.values())
    if len(inbox.samples) + len(launcher.pending) > MANY_SAMPLES or size > MANY_CHARACTERS:
        counted = await asyncio.to_thread(_count, launcher, reason)
    else:
        counted = _count(launcher, reason)
    usage = source.bill.usage
    if judge and reason != "timeout" and in_doubt(counted.sides):
        counted, fee = await _judged(counted, judge, launcher, prompt, deadline)
        # A judge that reports no tokens must not make the vote's own cost unknown.
        usage += fee if fee.total_tokens else replace(fee, cost=0.0)
    error = launcher.lasting_error or launcher.first_error
    notes = [*counted.notes, *source.notes(), *_cautions(counted.sides, reason, error)]
    unheard = launcher.unheard() if counted.sides.voters else []
    notes += [_unheard_note(source.name_of(each.place), each.first_error) for each in unheard]
    # A model that was not heard might have disagreed.
    confidence = counted.result.confidence * (1 - len(unheard) / len(launcher.queues))
    if usage.cancelled and usage.cost is not None:
        text = (
            f"The cost has an estimate for {usage.cancelled} of the requests, which were cancelled."
        )
        notes.append(Note(text, is_count=True))
    texts = tuple(note.text for note in notes)
    result = replace(
        counted.result, confidence=confidence, stop_reason=reason, usage=usage, notes=texts
    )
    log.debug("Vote ended (%s) after %d samples: %s", reason, len(result.samples), usage)
    vote = Vote(result, counted.sides, notes, error)
    if reason == "timeout" and vote.is_empty:
        too_slow = TimeoutError(
            f"No sample ended within timeout={timeout:g} seconds. Allow more time, or ask for "
            "shorter replies."
        )
        too_slow.__cause__ = error
        return replace(vote, error=too_slow)
    return vote


def _count(launcher: Launcher, reason: StopReason) -> Count:
    inbox, missing = launcher.inbox, _UNFINISHED.get(reason, Missing("settled"))
    pending = launcher.pending if launcher.pending or inbox.samples else {0}
    if not pending:
        return count(inbox.sides())
    samples = [*inbox.samples.values(), *(inbox.stand_in(index, missing) for index in pending)]
    return count(Sides(sorted(samples, key=lambda sample: sample.index), inbox.options))


async def _judged(
    counted: Count, judge: Judge, launcher: Launcher, prompt: Prompt | None, deadline: float | None
) -> tuple[Count, Usage]:
    """The count in the judge's groups, and the judge's bill. A judge never costs the vote."""
    replies, samples = in_doubt(counted.sides), counted.sides.samples
    source: Source | None = None
    judged: list[ReadSample] | None = None
    try:
        async with asyncio.timeout_at(deadline):
            source = await judge(judge_prompt(prompt, replies), launcher.source)
            verdict = (await source.draw(Order(range(1))))[0]
        problem = "did not sort the replies"
        if isinstance(verdict, Sample):
            judged = as_judged(verdict.text, replies, samples, counted.result.samples)
    except Exception as error:
        problem = f"failed ({describe(error)})"
    fee = source.bill.usage if source else Usage()
    if judged:
        return count(Sides(judged, launcher.inbox.options), is_judged=True), fee
    note = Note(f"The judge {problem}, so the plain vote stands.")
    return counted._replace(notes=[*counted.notes, note]), fee


def _unheard_note(model: str, error: Exception | None) -> Note:
    cause = f" ({describe(error)})" if error else ""
    return Note(f"The vote went on without an answer from {model}{cause}, so confidence is lower.")


def _cautions(sides: Sides, reason: StopReason, error: Exception | None) -> list[Note]:
    notes, planned = [], len(sides.samples)
    causes = Counter(sample.missing.cause for sample in sides.samples if sample.missing)
    if causes["failed"] and error:
        text = f"{causes['failed']} of {planned} samples failed: {describe(error)}"
        notes.append(Note(text, is_count=True))
    for cause in ("not_sent", "max_cost", "timeout"):
        if causes[cause]:
            text = f"{causes[cause]} of {planned} samples were {Missing(cause)}."
            notes.append(Note(text, is_count=True))
    if causes["copy"]:
        notes.append(
            Note("The server repeats itself, from a cache or greedily. Copies count once.")
        )
    if reason in ("input_budget", "output_budget", "token_budget"):
        notes.append(Note(f"The vote was not settled when it reached Adaptive's {reason}."))
    texts = [sample.sample.text for sample in sides.samples if not sample.missing]
    if len(texts) > 1 and len(texts[0]) >= LONG_REPLY and len(set(texts)) == 1:
        text = (
            "Every sample is identical: a cache or greedy decoding may be in the way, "
            "and then agreement means nothing."
        )
        notes.append(Note(text))
    return notes
