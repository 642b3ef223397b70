"""From a finished vote to the body of a response that holds its winner."""

import asyncio
import json
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from scwrap._backends.formats.base import Choice, Json, add_usage
from scwrap._backends.formats.messages import EVENTS
from scwrap._backends.formats.sse import encode_event
from scwrap._backends.incoming import ServerReply
from scwrap._backends.server import ServerSource
from scwrap._result import Result
from scwrap._sampling.loop import Vote
from scwrap._wrap import internals

# These describe the winner's bytes as they came, not the body that we make from them.
_STALE_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


class Winner(NamedTuple):
    """As if the server had sent just this."""

    result: Result[Any]
    response: Any  # The HTTP response that the winner came in.
    content: bytes
    is_stream: bool

    def headers(self) -> Any:
        headers = self.response.headers.copy()
        for name in _STALE_HEADERS:
            headers.pop(name, None)
        if not self.is_stream:
            headers["content-type"] = "application/json"
        return headers


async def winner_of(vote: Vote, source: ServerSource) -> Winner:
    """Raises the vote's error, unless a bare client would have had a reply to return."""
    if vote.is_empty and (poor := source.requests.poor_reply) and poor.incoming.original:
        content = b"".join(poor.incoming.original)
        return Winner(vote.result, poor.response, content, poor.incoming.is_stream)
    result = vote.result_or_raise()
    picked = _picked(result, source)
    first = picked[0][0]
    is_stream = bool(source.plan.body.get("stream")) and first.is_stream
    make = partial(_content, source, picked, _usage(result, source), is_stream=is_stream)
    is_long = first.original and first.original.is_long
    content = await asyncio.to_thread(make) if is_long else make()
    return Winner(result, first.response, content, is_stream)


def _picked(result: Result[Any], source: ServerSource) -> list[tuple[ServerReply, int]]:
    """The winner, then for a caller's own `n` the other samples, those that voted first."""
    winner, replies = result.samples[result.winner], source.requests.replies
    ranked = sorted(result.samples, key=lambda s: (s is not winner, s.reason is not None))
    return [replies[s.index] for s in ranked if s.index in replies][: source.plan.callers_n]


def _usage(result: Result[Any], source: ServerSource) -> Json | None:
    wire, winner = source.plan.wire, result.samples[result.winner]
    if source.plan.options.get("usage") == "winner":
        reply, position = source.requests.replies[winner.index]
        return wire.usage_of(Choice(reply.data, position), winner)
    # The judge's part. It may have come in another provider's format.
    read = result.usage.input_tokens - source.bill.usage.input_tokens
    written = result.usage.output_tokens - source.bill.usage.output_tokens
    usage: Json | None = source.requests.usage
    return add_usage(usage, wire.usage_for(read, written)) if read or written else usage


def _content(
    source: ServerSource,
    picked: list[tuple[ServerReply, int]],
    usage: Json | None,
    *,
    is_stream: bool,
) -> bytes:
    wire = source.plan.wire
    if is_stream:
        streams = [(Choice(reply.data, position), reply.events()) for reply, position in picked]
        events = wire.replay(streams, usage, source.plan.body)
        return b"".join(map(encode_event, events)) + wire.stream_end
    wholes = {reply: _whole(reply) for reply in dict(picked)}
    choices = [Choice(wholes[reply], position) for reply, position in picked]
    return json.dumps(wire.response(choices, usage)).encode()


def _whole(reply: ServerReply) -> Json:
    """Where we streamed Claude, its own SDK builds the message, as it knows every kind of block."""
    data = reply.whole()
    if EVENTS in data:
        with suppress(Exception):  # It is not loaded, or is stricter than need be. Ours will do.
            return data | internals.claude_message(data[EVENTS], reply.response.request.headers)
    return data
