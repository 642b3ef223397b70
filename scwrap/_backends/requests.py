"""The requests of one vote to a server: sending each one, and reading its reply."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from scwrap._backends.formats.base import NO_ENDING, BadReply, Json, add_usage, reject_error
from scwrap._backends.incoming import NOT_A_COMPLETION, Incoming, ServerReply
from scwrap._backends.negotiation import Offer
from scwrap._backends.plan import Plan
from scwrap._backends.providers.lookup import by_response
from scwrap._backends.transport import Exchange
from scwrap._backends.variety import Copies, Samples, headers_for, seeds_for
from scwrap._sample import Missing, Sample
from scwrap._sampling.bill import Bill, RequestRecord
from scwrap._sampling.source import Order, rough_tokens

_ESTIMATED = "The server's stream had no usage, so some tokens are estimated from their text."


@dataclass(slots=True, eq=False)
class Attempt:
    """One request under way."""

    offer: Offer
    exchange: Exchange
    record: RequestRecord
    goes_past_cache: bool
    was_warm: bool
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)


class Requests:
    """With `keeps_replies`, it keeps what `wrap` needs to make a response of any sample."""

    def __init__(self, plan: Plan, bill: Bill, *, keeps_replies: bool) -> None:
        self.open: dict[Order, Attempt] = {}
        #: The provider's own usage records, summed.
        self.usage: Json | None = None
        #: The reply that holds each sample, and its place among that reply's choices.
        self.replies: dict[int, tuple[ServerReply, int]] = {}
        #: The last response that held no sample, but that a bare client would have returned.
        self.poor_reply: Exchange | None = None
        self._plan, self._bill, self._keeps_replies = plan, bill, keeps_replies
        self._copies = Copies(plan.transport.endpoint, plan.lessons)
        self._headers = plan.transport.headers()

    def begin(
        self, order: Order, offer: Offer, release: Callable[[], None], writes: list[Hashable]
    ) -> Attempt:
        plan, first = self._plan, order.indices.start

        def on_work() -> None:
            attempt = self.open.get(order)
            profile = plan.transport.endpoint.profile
            # A slot's cache serves another request only once the slot is free.
            if attempt and not by_response(profile, attempt.exchange.response.headers).has_slots:
                plan.has_begun()
                plan.caching.release(writes)
                order.under_way()

        is_our_stream = "stream" in offer.added
        has_our_logprobs = "logprobs" in offer.added or plan.options.get("weighting") == "logprob"
        is_as_asked = not (is_our_stream or has_our_logprobs)
        incoming = Incoming(
            plan.wire,
            is_stream=bool(offer.body.get("stream")),
            keeps_logprobs=not (plan.adds_logprobs or plan.has_callers_logprobs),
            keeps_original=self._keeps_replies and (is_as_asked or self._needs_original),
            on_work=on_work if plan.ahead or writes else None,
        )
        if not plan.is_alone:
            offer.body.update(seeds_for(plan.body, first))
        # A vote's first request may be answered from a cache, as the caller's one request could.
        is_first = not (self._bill.open or self._bill.usage.requests)
        past_cache = {} if is_first else plan.transport.endpoint.past_cache
        is_callers = plan.is_alone and not offer.steps
        request = None if is_callers else (first, offer.samples, sorted(offer.added))
        headers = headers_for(self._headers, past_cache, str(request or ""))
        if incoming.is_stream and plan.transport.endpoint.profile.hangs_up_after_stream:
            headers["Connection"] = "close"
        exchange = Exchange(offer.body, headers, incoming, release, is_our_stream, has_our_logprobs)
        record = self._bill.begin(order.indices[: offer.samples], plan.body.get("model"))
        record.is_stream = incoming.is_stream
        self.open[order] = Attempt(offer, exchange, record, bool(past_cache), plan.caching.is_warm)
        return self.open[order]

    async def send(self, order: Order, attempt: Attempt) -> Samples:
        transport, exchange = self._plan.transport, attempt.exchange
        try:
            await transport.send(exchange)
            samples = self._read(attempt)
        except BaseException as error:
            self._bill.end(attempt.record, error, self._plan.caching.tokens)
            if isinstance(error, Exception):  # A cancelled one stays, for `finished_part`.
                del self.open[order]
            if not isinstance(error, BadReply):
                raise
            is_callers_own = not attempt.offer.added - {"n"}
            if error.is_usable and is_callers_own and attempt.offer.samples <= self._plan.callers_n:
                self.poor_reply = exchange
            raise transport.error(error, exchange.response) from error.__cause__
        finally:
            attempt.has_ended.set()
        del self.open[order]
        self._bill.end(attempt.record)
        self._plan.has_begun()
        transport.endpoint.answered += 1
        return samples

    def finished_part(self, order: Order) -> Samples:
        attempt = self.open.pop(order, None)
        if attempt is None or attempt.exchange.response is None:
            return ()
        try:
            return self._read(attempt, is_cancelled=True)
        except BadReply:
            return ()

    @property
    def _needs_original(self) -> bool:
        return self._plan.has_callers_logprobs or bool(self._plan.body.get("stream"))

    def _read(self, attempt: Attempt, *, is_cancelled: bool = False) -> Samples:
        plan, wire, exchange, record = self._plan, self._plan.wire, attempt.exchange, attempt.record
        incoming, endpoint = exchange.incoming, plan.transport.endpoint
        if not endpoint.answered:
            endpoint.profile = by_response(endpoint.profile, exchange.response.headers)
        data = incoming.reply(is_cancelled=is_cancelled)
        try:
            self._charge(record, data.get("usage"))
            reject_error(data, is_usable="output" in data or bool(data.get("choices")))
            samples = wire.samples(data, exchange.body)
            if plan.adds_logprobs or plan.has_callers_logprobs:
                wire.drop_logprobs(data)
        except NOT_A_COMPLETION as error:
            raise incoming.not_a_completion(is_usable="id" in data) from error
        if not is_cancelled:
            if exchange.is_our_stream and incoming.is_stream:
                self._make_whole(data, samples, record)
            plan.terms.accept(attempt.offer, len(samples))
        record.model = data.get("model") or record.model
        usage = data.get("usage") or {}
        record.tier = (
            "fast"
            if usage.get("speed") == "fast"
            else data.get("service_tier") or usage.get("service_tier")
        )
        plan.caching.learn(record.tokens, was_warm=attempt.was_warm)
        record.samples = self._without_copies(samples[: len(record.indices)], attempt)
        if self._keeps_replies:
            original = incoming.original if self._needs_original else None
            form = incoming.is_stream, plan.adds_logprobs, is_cancelled
            reply = ServerReply(wire, exchange.response, data, original, *form)
            self.replies |= {index: (reply, place) for place, index in enumerate(record.indices)}
        return record.samples

    def _charge(self, record: RequestRecord, usage: Json | None) -> None:
        if usage:
            record.tokens = self._plan.wire.tokens(usage)
            if type(usage.get("cost")) in (int, float):  # A gateway's own figure.
                record.cost = usage["cost"]
            self.usage = add_usage(self.usage, usage)

    def _make_whole(self, data: Json, samples: Samples, record: RequestRecord) -> None:
        """A stream of ours must lose nothing that the caller's own request would have got."""
        plan, said = self._plan, [sample for sample in samples if isinstance(sample, Sample)]
        if any(sample.odd_ending == NO_ENDING for sample in said):
            raise BadReply("The stream ended before the reply was finished.")
        if not data.get("usage"):
            written = sum(sample.tokens or rough_tokens(sample.text) + 1 for sample in said)
            data["usage"] = plan.wire.usage_for(plan.caching.tokens, written)
            self._charge(record, data["usage"])
            plan.lessons.refused.add("stream")
            plan.notes += [] if _ESTIMATED in plan.notes else [_ESTIMATED]

    def _without_copies(self, samples: Samples, attempt: Attempt) -> Samples:
        """A copy is left out, to be drawn again, or marked if another draw could do no better."""
        plan, body, went_past = self._plan, attempt.exchange.body, attempt.goes_past_cache
        if self._copies.is_cached(samples, attempt.exchange.response.headers, went_past=went_past):
            return [Missing("copy")] * len(samples) if went_past else []
        if body.get("temperature") == 0 or body.get("top_k") == 1:
            return self._copies.new_among_greedy(samples)
        if body.get("temperature") is not None or not plan.may_be_greedy:
            return samples
        new = self._copies.new_without_temperature(samples)
        if len(new) < len(samples):
            plan.add_temperature()
        return new
