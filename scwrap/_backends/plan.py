"""How one vote's requests go out: what is added, how many samples each has, and which go first."""

from collections.abc import Mapping
from contextlib import suppress

from scwrap._backends.additions import (
    Addition,
    logprob_params,
    stream_additions,
    temperature_addition,
)
from scwrap._backends.caching import Caching
from scwrap._backends.formats.base import Body, Format
from scwrap._backends.negotiation import Negotiation
from scwrap._backends.providers.lookup import by_model
from scwrap._backends.transport import Transport
from scwrap._backends.variety import MANY_REPEATS, TEMPERATURE, temperature_for
from scwrap._options import FIRST_WAVE, LENGTH_POWERS, Adaptive, ModelOptions

# Requests for one sample each that may go before a first response shows what the server is.
UNTIL_KNOWN = 8

_LENGTH_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_PROMPT = ("messages", "prompt", "tools", "functions")


class Plan:
    """`sets_temperature` says that a missing temperature is ours to choose, not the server's."""

    def __init__(
        self,
        wire: Format,
        transport: Transport,
        body: Body,
        options: ModelOptions,
        additions: Mapping[str, Addition] = {},
        *,
        sets_temperature: bool = False,
        own_turns: int | None = None,
    ) -> None:
        if options.get("weighting") == "logprob" and not wire.is_tunable:
            raise ValueError('Anthropic gives no logprobs. Use weighting="auto" or "majority".')
        self.wire, self.transport, self.body, self.options = wire, transport, body, options
        self.notes: list[str] = []
        endpoint, rule = transport.endpoint, options.get("n")
        self.profile = profile = by_model(
            endpoint.profile, body.get("model"), is_claudes_format=not wire.is_tunable
        )
        # What a model takes depends on how much it reasons, and on whether it has tools.
        setting = body.get("model"), body.get("reasoning_effort"), body.get("reasoning")
        self.lessons = endpoint.lessons_for((wire.path, str(setting), bool(body.get("tools"))))
        self.callers_n = max(body["n"], 1) if isinstance(body.get("n"), int) else 1
        self.is_alone = rule == 1 and self.callers_n == 1

        # An eager vote acts on each sample as it ends, and one request's samples end together.
        is_eager = isinstance(rule, Adaptive) and rule.eager
        goes_singly = is_eager and not profile.has_slots and self.callers_n == 1
        self._takes_n = wire.allows_n(body) and not goes_singly
        self._prompt_bytes = 0
        self._is_n_safe = profile.safe_prompt_bytes is None or not self._takes_n or self.is_alone
        if not self._is_n_safe:
            prompt = "".join(str(body[name]) for name in _PROMPT if body.get(name))
            self._prompt_bytes = len(prompt.encode(errors="replace"))
            self._is_n_safe = self._prompt_bytes <= (profile.safe_prompt_bytes or 0)
        self.max_tokens = next(
            (body[x] for x in _LENGTH_CAPS if isinstance(body.get(x), int)), None
        )
        self.caching = Caching(
            body,
            profile,
            endpoint.prompt_cache,
            self.lessons,
            is_alone=self.is_alone,
            own_turns=own_turns,
        )

        additions = {**additions, **self._temperature(sets_temperature), **self.caching.addition()}
        params = (
            {}
            if options.get("weighting") in ("majority", *LENGTH_POWERS)
            else logprob_params(wire, profile, body)
        )
        self.adds_logprobs = bool(params)
        self.has_callers_logprobs = wire.is_tunable and not wire.logprob_params(body)
        if options.get("weighting") == "logprob":  # A refusal must come before any bill.
            body = {**body, **params}
        elif params:
            additions["logprobs"] = Addition(params)
        additions |= stream_additions(wire, profile, body)
        self.terms = Negotiation(body, additions, self.lessons)

    def wants_stream(self, indices: range, *, is_writing_cache: bool) -> bool:
        """Streams cost CPU. They pay where we need to see a response begin, and where a request
        may be cancelled, which only closing a stream does for certain.
        """
        rule = self.options.get("n", Adaptive())
        if rule == 1:
            return is_writing_cache
        may_cancel = isinstance(rule, Adaptive) and (rule.eager or indices.start >= FIRST_WAVE)
        may_cancel &= self.samples_per_request() == 1
        has_timeout = self.options.get("timeout") is not None
        return is_writing_cache or may_cancel or has_timeout or self.profile.needs_stream

    def has_followers(self) -> bool:
        """Whether the first samples take more than one request."""
        rule = self.options.get("n", Adaptive())
        return self.samples_per_request() < (rule if isinstance(rule, int) else FIRST_WAVE)

    @property
    def may_be_greedy(self) -> bool:
        """Whether a missing temperature could be the cause of repeats, and we could send one."""
        is_possible = self.wire.is_tunable and self.profile.default_decoding != "random"
        return is_possible and not self.is_alone and "temperature" not in self.lessons.refused

    @property
    def ahead(self) -> int | None:
        """How many requests go before any response has begun, if the others must wait for that."""
        if self._is_n_safe:
            return None
        return UNTIL_KNOWN if self.profile.is_guess and not self.caching.is_used else 1

    def samples_per_request(self) -> int:
        endpoint = self.transport.endpoint
        is_streamed = self.body.get("stream") or self.terms.adds("stream")
        hides_usage = endpoint.profile.needs_stream and not endpoint.profile.is_guess
        if not (self._takes_n and self._is_n_safe) or (hides_usage and not is_streamed):
            return 1
        return min(self.terms.largest_n(), endpoint.limits.slots or self.profile.most_samples)

    async def measure(self) -> None:
        """Where the server can say, learn whether the prompt fits, so that it is read once."""
        endpoint, fetch = self.transport.endpoint, self.transport.fetch
        with suppress(Exception):  # The first request will meet any error, and report it.
            await endpoint.learn_capacity(fetch)
            room = endpoint.capacity and endpoint.capacity.prompt_tokens
            if room and not self._is_n_safe and self.profile.count_tokens:
                size: int | None = self._prompt_bytes  # No token is shorter than a byte.
                if self._prompt_bytes > room:
                    size = await self.profile.count_tokens(fetch, self.body)
                self._is_n_safe = size is not None and size <= room

    def has_begun(self) -> None:
        """A response shows that the prompt fits, and that the cache holds it."""
        self._is_n_safe = True
        self.caching.has_begun()

    def add_temperature(self) -> None:
        self.terms.additions["temperature"] = temperature_addition(self.body, TEMPERATURE)

    def _temperature(self, is_ours: bool) -> dict[str, Addition]:
        given = self.body.get("temperature")
        is_greedy = self.profile.default_decoding == "greedy" or (
            self.lessons.repeats >= MANY_REPEATS and not self.lessons.has_varied
        )
        may_be_greedy = self.wire.is_tunable and (is_ours or (is_greedy and not self.is_alone))
        temperature = temperature_for(given, self.options, may_be_greedy=may_be_greedy)
        if temperature is None:
            return {}
        if given is None and not self.wire.is_tunable:
            self.notes.append("Anthropic takes no temperature, so none was sent.")
            return {}
        return {"temperature": temperature_addition(self.body, temperature)}
