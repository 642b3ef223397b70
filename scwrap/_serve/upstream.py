"""The one server that the proxy talks to."""

import asyncio
import hashlib
import json
import re
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import httpx2

from scwrap._backends.endpoint import Endpoint
from scwrap._backends.faults import BackendError
from scwrap._backends.formats.base import BadReply, Json
from scwrap._backends.retries import Retries
from scwrap._backends.transport import Exchange, Transport

TIMEOUT, CONNECT_TIMEOUT = 600.0, 5.0
# Callers whose lessons are remembered.
MOST_CALLERS = 1_000
_CREDENTIAL = re.compile(r"auth|key|token|organization|project")


class UpstreamError(BackendError):
    """Holds the upstream's own response, for the caller to get as it came."""

    def __init__(self, response: httpx2.Response) -> None:
        try:
            body = response.json()
        except ValueError:
            body = response.text
        status = response.status_code
        super().__init__(
            f"Status {status}", status_code=status, body=body, headers=response.headers
        )
        self.content = response.content


class Upstream:
    """`api_key` is only for a server that scwrap started itself. Any other gets the caller's."""

    def __init__(self, url: str, api_key: str | None = None) -> None:
        try:
            self.url = httpx2.URL(url.rstrip("/"))
        except httpx2.InvalidURL:
            self.url = httpx2.URL()
        if self.url.scheme not in ("http", "https") or not self.url.host or self.url.userinfo:
            raise ValueError(
                "Give the upstream's base URL with no password in it, as in "
                "--upstream https://api.openai.com/v1."
            )
        self.api_key = api_key
        # Not a client, which would keep one caller's cookies for the next and follow redirects.
        idle = 0 if api_key else 512  # llama-server sometimes hangs up after a stream.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=idle)
        self._connections = httpx2.AsyncHTTPTransport(limits=limits)
        self._endpoints: OrderedDict[bytes, Endpoint] = OrderedDict()

    def target(self, path: bytes, query: bytes, *, is_anthropics: bool) -> httpx2.URL:
        """The upstream's URL is a base URL, so it stands for the `/v1` of OpenAI's clients."""
        base, _, own_query = self.url.raw_path.partition(b"?")
        base = base.rstrip(b"/")
        if path.startswith(b"/v1/") and (base.endswith(b"/v1") or (base and not is_anthropics)):
            path = path.removeprefix(b"/v1")
        query = b"&".join(filter(None, (own_query, query)))
        return self.url.copy_with(raw_path=base + path + (b"?" + query if query else b""))

    async def send(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], content: bytes
    ) -> httpx2.Response:
        """The response's body is left unread."""
        if self.api_key:
            headers = {
                **headers,
                "authorization": f"Bearer {self.api_key}",
                "x-api-key": self.api_key,
            }
        timeout = httpx2.Timeout(TIMEOUT, connect=CONNECT_TIMEOUT).as_dict()
        encoded = [(name.encode("latin-1"), x.encode("latin-1")) for name, x in headers.items()]
        request = httpx2.Request(
            method, url, headers=encoded, content=content, extensions={"timeout": timeout}
        )
        response = await self._connections.handle_async_request(request)
        response.request = request
        return response

    def endpoint_for(self, headers: Mapping[str, str], query: bytes) -> Endpoint:
        """Each caller has its own, so that its lessons and its waits are no other's."""
        own = sorted(
            (name, value)
            for name, value in headers.items()
            if _CREDENTIAL.search(name) and "idempotency" not in name and not self.api_key
        )
        caller = hashlib.sha256(repr((own, query)).encode()).digest()
        endpoint = self._endpoints.pop(caller, None) or Endpoint(str(self.url))
        self._endpoints[caller] = endpoint
        if len(self._endpoints) > MOST_CALLERS:
            self._endpoints.popitem(last=False)
        return endpoint

    async def close(self) -> None:
        await self._connections.aclose()


class UpstreamTransport(Transport):
    """One caller's requests for one vote."""

    # A longer wait is for the caller to make, who has its own timeout and retries.
    retries = Retries(longest_wait=5)
    timeout = TIMEOUT

    def __init__(self, upstream: Upstream, target: httpx2.URL, headers: Mapping[str, str]) -> None:
        self._upstream, self._target = upstream, target
        self._headers = {**headers, "content-type": "application/json", "accept-encoding": "gzip"}
        self.url = str(upstream.url.copy_with(query=None))
        self.endpoint = upstream.endpoint_for(headers, target.query)

    def headers(self) -> Mapping[str, object]:
        return self._headers

    def keys(self) -> Sequence[object]:
        return [self._upstream.api_key]

    def error(self, bad: BadReply, response: Any) -> Exception:
        return BackendError(str(bad), status_code=200, body=bad.body, headers=response.headers)

    async def fetch(self, path: str, body: Json | None) -> Any:
        root = self._upstream.url.path.rstrip("/").removesuffix("/v1")
        url = self._upstream.url.copy_with(path=root + path)
        method, content = ("POST", json.dumps(body).encode()) if body else ("GET", b"")
        async with asyncio.timeout(2 * CONNECT_TIMEOUT):
            response = await self._upstream.send(method, url, self._headers, content)
            await response.aread()
        return response.json() if response.is_success else None

    async def send(self, exchange: Exchange) -> None:
        headers, content = (
            self._headers | dict(exchange.headers),
            json.dumps(exchange.body).encode(),
        )
        try:
            response = await self._upstream.send("POST", self._target, headers, content)
            try:
                if not response.is_success:
                    await response.aread()
                    raise UpstreamError(response)
                exchange.response = response
                await exchange.receive(response.aiter_bytes())
            finally:
                await response.aclose()
        finally:
            exchange.ended()
