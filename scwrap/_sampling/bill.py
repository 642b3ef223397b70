"""The record of each request, and the bill that the records add up to."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from scwrap._result import Usage
from scwrap._sample import Missing, Sample

log = logging.getLogger("scwrap")

TOKENS_A_SECOND = 50  # For an estimate, when no request has ended.

Outcome = Literal["open", "answered", "failed", "cancelled"]


class Tokens(NamedTuple):
    """One request's bill. The cache's tokens are part of `input`, and reasoning of `output`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    cache_write_1h: int = 0  # The part of `cache_write` that is kept for an hour.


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
    tier: str | None = None  # The service that it was billed at, such as "priority" or "batch".
    is_stream: bool = False
    cost: float | None = None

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
            cost=self.cost,
        )


#: A request's cost in US dollars, or None if its model's price is not known.
Price: TypeAlias = Callable[[RequestRecord], float | None]


class Bill:
    """The requests of one vote. `usage` is that of those that have ended."""

    def __init__(self, price: Price | None = None) -> None:
        self.price = price
        self._last_answered: RequestRecord | None = None
        self.open: set[RequestRecord] = set()
        self.usage = Usage()
        #: The bill of the whole vote, if this is that of one of its models.
        self.total: Bill | None = None
        self._clock = asyncio.get_running_loop().time

    @property
    def answered(self) -> int:
        return self.usage.requests - self.usage.failed - self.usage.cancelled

    def begin(self, indices: range, model: str | None) -> RequestRecord:
        record = RequestRecord(indices, model, self._clock())
        self.open.add(record)
        return record

    def end(
        self, record: RequestRecord, error: BaseException | None = None, prompt_tokens: int = 0
    ) -> None:
        """`prompt_tokens` is a guess, for the cost of a request that was cancelled."""
        record.seconds = self._clock() - record.sent
        if error is None:
            record.outcome = "answered"
        else:
            record.outcome = "failed" if isinstance(error, Exception) else "cancelled"
        self.open.remove(record)
        if self.price and record.cost is None:
            is_cancelled = record.outcome == "cancelled"
            record.cost = self.price(
                self._estimate(record, prompt_tokens) if is_cancelled else record
            )
        if record.outcome == "answered":
            self._last_answered = record
        self.usage += record.usage
        if self.total:
            self.total.usage += record.usage
        log.debug("Request %s after %.2f s: %s", record.outcome, record.seconds, record.tokens)

    def _estimate(self, record: RequestRecord, prompt_tokens: int) -> RequestRecord:
        """A cancelled request is taken to be like the last one that was answered.

        Closing a stream stops the work. Any other request may run to its end.
        """
        samples, like = len(record.indices), self._last_answered
        if like is None:
            written = samples * record.seconds * TOKENS_A_SECOND
            return replace(record, tokens=Tokens(prompt_tokens, round(written)))
        share = record.seconds / like.seconds if like.seconds else 1
        share = min(share, 2) if record.is_stream else min(max(share, 1), 2)
        written = samples * share * like.tokens.output / len(like.indices)
        cached = like.tokens.cache_read + like.tokens.cache_write
        tokens = Tokens(like.tokens.input, round(written), cache_read=cached)
        return replace(record, model=like.model, tier=like.tier, tokens=tokens)
