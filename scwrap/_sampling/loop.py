"""One vote from start to end: ask the rule how many samples it wants until it wants none."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import astuple, replace
from typing import Any, TypeAlias

from scwrap._answers.reader import Reader
from scwrap._messages import Prompt
from scwrap._options import Adaptive, PollOptions
from scwrap._result import Result, StopReason, Usage
from scwrap._sample import Sample
from scwrap._sampling.budget import afford
from scwrap._sampling.flights import Flights
from scwrap._sampling.source import Meter, Source, describe
from scwrap._voting.count import count, next_step
from scwrap._voting.judge import as_judged, in_doubt, judge_prompt
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides

log = logging.getLogger("scwrap")

Judge: TypeAlias = Callable[[str], Awaitable[Source]]

DEFAULT_N = Adaptive()
# Counting more samples than this would hold up the event loop for a noticeable time.
COUNT_IN_THREAD = 1_000
# Shorter replies are often word for word the same by chance.
LONG_REPLY = 200

_UNFINISHED: dict[StopReason, str] = {
    "timeout": "cut off by the timeout",
    "error": "not sent, after an error that it would have met too",
}


async def run(
    source: Source,
    reader: Reader,
    options: PollOptions,
    *,
    prompt: Prompt | None = None,
    judge: Judge | None = None,
    saved: Mapping[int, Sample] | None = None,
    at_least: int = 1,
) -> Result[Any]:
    """Draw samples from `source` and count them. `saved` ones, by index, are not drawn again."""
    timeout = options.get("timeout")
    deadline = None if timeout is None else asyncio.get_running_loop().time() + timeout
    flights = Flights(source, reader, options.get("on_sample"))
    reason: StopReason | None = None
    try:
        async with asyncio.timeout_at(deadline) as clock:
            for index, sample in (saved or {}).items():
                await flights.read(index, sample)
            reason = await _collect(flights, options, at_least)
    except TimeoutError:
        if not clock.expired():
            raise
        reason = "timeout"
    finally:
        await flights.close(salvage=reason == "timeout")

    if len(flights.errors) == len(flights.papers):
        error = source.doom or next(iter(flights.errors.values()), None)
        if error is not None and reason != "timeout":
            raise error
        raise TimeoutError(
            f"No sample ended within timeout={timeout:g} seconds. Allow more time, or ask for "
            "shorter replies."
        ) from error

    why = _UNFINISHED.get(reason, "cancelled, as the outcome was settled")

    def conclude() -> tuple[list[ReadSample], Result[Any]]:
        unfinished = flights.unfinished(why, counted=reason in _UNFINISHED)
        papers = sorted([*flights.papers.values(), *unfinished], key=lambda paper: paper.index)
        return papers, count(papers, options)

    many = len(flights.papers) + len(flights.pending) > COUNT_IN_THREAD
    papers, result = await asyncio.to_thread(conclude) if many else conclude()
    usage = source.meter.usage()
    if judge and reason != "timeout" and (replies := in_doubt(Sides(papers, options))):
        verdict, problem, fee = await _consult(judge, judge_prompt(prompt, replies), deadline)
        usage = Usage(*map(sum, zip(astuple(usage), astuple(fee), strict=True)))
        if judged := as_judged(verdict, replies, papers, result.samples):
            result = count(judged, options, is_judged=True)
        else:
            note = f"The judge {problem}, so the plain vote stands."
            result = replace(result, notes=(*result.notes, note))
    log.debug("Vote ended (%s) after %d samples: %s", reason, len(papers), usage)
    notes = (*result.notes, *source.notes(), *_cautions(flights, reason))
    return replace(result, stop_reason=reason, usage=usage, notes=notes)


async def _collect(flights: Flights, options: PollOptions, at_least: int) -> StopReason:
    source, rule = flights.source, options.get("n", DEFAULT_N)
    most = max(rule.max if isinstance(rule, Adaptive) else rule, at_least)
    while True:
        landed, pending = len(flights.papers), len(flights.pending)
        wanted = most - landed - pending
        reason: StopReason | None = None
        if source.doom is not None:
            wanted, reason = 0, "error"
        elif isinstance(rule, Adaptive) and landed < rule.max:
            verdict = next_step(flights.in_order(), rule, options, pending)
            if isinstance(verdict, int):
                samples = [paper.sample for paper in flights.papers.values()]
                wanted, reason = afford(rule, verdict, source, samples, pending)
            elif landed >= at_least:
                return verdict
            else:
                wanted = 0
        flights.add(max(0, wanted, at_least - landed - pending))
        if flights.idle:
            return reason or "complete"
        try:
            async with asyncio.timeout(source.patience) as quiet:
                await flights.landing()
        except TimeoutError:
            if not quiet.expired():
                raise
            # Hung requests are worth retrying only while they could change the outcome.
            margin = Sides(flights.in_order(), options).margin
            if flights.all_under_way and landed >= at_least and margin > most - landed:
                return "settled"


async def _consult(judge: Judge, question: str, deadline: float | None) -> tuple[str, str, Usage]:
    """The judge's reply, what to say if it is of no use, and its bill. It never raises."""
    meter = Meter()
    try:
        async with asyncio.timeout_at(deadline):
            source = await judge(question)
            meter = source.meter
            [reply] = await source.draw(range(1), lambda: None)
    except Exception as error:
        return "", f"failed ({describe(error)})", meter.usage()
    return reply.text, "did not sort the replies", meter.usage()


def _cautions(flights: Flights, reason: StopReason) -> list[str]:
    notes = []
    planned = len(flights.papers) + len(flights.pending)
    if flights.errors:
        error = flights.source.doom or next(iter(flights.errors.values()))
        notes.append(f"{len(flights.errors)} of {planned} samples failed: {describe(error)}")
    if flights.pending and reason in _UNFINISHED:
        notes.append(f"{len(flights.pending)} of {planned} samples were {_UNFINISHED[reason]}.")
    if reason in ("input_budget", "token_budget"):
        notes.append(f"The vote was not settled when it reached Adaptive's {reason}.")
    texts = [p.sample.text for index, p in flights.papers.items() if index not in flights.errors]
    if len(texts) > 1 and len(texts[0]) >= LONG_REPLY and len(set(texts)) == 1:
        notes.append(
            "Every sample is identical: a cache or greedy decoding may be in the way, "
            "and then agreement means nothing."
        )
    return notes
