"""Requests through an SDK's client.

Replies are taken raw: building the SDK's objects for every sample would cost more than the vote.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from scwrap._backends.endpoint import endpoint_of
from scwrap._backends.formats.base import BadReply, Json
from scwrap._backends.incoming import PIECE
from scwrap._backends.retries import Retries
from scwrap._backends.threads import in_thread
from scwrap._backends.transport import Exchange, Transport
from scwrap._wrap import internals
from scwrap._wrap.tracers import through_async_stream, through_stream, traced_types

# The longest `Retry-After` that is obeyed. OpenAI's is its SDK's own. Anthropic's SDK has none.
_LONGEST_WAIT = {"openai": 120.0, "anthropic": 3600.0}
_FETCH_TIMEOUT = 10.0


def is_async(client: Any) -> bool:
    return inspect.iscoroutinefunction(client.close)


def speaking_sse(client: Any) -> Any:
    """Bedrock streams in Amazon's framing, which its client translates once it has middleware."""
    if internals.streams_sse(client):
        return client

    async def forward(request: Any, send: Any) -> Any:
        return await send(request)

    return client.with_middleware(
        forward if is_async(client) else lambda request, send: send(request)
    )


def url_of(client: Any) -> str:
    base = client.base_url
    return f"{base.scheme}://{base.netloc.decode()}{base.path}"


class SdkTransport(Transport):
    """`http` is the SDK's options for one call: headers, query parameters, a timeout."""

    def __init__(
        self, client: Any, path: str, http: Mapping[str, Any], cast_to: Any = object
    ) -> None:
        self._client, self._sdk = client, internals.sdk_of(client)
        self._path, self._is_async = path, is_async(client)
        traced = traced_types(self._sdk, client, path, is_async=self._is_async)
        self._types, self._is_traced = traced or {"cast_to": cast_to}, bool(traced)
        self.url = url_of(client)
        self.endpoint = endpoint_of(internals.connection_pool(client), self.url)
        most = http.get("max_retries", client.max_retries)
        self.retries = Retries(most, _LONGEST_WAIT[self._sdk.__name__])
        timeout = http.get("timeout", client.timeout)
        self.timeout = getattr(timeout, "read", timeout)
        ours = (internals.RAW_HEADER, internals.CAST_HEADER)
        self._headers = {k: v for k, v in http.get("headers", {}).items() if k not in ours}
        # The SDK's retries would multiply ours and slip past the rate limit.
        self._http = {**http, "max_retries": 0}

    def keys(self) -> Sequence[object]:
        return internals.keys_of(self._client)

    def headers(self) -> Mapping[str, object]:
        return {**internals.own_headers(self._client), **self._headers}

    def error(self, bad: BadReply, response: Any) -> Exception:
        body = bad.body or {"error": {"message": str(bad)}}  # Anthropic's message is made from it.
        return internals.status_error(self._client, str(bad), body, response)

    async def fetch(self, path: str, body: Json | None) -> Any:
        url = self.url.rstrip("/").removesuffix("/v1") + path
        options = {"headers": self._headers, "max_retries": 0, "timeout": _FETCH_TIMEOUT}
        method = partial(self._client.post, body=body) if body else self._client.get
        call = partial(method, url, cast_to=object, options=options)
        try:
            return await (call() if self._is_async else in_thread(call))
        except self._sdk.APIError:
            return None

    async def send(self, exchange: Exchange) -> None:
        if not self._is_async:
            return await self._send_blocking(exchange)
        try:
            raw = await self._post(exchange)
            response = exchange.response = raw.http_response
            is_traced = self._is_traced and exchange.incoming.is_stream
            if response.is_closed and len(response.content) <= PIECE and not is_traced:
                return exchange.incoming.feed(response.content)
            try:
                with self._as_sdk_errors(response):
                    async with asyncio.timeout(self.timeout if exchange.is_our_stream else None):
                        await exchange.receive(
                            through_async_stream(raw) if is_traced else response.aiter_bytes()
                        )
            finally:
                await response.aclose()
        finally:
            exchange.ended()

    async def _send_blocking(self, exchange: Exchange) -> None:
        abandoned, incoming = threading.Event(), exchange.incoming
        if incoming.on_work:
            loop = asyncio.get_running_loop()
            incoming.on_work = partial(loop.call_soon_threadsafe, incoming.on_work)
        limit = self.timeout if exchange.is_our_stream else None

        def work() -> None:
            start = time.monotonic()
            raw = self._post(exchange)
            response = exchange.response = raw.http_response
            is_traced = self._is_traced and incoming.is_stream
            with closing(response), self._as_sdk_errors(response):
                for chunk in through_stream(raw) if is_traced else response.iter_bytes():
                    if abandoned.is_set():
                        return
                    if limit is not None and time.monotonic() - start > limit:
                        raise TimeoutError
                    for place in range(0, len(chunk), PIECE):
                        incoming.feed(chunk[place : place + PIECE])

        try:
            await in_thread(work, exchange.ended)
        finally:
            abandoned.set()

    def _post(self, exchange: Exchange) -> Any:
        raw = {internals.RAW_HEADER: "stream" if exchange.has_our_logprobs else "raw"}
        return self._client.post(
            self._path,
            **self._types,
            body=exchange.body,
            options=self._http | {"headers": {**self._headers, **exchange.headers, **raw}},
            stream=bool(exchange.body.get("stream")),
        )

    @contextmanager
    def _as_sdk_errors(self, response: Any) -> Iterator[None]:
        """The SDK translates errors only in the bodies that it reads itself."""
        try:
            yield
        except Exception as error:
            if "Timeout" in type(error).__name__:
                raise self._sdk.APITimeoutError(request=response.request) from error
            raise self._sdk.APIConnectionError(request=response.request) from error
