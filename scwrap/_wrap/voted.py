"""A call that is voted on, from the SDK's request to an HTTP response that holds the winner."""

import asyncio
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from scwrap._answers.reader import Reader
from scwrap._backends.formats.base import Choice, Json, add_usage
from scwrap._backends.formats.messages import EVENTS
from scwrap._backends.formats.sse import encode_event
from scwrap._backends.incoming import ServerReply
from scwrap._backends.plan import Plan
from scwrap._backends.requests import Requests
from scwrap._backends.server import ServerSource
from scwrap._result import Result
from scwrap._sample import Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import hold_vote
from scwrap._sampling.source import describe
from scwrap._wrap import internals
from scwrap._wrap.request import Request
from scwrap._wrap.results import attach
from scwrap._wrap.transport import SdkTransport

# These describe the winner's bytes as they came, not the body that we make from them.
_STALE_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


async def vote_on(request: Request) -> Any:
    """Return an HTTP response that holds the winner, as if the server had sent just that."""
    start = time.monotonic()
    options, wire, body = request.settings.options, request.wire, request.body
    transport = SdkTransport(request.client, request.path, request.http, request.returns["cast_to"])
    source = ServerSource(Plan(wire, transport, body, options), keeps_replies=True)
    prompt, requests = wire.prompt(body), source.requests
    reader = Reader(prompt, options.get("answer"), options.get("fields"), wire.definitions(body))
    inbox = Inbox(reader, options, partial(_checked, request, requests) if request.parse else None)
    wanted = source.plan.callers_n
    judge = request.settings.judge
    vote = await hold_vote(source, inbox, prompt=prompt, judge=judge, at_least=wanted)

    if vote.is_empty and (poor := requests.poor_reply) and poor.incoming.original:
        result, model, content = vote.result, poor.response, b"".join(poor.incoming.original)
        is_stream = poor.incoming.is_stream
    else:
        result = vote.result_or_raise()
        picked = _picked(result, requests, wanted)
        first = picked[0][0]
        model, is_stream = first.response, bool(body.get("stream")) and first.is_stream
        make = partial(_content, request, picked, _usage(request, source, result), is_stream)
        is_long = first.original and first.original.is_long
        content = await asyncio.to_thread(make) if is_long else make()
    headers = model.headers.copy()
    for name in _STALE_HEADERS:
        headers.pop(name, None)
    if not is_stream:
        headers["content-type"] = "application/json"
    response = type(model)(200, headers=headers, content=content, request=model.request)
    response.elapsed = timedelta(seconds=time.monotonic() - start)
    return attach(response, result)


def _picked(result: Result[Any], requests: Requests, wanted: int) -> list[tuple[ServerReply, int]]:
    """The winner, then for a caller's own `n` the other samples, those that voted first."""
    winner = result.samples[result.winner]
    ranked = sorted(result.samples, key=lambda s: (s is not winner, s.reason is not None))
    return [requests.replies[s.index] for s in ranked if s.index in requests.replies][:wanted]


def _usage(request: Request, source: ServerSource, result: Result[Any]) -> Json | None:
    wire, winner = request.wire, result.samples[result.winner]
    if request.settings.options.get("usage") == "winner":
        reply, position = source.requests.replies[winner.index]
        return wire.usage_of(Choice(reply.data, position), winner)
    # The judge's part. It may have come in another provider's format.
    read = result.usage.input_tokens - source.bill.usage.input_tokens
    written = result.usage.output_tokens - source.bill.usage.output_tokens
    usage: Json | None = source.requests.usage
    return add_usage(usage, wire.usage_for(read, written)) if read or written else usage


def _content(
    request: Request, picked: list[tuple[ServerReply, int]], usage: Json | None, is_stream: bool
) -> bytes:
    wire = request.wire
    if is_stream:
        streams = [(Choice(reply.data, position), reply.events()) for reply, position in picked]
        events: Iterable[Json] = wire.replay(streams, usage, request.body)
        return b"".join(map(encode_event, events)) + wire.stream_end
    wholes = {reply: _whole(reply) for reply in dict(picked)}
    choices = [Choice(wholes[reply], position) for reply, position in picked]
    return json.dumps(wire.response(choices, usage)).encode()


def _whole(reply: ServerReply) -> Json:
    """Where we streamed Claude, its own SDK builds the message, as it knows every kind of block."""
    data = reply.whole()
    if EVENTS not in data:
        return data
    with suppress(Exception):  # It is stricter than a vote needs to be, and ours will then do.
        return data | internals.claude_message(data[EVENTS], reply.response.request.headers)
    return data


def _checked(request: Request, requests: Requests, index: int, sample: Sample) -> Sample:
    """Bar a sample that the caller's `parse` would reject."""
    if sample.error:
        return sample
    reply, position = requests.replies[index]
    data = request.wire.response([Choice(reply.data, position)], None)
    try:
        cast_to = request.returns["cast_to"]
        request.parsed(internals.as_model(request.client, data, cast_to, reply.response))
    except Exception as error:
        problem = "truncated" if sample.truncated else f"invalid: {describe(error)}"
        return replace(sample, error=problem)
    return sample
