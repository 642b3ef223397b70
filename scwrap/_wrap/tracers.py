"""Tracers, such as OpenInference's and Anthropic's own, see only what an SDK's streams read."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

from scwrap._backends.formats.base import Json

# For each path, the types of its reply and of its stream's events, from an SDK's `types`.
_TYPES: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    "/chat/completions": lambda t: (t.chat.ChatCompletion, t.chat.ChatCompletionChunk),
    "/completions": lambda t: (t.Completion, t.Completion),
    "/responses": lambda t: (t.responses.Response, t.responses.ResponseStreamEvent),
    "/v1/messages": lambda t: (t.Message, t.RawMessageStreamEvent),
    "/v1/messages?beta=true": lambda t: (t.beta.BetaMessage, t.beta.BetaRawMessageStreamEvent),
}


def traced_types(sdk: Any, client: Any, path: str, *, is_async: bool) -> Json | None:
    """If the client is traced, the types that its own method would have passed to `post`."""
    is_traced = hasattr(type(client).request, "__wrapped__")
    if sdk.__name__ == "anthropic" and (trace := sys.modules.get("opentelemetry.trace")):
        is_traced |= not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    if not is_traced or path not in _TYPES:
        return None
    reply, event = _TYPES[path](sdk.types)
    return {"cast_to": reply, "stream_cls": (sdk.AsyncStream if is_async else sdk.Stream)[event]}


async def through_async_stream(raw: Any) -> AsyncIterator[bytes]:
    """A raw response's bytes, as the SDK's own stream reads them."""
    response, seen = raw.http_response, list[bytes]()
    chunks = response.aiter_bytes()

    async def tapped() -> AsyncIterator[bytes]:
        async for chunk in chunks:
            seen.append(chunk)
            yield chunk

    response.aiter_bytes = tapped
    with suppress(Exception):  # What is missing from the bytes shows what went wrong.
        async for _ in await raw.parse():
            while seen:
                yield seen.pop(0)
    yield b"".join(seen)


def through_stream(raw: Any) -> Iterator[bytes]:
    response, seen = raw.http_response, list[bytes]()
    chunks = response.iter_bytes()

    def tapped() -> Iterator[bytes]:
        for chunk in chunks:
            seen.append(chunk)
            yield chunk

    response.iter_bytes = tapped
    with suppress(Exception):
        for _ in raw.parse():
            while seen:
                yield seen.pop(0)
    yield b"".join(seen)
