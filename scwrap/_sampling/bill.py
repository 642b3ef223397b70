"""The record of each request, and the bill that the records add up to."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scwrap._result import Usage
from scwrap._sample import Missing, Sample

log = logging.getLogger("scwrap")

Outcome = Literal["open", "answered", "failed", "cancelled"]


class Tokens(NamedTuple):
    """One request's bill. The cache's tokens are part of `input`, and reasoning of `output`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass(slots=True, eq=False)
class RequestRecord:
    """One request. It was `sent` at a time on the event loop's clock."""

    indices: range  # The places, in the vote, of the samples that it asks for.
    model: str | None
    sent: float
    seconds: float = 0.0  # How long it took, once it has ended.
    outcome: Outcome = "open"
    tokens: Tokens = Tokens()  # noqa: RUF009
    samples: Sequence[Sample | Missing] = ()

    @property
    def usage(self) -> Usage:
        return Usage(
            self.tokens.input,
            self.tokens.output,
            requests=1,
            failed=int(self.outcome == "failed"),
            cancelled=int(self.outcome == "cancelled"),
            cached_tokens=self.tokens.cache_read,
            reasoning_tokens=self.tokens.reasoning,
        )


class Bill:
    """The requests of one vote. `usage` is that of those that have ended."""

    def __init__(self) -> None:
        self.open: set[RequestRecord] = set()
        self.usage = Usage()

    @property
    def answered(self) -> int:
        return self.usage.requests - self.usage.failed - self.usage.cancelled

    def begin(self, indices: range, model: str | None) -> RequestRecord:
        record = RequestRecord(indices, model, asyncio.get_running_loop().time())
        self.open.add(record)
        return record

    def end(self, record: RequestRecord, error: BaseException | None = None) -> None:
        record.seconds = asyncio.get_running_loop().time() - record.sent
        if error is None:
            record.outcome = "answered"
        else:
            record.outcome = "failed" if isinstance(error, Exception) else "cancelled"
        self.open.remove(record)
        self.usage += record.usage
        log.debug("Request %s after %.2f s: %s", record.outcome, record.seconds, record.tokens)
