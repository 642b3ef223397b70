"""Samples from a server: what is sent again after a fault, and how."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from scwrap._backends.faults import BackendError, Fault, diagnose, redact
from scwrap._backends.limits import LimitedSource
from scwrap._backends.negotiation import Offer
from scwrap._backends.plan import Plan
from scwrap._backends.prices import price_at
from scwrap._backends.providers.lookup import by_response
from scwrap._backends.requests import Attempt, Requests
from scwrap._backends.retries import retrying, wait_after
from scwrap._backends.variety import Samples
from scwrap._result import Note
from scwrap._sampling.bill import RequestRecord
from scwrap._sampling.source import FAILURES_IN_A_ROW, Order

# A request that has lasted this many times as long as a refusal took has been accepted.
OUTLASTS_REFUSAL = 1.5


class ServerSource(LimitedSource):
    def __init__(self, plan: Plan, *, keeps_replies: bool = False) -> None:
        transport, model = plan.transport, plan.body.get("model")
        price = None if plan.profile.has_slots else price_at(transport.url, model)
        super().__init__(transport.endpoint.limits, plan.options, price)
        self.model, self.max_tokens = model, plan.max_tokens
        self.history = plan.lessons.history(plan.max_tokens)
        self.has_few_slots = plan.profile.has_slots
        self.plan, self.hung_after = plan, plan.transport.timeout
        self.requests = Requests(plan, self.bill, keeps_replies=keeps_replies)
        self._has_sent_callers_own = False
        self._only_timeouts = True
        self._answered_before = plan.transport.endpoint.answered

    async def prepare(self) -> None:
        await self.plan.measure()

    def samples_per_request(self) -> int:
        return self.plan.samples_per_request()

    def most_waiting(self) -> int:
        return self.plan.ahead or super().most_waiting()

    def prompt_tokens(self) -> int:
        return self.plan.caching.tokens

    def finished_part(self, order: Order) -> Samples:
        return self.requests.finished_part(order)

    def notes(self) -> Sequence[Note]:
        return [*super().notes(), *map(Note, (*self.plan.notes, *self.plan.terms.notes()))]

    async def draw(self, order: Order) -> Samples:
        caching = self.plan.caching
        writes = await caching.wait(has_followers=self.plan.has_followers())
        try:
            return await self._retry(order, writes)
        finally:
            caching.release(writes)

    async def _retry(self, order: Order, writes: list[Hashable]) -> Samples:
        def on_retry() -> None:
            self.failures_in_a_row += len(order.indices)

        attempt = partial(self._negotiate, order, writes)
        draws = retrying(attempt, self.plan.transport.retries, on_retry)
        while True:
            try:
                return await draws
            except Exception as error:
                fault = diagnose(error)
                if not self._deserves_last_try(order, fault):
                    self._stop_if_it_lasts(
                        error, fault, is_ahead=bool(writes) or self.plan.ahead == 1
                    )
                    raise
            draws = attempt(fault)

    async def _negotiate(
        self, order: Order, writes: list[Hashable], last_try_after: Fault | None
    ) -> Samples:
        """Send until the server takes the request, or has refused the caller's own.

        A last try, after a fault that may pass, is the caller's own request.
        """
        terms, loop, split_after = self.plan.terms, asyncio.get_running_loop(), 0.0
        while True:
            attempt, settle = await self._begin(order, writes, last_try_after)
            offer, split = attempt.offer, None
            if offer.samples < len(order.indices) and not last_try_after:
                # The samples that it has no room for follow as soon as it seems to be accepted.
                split = loop.call_later(split_after, order.keep, offer.samples)
            try:
                try:
                    return await self.requests.send(order, attempt)
                finally:
                    settle(attempt.record)
                    if split:
                        split.cancel()
            except Exception as error:
                fault = self._learn_from(error, attempt)
                is_refused = fault.is_refusal and not fault.is_too_long
                may_be_ours = is_refused or (fault.is_crash and terms.is_in_doubt(offer))
                if not may_be_ours or last_try_after or await self._works_for_others(offer):
                    raise
                if not terms.is_outdated(offer):
                    if (step := terms.step_back(offer, fault)) is None:
                        raise
                    split_after = (
                        0 if "n" in step.named else OUTLASTS_REFUSAL * attempt.record.seconds
                    )

    async def _begin(
        self, order: Order, writes: list[Hashable], last_try_after: Fault | None
    ) -> tuple[Attempt, Callable[[RequestRecord | None], None]]:
        plan, terms = self.plan, self.plan.terms
        wanted = min(len(order.indices), plan.samples_per_request())
        samples = min(wanted, plan.callers_n) if last_try_after else wanted
        settle, release = await self.set_aside(samples), None
        try:
            release = await self.turn(samples)
            if not plan.ahead:
                order.under_way()
            await asyncio.sleep(0)  # The whole burst is on its way before any of it can fail.
        except BaseException:
            settle(None)
            if release:
                release()
            raise
        wanted = min(wanted, plan.samples_per_request())
        if last_try_after:
            offer = terms.callers_own(last_try_after, wanted, min(wanted, plan.callers_n))
        else:
            offer = terms.offer(
                wanted, wants_stream=plan.wants_stream(order.indices, is_writing_cache=bool(writes))
            )
        self._has_sent_callers_own |= last_try_after is not None or not offer.added
        return self.requests.begin(order, offer, release, writes), settle

    def _learn_from(self, error: Exception, attempt: Attempt) -> Fault:
        transport, terms, fault = self.plan.transport, self.plan.terms, diagnose(error)
        redact(error, transport.keys())
        self._only_timeouts &= fault.is_timeout
        if fault.status == 400:
            transport.endpoint.profile = by_response(transport.endpoint.profile, fault.headers)
        if fault.status in (402, 429) and transport.retries.allow(fault):
            self.limits.pause(wait_after(fault))
        has_broken_off = attempt.exchange.response is not None and fault.is_transient
        if has_broken_off and not terms.is_in_doubt(attempt.offer):
            terms.withhold("stream")
        return fault

    async def _works_for_others(self, offer: Offer) -> bool:
        """Whether a request like it has been answered, which those in flight may yet show."""
        terms = self.plan.terms
        for other in list(self.requests.open.values()):
            if not (terms.has_worked(offer) or terms.is_outdated(offer)):
                await other.has_ended.wait()
        return terms.has_worked(offer)

    def _deserves_last_try(self, order: Order, fault: Fault) -> bool:
        """Whether the vote is about to fail, although one more request might not."""
        rule, transport = self.plan.options.get("n"), self.plan.transport
        wave = min(FAILURES_IN_A_ROW, rule) if isinstance(rule, int) else FAILURES_IN_A_ROW
        is_last = not self.requests.open and self.failures_in_a_row + len(order.indices) >= wave
        if not is_last or self.bill.answered:
            return False
        if not self._has_sent_callers_own and (fault.is_crash or fault.is_bad_generation):
            return True
        # One request for a whole wave has had fewer tries than separate requests would have.
        has_tries = self.bill.usage.requests < wave * (1 + transport.retries.most)
        is_server_up = transport.endpoint.answered > self._answered_before
        is_chance = transport.retries.allow(fault) and is_server_up and not self._only_timeouts
        return has_tries and is_chance

    def _stop_if_it_lasts(self, error: Exception, fault: Fault, *, is_ahead: bool) -> None:
        """Launch nothing more, if every further request of this vote would meet the fault too."""
        is_too_long_a_wait = fault.is_transient and not self.plan.transport.retries.allow(fault)
        has_had_every_try = fault.is_transient and is_ahead
        lasts = fault.is_about_account or fault.is_unreachable or is_too_long_a_wait
        lasts |= not self.bill.answered and (fault.is_refusal or has_had_every_try)
        if lasts and self.lasting_error is None:
            self.lasting_error = error
            advice = _advice(fault, self.plan.transport.url)
            if advice and not isinstance(error, BackendError):  # Ours have it already.
                error.add_note(advice)


def _advice(fault: Fault, url: str) -> str | None:
    if fault.is_unreachable:
        return f"Nothing answers at {url}. Start the server, or correct the address."
    if fault.is_too_long:
        return "The prompt is too long for this model. Shorten it, or use a larger context."
    if fault.status == 401:
        return f"The server at {url} refused the API key. Check the key and the address."
    return None
