"""Requests through an OpenAI or Anthropic client, async or not. The two SDKs share their plumbing.

Replies are taken raw: building the SDK's objects for every sample would cost more than the vote.
"""

import asyncio
import inspect
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from scwrap._backends.endpoint import endpoint_of
from scwrap._backends.threads import in_thread
from scwrap._backends.transport import Exchange, Transport
from scwrap._backends.wire import BadReply, Json

RAW_HEADER = "X-Stainless-Raw-Response"
CAST_HEADER = "____stainless_override_cast_to"


def sdk_of(client: object) -> Any:
    """The `openai` or `anthropic` module that a client comes from, or None."""
    for base in type(client).__mro__:
        package = base.__module__.partition(".")[0]
        if package in ("openai", "anthropic") and base.__name__.endswith("APIClient"):
            return sys.modules[package]
    return None


def is_async(client: Any) -> bool:
    return inspect.iscoroutinefunction(client.close)


def speaking_sse(client: Any) -> Any:
    """Bedrock streams in Amazon's framing, which its client translates once it has middleware."""
    if type(client._make_sse_decoder()).__name__ == "SSEDecoder":
        return client

    async def forward(request: Any, send: Any) -> Any:
        return await send(request)

    return client.with_middleware(
        forward if is_async(client) else lambda request, send: send(request)
    )


def plain_body(client: Any, body: Mapping[str, Any]) -> Json:
    """The body as it would be sent: omitted arguments gone, and generators read, once."""
    sdk = sdk_of(client)
    if sdk.__name__ == "anthropic":  # OpenAI's methods have done most of this already.
        body = sdk._base_client.prepare_request_data(body, location="body")
    return {k: v for k, v in body.items() if not isinstance(v, sdk.Omit | sdk.NotGiven)}


class SdkTransport(Transport):
    """`options` are the SDK's own for one call: headers, query parameters, a timeout."""

    def __init__(
        self, client: Any, path: str, options: Mapping[str, Any], cast_to: Any = object
    ) -> None:
        self._client, self._sdk = client, sdk_of(client)
        self._path, self._cast_to = path, cast_to
        base = client.base_url
        self.url = f"{base.scheme}://{base.netloc.decode()}{base.path}"
        # Copies made by `with_options` share the connection pool, and so the endpoint.
        self.endpoint = endpoint_of(client._client, self.url)
        self.max_retries = options.get("max_retries", client.max_retries)
        timeout = options.get("timeout", client.timeout)
        self.timeout = getattr(timeout, "read", timeout)
        headers = {**options.get("headers", {}), RAW_HEADER: "raw"}
        headers.pop(CAST_HEADER, None)
        # The SDK's retries would multiply ours and slip past the rate limit.
        self._options = {**options, "headers": headers, "max_retries": 0}

    def keys(self) -> Sequence[object]:
        names = ("api_key", "auth_token", "_azure_ad_token")
        return [getattr(self._client, name, None) for name in names]

    def error(self, bad: BadReply, response: Any) -> Exception:
        made: Exception = self._client._make_status_error(
            str(bad), body=bad.body, response=response
        )
        return made

    async def send(self, exchange: Exchange) -> None:
        if not is_async(self._client):
            return await self._send_blocking(exchange)
        try:
            response = exchange.response = (await self._post(exchange)).http_response
            if not exchange.body.get("stream"):
                return exchange.receive(response.content)
            try:
                with self._as_sdk_errors(response):
                    async with asyncio.timeout(self.timeout if exchange.timed_whole else None):
                        async for chunk in response.aiter_bytes():
                            exchange.receive(chunk)
            finally:
                await response.aclose()
        finally:
            exchange.ended()

    async def _send_blocking(self, exchange: Exchange) -> None:
        abandoned = threading.Event()
        exchange.began = partial(asyncio.get_running_loop().call_soon_threadsafe, exchange.began)
        limit = self.timeout if exchange.timed_whole else None

        def work() -> None:
            start = time.monotonic()
            response = exchange.response = self._post(exchange).http_response
            if not exchange.body.get("stream"):
                exchange.chunks.append(response.content)
                return
            with closing(response), self._as_sdk_errors(response):
                for chunk in response.iter_bytes():
                    if abandoned.is_set():
                        return
                    if limit is not None and time.monotonic() - start > limit:
                        raise TimeoutError
                    exchange.receive(chunk)

        try:
            await in_thread(work, exchange.ended)
        finally:
            abandoned.set()

    def _post(self, exchange: Exchange) -> Any:
        return self._client.post(
            self._path,
            cast_to=self._cast_to,
            body=exchange.body,
            options=self._options,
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
