"""A call that is voted on, from the SDK's request to the SDK's response."""

import json
import time
from dataclasses import replace
from datetime import timedelta
from typing import Any

from scwrap._answers.reader import Reader
from scwrap._backends.additions import TEMPERATURE
from scwrap._backends.negotiation import Addition
from scwrap._backends.replies import RawReply
from scwrap._backends.requests import RequestSource
from scwrap._backends.sdk import RAW_HEADER, SdkTransport, sdk_of
from scwrap._backends.wire import Choice, Reply
from scwrap._models import judge_of
from scwrap._sample import Sample
from scwrap._sampling import Source, describe, run
from scwrap._wrap.request import Request
from scwrap._wrap.results import attach, result_of

# These describe the winner's bytes as they came, not the body that we make from them.
_STALE_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


async def hold_vote(request: Request) -> Any:
    """Return an HTTP response that holds the winner, as if the server had sent just that."""
    start = time.monotonic()
    options, wire, body = request.options, request.wire, request.body
    prompt = wire.prompt(body)
    reader = Reader(prompt, options.get("answer"), options.get("fields"), wire.definitions(body))
    source = _Source(request)
    wanted = max(body["n"], 1) if isinstance(body.get("n"), int) else 1
    judge = judge_of(options, same=source.follow_up)
    result = await run(source, reader, options, prompt=prompt, judge=judge, at_least=wanted)

    # The winner, then for a caller's own `n` the other samples, those that voted first.
    winner = result.samples[result.winner]
    ranked = sorted(result.samples, key=lambda s: (s is not winner, s.reason is not None))
    ballots = [sample for sample in ranked if sample.index in source.places][:wanted]
    choices = [source.choice(sample.index) for sample in ballots]
    whole_bill = options.get("usage", "total") == "total"
    usage = source.usage if whole_bill else wire.usage_of(choices[0], ballots[0])
    reply = choices[0].reply
    headers = reply.response.headers.copy()
    for name in _STALE_HEADERS:
        headers.pop(name, None)
    if body.get("stream") and reply.events is not None:
        content = wire.replay(choices, usage, body)
    else:
        content = json.dumps(wire.response(choices, usage)).encode()
        headers["content-type"] = "application/json"
    sent = reply.response.request
    response = type(reply.response)(200, headers=headers, content=content, request=sent)
    response.elapsed = timedelta(seconds=time.monotonic() - start)
    return attach(response, result)


def respond(request: Request, response: Any) -> Any:
    """Have the SDK make of `response` what the caller asked for, as it would of any other."""
    client, result = request.client, result_of(response)
    # This header is how the SDK remembers that the caller wants a raw response.
    response.request.headers.pop(RAW_HEADER, None)
    if raw := request.http.get("headers", {}).get(RAW_HEADER):
        response.request.headers[RAW_HEADER] = raw
    options = sdk_of(client)._models.FinalRequestOptions.construct(
        method="post",
        url=request.path,
        post_parser=lambda parsed: attach(request.parsed(parsed), result),
        **request.http,
    )
    cast_to = client._maybe_override_cast_to(request.returns["cast_to"], options)
    returns = request.returns | {"cast_to": cast_to}
    return client._process_response(options=options, response=response, **returns)


class _Source(RequestSource):
    """Keeps each sample's reply, and bars those that the caller's `parse` would reject."""

    def __init__(self, request: Request) -> None:
        self.places: dict[int, tuple[Reply | RawReply, int]] = {}
        self._request = request
        cast_to = request.returns["cast_to"]
        transport = SdkTransport(request.client, request.path, request.http, cast_to)
        additions, notes = _temperature(request)
        super().__init__(request.wire, transport, request.body, request.options, additions, notes)

    def received(
        self, indices: range, raw: RawReply, reply: Reply, samples: list[Sample]
    ) -> list[Sample]:
        if not self.body.get("stream"):
            reply.events = None  # If it was a stream it was ours, and nobody will replay it.
        # Events and logprobs are thousands of objects a sample, and only the winner's are needed.
        has_logprobs = not raw.own_logprobs and samples[0].mean_logprob is not None
        heavy = reply.events is not None or has_logprobs
        vetted = []
        for position, (index, sample) in enumerate(zip(indices, samples, strict=False)):
            self.places[index] = raw if heavy else reply, position
            vetted.append(self._vet(sample, Choice(reply, position)))
        return vetted

    async def follow_up(self, question: str) -> Source:
        """One more call to the same model."""
        body = self.wire.question(self.body, question)
        return RequestSource(
            self.wire, self._transport, body, {"n": 1, "weighting": "majority"}, {}
        )

    def choice(self, index: int) -> Choice:
        kept, position = self.places[index]
        return Choice(kept.read()[0] if isinstance(kept, RawReply) else kept, position)

    def _vet(self, sample: Sample, choice: Choice) -> Sample:
        request = self._request
        if request.parse is None or sample.error:
            return sample
        data = self.wire.response([choice], None)
        try:
            request.parse(
                request.client._process_response_data(
                    data=data, cast_to=request.returns["cast_to"], response=choice.reply.response
                )
            )
        except Exception as error:
            problem = "truncated" if sample.truncated else f"invalid: {describe(error)}"
            return replace(sample, error=problem)
        return sample


def _temperature(request: Request) -> tuple[dict[str, Addition], list[str]]:
    """Greedy samples would all be the same. A temperature above zero is the caller's to choose."""
    given, chosen = request.body.get("temperature"), request.options.get("temperature")
    if given == 0 and chosen is None and request.options.get("n") != 1:
        chosen = TEMPERATURE
    if given or chosen is None:
        return {}, []
    if given is None and not request.wire.tunable:
        return {}, ["Anthropic takes no temperature, so none was sent."]
    note = f"The temperature of 0 became {chosen:g}, so that the samples can differ."
    return {"temperature": Addition({"temperature": chosen}, note=note if given == 0 else None)}, []
