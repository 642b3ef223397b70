"""Answering the rows of a table, in their order. Files, data frames and Ray all go through here."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

from scwrap._answers.values.schemas import JsonSchema
from scwrap._api.job import Job
from scwrap._api.window import as_finished
from scwrap._messages import Prompt
from scwrap._result import Result
from scwrap._sampling.loop import Vote
from scwrap._sampling.source import describe
from scwrap._voting.confidence import rounded_down

T = TypeVar("T")

#: A row, and its prompt or the reason that it has none.
Entries: TypeAlias = Iterable[tuple[T, Prompt | ValueError]]

# Finished rows wait for a slow one before them. Past this many, no more are begun.
MOST_WAITING = 2_000
_JSON_TYPES = {"integer": int, "number": float, "boolean": bool, "string": str}


def check_accept(accept: object) -> None:
    if accept is not None and not (isinstance(accept, int | float) and 0 <= accept <= 1):
        raise ValueError(f"accept must be a confidence from 0 to 1, not {accept!r}.")


def added_columns(answer: object, taken: Collection[str], accept: float | None) -> dict[str, type]:
    """The name and type of each column that a row gains. `object` is for an answer of any type."""
    kind = answer if answer in (int, float, bool) else object
    wanted = [
        ("answer", kind),
        ("agreement", float),
        ("confidence", float),
        ("reply", str),
        ("error", str),
    ]
    if accept is not None:
        wanted.append(("accepted", bool))
    if isinstance(answer, JsonSchema):
        wanted += [
            (name, _JSON_TYPES.get(str(x.get("type")), object)) for name, x in answer.fields.items()
        ]
    used, columns = {str(name).casefold() for name in taken}, {}
    for name, own in wanted:
        while name.casefold() in used:
            name = f"scwrap_{name}"
        used.add(name.casefold())
        columns[name] = own if isinstance(own, type) else object
    return columns


def prompts_in(entries: Entries[Any]) -> Iterator[Prompt]:
    return (prompt for _, prompt in entries if not isinstance(prompt, ValueError))


@dataclass(slots=True)
class Summary:
    """How many rows were answered, declined, unanswered and failed, and why."""

    rows: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, Counter[str]] = field(default_factory=dict)
    accepted: int = 0
    short: int = 0  # Those that have an outcome, but lost samples.

    def add(self, outcome: str, reason: str | None = None) -> None:
        self.rows[outcome] += 1
        reasons = self.reasons.setdefault(outcome, Counter())
        if reason and (reason in reasons or len(reasons) < 1000):
            reasons[reason] += 1


@dataclass(slots=True)
class Answering(Generic[T]):
    """`write` gets each row with its new cells. `on_vote` hears of each as it ends."""

    job: Job
    #: The least confidence of an answer that is `accepted`, if there is such a column.
    accept: float | None
    write: Callable[[T, list[Any]], object]
    on_vote: Callable[[Vote | Exception], object] = lambda _: None
    summary: Summary = field(default_factory=Summary)
    #: The cells of rows that have ended and are not yet written, by their place.
    finished: dict[int, list[Any]] = field(default_factory=dict)

    async def run(self, entries: Entries[T]) -> None:
        job, written = self.job, 0
        waiting: dict[int, T] = {}
        room = asyncio.Semaphore(max(MOST_WAITING, job.window()))

        async def prompts() -> AsyncIterator[Prompt | ValueError]:
            for place, (row, prompt) in enumerate(entries):
                await room.acquire()
                waiting[place] = row
                yield prompt

        async def answer(prompt: Prompt | ValueError) -> Vote:
            if isinstance(prompt, ValueError):
                raise prompt
            return await job.answer(prompt)

        async with aclosing(as_finished(prompts(), answer, job.window)) as votes:
            async for place, outcome in votes:
                self.on_vote(outcome)
                self.finished[place] = self.cells(outcome)
                while cells := self.finished.pop(written, None):
                    self.write(waiting.pop(written), cells)
                    written += 1
                    room.release()
        await job.health.finish(needs_answer=True)

    def rest(self, written: int, total: int, error: Exception) -> list[list[Any]]:
        """The cells of the rows that were not written when `error` stopped the run."""
        return [self.finished.get(place) or self.cells(error) for place in range(written, total)]

    def cells(self, outcome: Vote | Exception) -> list[Any]:
        schema = self.job.completer.answer
        fields = schema.fields if isinstance(schema, JsonSchema) else {}
        if isinstance(outcome, Exception):
            self.summary.add("failed", problem := describe(outcome))
            return [None, None, None, None, problem, *self._accepted(None), *[None] * len(fields)]
        result, error = outcome.result, next(map(str, outcome.lost), None)
        if result.stop_reason in ("timeout", "error", "max_cost"):
            error = error or f"cut short ({result.stop_reason})"
        self.summary.short += error is not None
        error = error and f"Some samples {error}"
        if result.declined:
            self.summary.add("declined")
        elif outcome.sides.ranking is None:
            [(reason, _)] = Counter(str(each.reason) for each in result.samples).most_common(1)
            self.summary.add("unanswered", reason)
            error = error or f"No answer: {reason}"
        elif result.answer is None:
            self.summary.add("unanswered", "the replies are open-ended")
        else:
            self.summary.add("answered")
        record = result.answer if isinstance(result.answer, dict) else {}
        figures = round(result.agreement, 4), rounded_down(result.confidence)
        return [
            result.answer,
            *figures,
            result.text,
            error,
            *self._accepted(result),
            *map(record.get, fields),
        ]

    def _accepted(self, result: Result[Any] | None) -> list[bool]:
        """The cell, if there is such a column. A decline has no answer, so it is never accepted."""
        if self.accept is None:
            return []
        is_accepted = bool(
            result and result.answer is not None and result.confidence >= self.accept
        )
        self.summary.accepted += is_accepted
        return [is_accepted]
