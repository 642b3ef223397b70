"""Samples from a server: each request waits its turn, is negotiated, retried and billed."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from scwrap._backends.additions import logprob_additions, marked_for_caching, stream_additions
from scwrap._backends.faults import BackendError, Fault, diagnose, redact
from scwrap._backends.limited import LimitedSource
from scwrap._backends.negotiation import Addition, Negotiation, Offer
from scwrap._backends.replies import RawReply
from scwrap._backends.retries import retrying, wait_after
from scwrap._backends.seeds import seed_for
from scwrap._backends.transport import Exchange, Transport
from scwrap._backends.wire import (
    BadReply,
    Body,
    Format,
    Reply,
    add_usage,
)
from scwrap._options import Adaptive, ModelOptions
from scwrap._sample import Sample
from scwrap._sampling import rough_tokens


class RequestSource(LimitedSource):
    """Sends `body` for each sample. `additions` are the entry point's, such as a temperature."""

    def __init__(
        self,
        wire: Format,
        transport: Transport,
        body: Body,
        options: ModelOptions,
        additions: Mapping[str, Addition],
        notes: Sequence[str] = (),
    ) -> None:
        endpoint = transport.endpoint
        super().__init__(endpoint.limits, options)
        if options.get("weighting") == "logprob" and not wire.tunable:
            raise ValueError('Anthropic gives no logprobs. Use weighting="auto" or "majority".')
        self.wire, self.body = wire, body
        self.patience = transport.timeout
        #: The provider's own usage records, summed.
        self.usage: dict[str, object] | None = None
        self._transport = transport
        self._notes = notes
        self._alone = options.get("n") == 1
        self._open: dict[int, Exchange] = {}
        self._prompt_tokens: int | None = None

        # Until its first reply tells, a server on plain HTTP may be llama.cpp.
        llamacpp = endpoint.is_llamacpp
        llamacpp = transport.url.startswith("http:") if llamacpp is None else llamacpp
        eager = isinstance(rule := options.get("n"), Adaptive) and rule.eager
        # llama-server aborts if a request for several samples has too long a prompt.
        self._may_overflow = llamacpp and wire.allows_n(body) and not transport.surely_fits(body)
        # One sample goes ahead of the rest to find that out, or to write the cache that they read.
        self._cold = not self._alone and (self._may_overflow or marked_for_caching(body))
        # Streams cost CPU. They pay where requests get cancelled, which only closing a stream
        # does for certain, and where we need to see a response begin.
        pays = llamacpp or eager or self._cold or options.get("timeout") is not None
        # An eager vote acts on each sample as it ends, and one request's samples end together.
        self._batched = wire.allows_n(body) and not (eager and not endpoint.is_llamacpp)
        logprobs = logprob_additions(wire, body, options, llamacpp=llamacpp)
        self._own_logprobs = bool(logprobs)
        # What a model takes depends on how much it reasons.
        setting = body.get("model"), body.get("reasoning_effort"), body.get("reasoning")
        self._terms = Negotiation(
            body,
            {**additions, **logprobs, **stream_additions(wire, body, pays=pays)},
            endpoint.quirks[wire.path, *map(str, setting)],
        )

    def batch(self) -> int:
        if self._cold and self._may_overflow:
            return 1
        streamed = self.body.get("stream") or self._terms.adds("stream")
        # Unless it streams, llama.cpp reports the usage of one choice only.
        if not self._batched or (self._transport.endpoint.is_llamacpp and not streamed):
            return 1
        return min(self._terms.batch(), self.limits.slots or self._terms.batch())

    def burst(self) -> int:
        return 1 if self._cold else super().burst()

    def prompt_tokens(self) -> int:
        if self._prompt_tokens is None:
            self._prompt_tokens = rough_tokens(str(self.body))
        return self._prompt_tokens

    def notes(self) -> Sequence[str]:
        return [*self._notes, *self._terms.notes()]

    async def draw(self, indices: range, under_way: Callable[[], None]) -> Sequence[Sample]:
        try:
            attempt = partial(self._negotiate, indices, under_way)
            return await retrying(attempt, self._transport.max_retries)
        except Exception as error:
            if self.doom is None and (fault := diagnose(error)).dooms_vote:
                self.doom = error
                advice = _advice(fault, self._transport.url)
                if advice and not isinstance(error, BackendError):  # Ours have it already.
                    error.add_note(advice)
            raise

    def salvage(self, indices: range) -> Sequence[Sample]:
        exchange = self._open.pop(indices.start, None)
        if exchange is None or not exchange.body.get("stream"):
            return ()
        try:
            return self._read(indices, exchange, unfinished=True)
        except BadReply:
            return ()

    def received(
        self, indices: range, raw: RawReply, reply: Reply, samples: list[Sample]
    ) -> list[Sample]:
        """Called with every good reply, for a subclass that needs more than the samples."""
        return samples

    async def _negotiate(self, indices: range, under_way: Callable[[], None]) -> Sequence[Sample]:
        def began() -> None:
            self._cold = False
            under_way()

        while True:
            wanted = min(len(indices), self.batch())
            release = await self.turn(wanted)
            try:
                if not self._cold:
                    under_way()
                await asyncio.sleep(0)  # The whole burst is on its way before any of it can fail.
                offer = self._offer(indices.start, min(wanted, self.batch()))
            except BaseException:
                release()
                raise
            exchange = Exchange(offer.body, release, began, timed_whole="stream" in offer.added)
            try:
                samples = await self._send(indices, exchange)
            except Exception as error:
                redact(error, self._transport.keys())
                fault = diagnose(error)
                if fault.status == 400:
                    self._transport.endpoint.recognise(fault.headers)
                if fault.status == 429 and fault.transient:
                    self.limits.pause(wait_after(fault))
                if self._terms.concede(offer, fault):
                    continue
                raise
            self._terms.accept(offer, len(samples))
            return samples

    def _offer(self, first: int, samples: int) -> Offer:
        offer = self._terms.offer(samples)
        # llama.cpp takes a negative seed to mean none.
        if isinstance(seed := self.body.get("seed"), int) and seed != -1 and not self._alone:
            offer.body["seed"] = seed_for(seed, first)
        return offer

    async def _send(self, indices: range, exchange: Exchange) -> list[Sample]:
        self.meter.requests += 1
        self._open[indices.start] = exchange  # It stays if we are cancelled, for `salvage`.
        try:
            await self._transport.send(exchange)
            self._transport.endpoint.recognise(exchange.response.headers)
            samples = self._read(indices, exchange)
        except Exception as error:
            self.meter.failed += 1
            del self._open[indices.start]
            if isinstance(error, BadReply):
                raise self._transport.error(error, exchange.response) from error.__cause__
            raise
        self.meter.answered += 1
        self._cold = False
        del self._open[indices.start]
        return samples

    def _read(self, indices: range, exchange: Exchange, unfinished: bool = False) -> list[Sample]:
        content = b"".join(exchange.chunks)
        raw = RawReply(
            self.wire, exchange.body, exchange.response, content, self._own_logprobs, unfinished
        )
        return self.received(indices, raw, *raw.read(self._bill))

    def _bill(self, usage: Body) -> None:
        read, written = self.wire.tokens(usage)
        self.meter.input_tokens += read
        self.meter.output_tokens += written
        self.usage = add_usage(self.usage, usage or None)


def _advice(fault: Fault, url: str) -> str | None:
    if fault.unreachable:
        return f"Nothing answers at {url}. Start the server, or correct the address."
    if fault.too_long:
        return "The prompt is too long for this model. Shorten it, or use a larger context."
    if fault.status == 401:
        return f"The server at {url} refused the API key. Check the key and the address."
    return None
