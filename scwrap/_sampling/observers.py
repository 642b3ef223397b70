"""Who hears of a vote: `record`, `on_result` and OpenTelemetry."""

import inspect
import sys
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from scwrap._options import VoteOptions
from scwrap._result import Result
from scwrap._sampling.caller import as_caller

_records: ContextVar[tuple[list[Result[Any]], ...]] = ContextVar("records", default=())


@contextmanager
def record() -> Iterator[list[Result[Any]]]:
    """Give a list that gets the `Result` of each vote held inside, however deep in a framework.

    It sees only its own context: this thread or task, and the tasks that it starts.
    """
    votes: list[Result[Any]] = []
    outer = _records.set((*_records.get(), votes))
    try:
        yield votes
    finally:
        _records.reset(outer)


def tell(result: Result[Any], options: VoteOptions) -> object:
    """Returns what `on_result` does, which may need awaiting."""
    for votes in _records.get():
        votes.append(result)
    callback = options.get("on_result")
    return callback(result) if callback else None


async def announce(result: Result[Any], options: VoteOptions) -> None:
    for votes in _records.get():
        votes.append(result)
    if callback := options.get("on_result"):
        called: Awaitable[object] | object = await as_caller(callback, result)
        if inspect.isawaitable(called):
            await called


@contextmanager
def vote_span() -> Iterator[list[Result[Any]]]:
    """The span of a vote, whose result is to be added to the list. It holds no prompt or reply."""
    results: list[Result[Any]] = []
    # A program that has not imported OpenTelemetry has nowhere to send a span.
    if (trace := sys.modules.get("opentelemetry.trace")) is None:
        yield results
        return
    # An error's message may quote the prompt.
    quiet = {"record_exception": False, "set_status_on_exception": False}
    with trace.get_tracer("scwrap").start_as_current_span("scwrap vote", **quiet) as span:
        try:
            yield results
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            raise
        finally:
            if results and span.is_recording():
                span.set_attributes(_attributes(results[0]))


def _attributes(result: Result[Any]) -> dict[str, object]:
    values = {
        "agreement": result.agreement,
        "confidence": result.confidence,
        "declined": result.declined,
        "samples": len(result.samples),
        "requests": result.usage.requests,
        "stop_reason": result.stop_reason,
        "cost": result.usage.cost,
    }
    return {f"scwrap.{name}": value for name, value in values.items() if value is not None}
