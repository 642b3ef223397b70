"""A llama.cpp server, through `httpx`."""

import asyncio
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from scwrap._backends.base import ServerBackend, split_extras, with_temperature
from scwrap._backends.connections import Connections
from scwrap._backends.endpoint import endpoint_of
from scwrap._backends.faults import BackendError, redact
from scwrap._backends.limits import PerLoop
from scwrap._backends.openai_chat import Chat
from scwrap._backends.requests import RequestSource
from scwrap._backends.transport import Exchange, Transport
from scwrap._backends.wire import BadReply, Json
from scwrap._messages import Messages
from scwrap._options import ModelOptions
from scwrap._sampling import Source

# With no cap, a model that loses its way writes until its context is full.
MAX_TOKENS = 4096
# Room for what a chat template adds, such as a default system message.
TEMPLATE_TOKENS = 256
CONNECT_TIMEOUT = 5.0
READ_TIMEOUT = 600.0


class LlamaCppBackend(ServerBackend):
    """A running `llama-server`. `max_tokens` is the cap for calls that set none."""

    def __init__(
        self, url: str, *, api_key: str | None = None, max_tokens: int = MAX_TOKENS
    ) -> None:
        url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError('Give the address of llama-server, as in "llamacpp:localhost:8080".')
        self._server = _server(url, api_key and api_key.strip())
        self._max_tokens = max_tokens

    def __repr__(self) -> str:
        return f"LlamaCppBackend({self._server.url!r})"

    async def source(
        self, messages: Messages, params: Mapping[str, Any], options: ModelOptions
    ) -> Source:
        body, http = split_extras(params)
        if "max_completion_tokens" not in body:
            body.setdefault("max_tokens", self._max_tokens)
        # Always a stream: a dropped request that is not one keeps its slot busy.
        body |= {"messages": list(messages), "stream": True}
        body, additions = with_temperature(body, options)
        transport = _Transport(self._server, http)
        try:
            await transport.count_slots()
            await transport.measure(body)
        except BackendError as error:
            redact(error, transport.keys())
            raise
        return RequestSource(Chat(), transport, body, options, additions)


class _Server:
    def __init__(self, url: str, api_key: str | None) -> None:
        parts = urlsplit(url)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self.keys = (api_key, parts.password)
        self.endpoint = endpoint_of(self)
        self.endpoint.is_llamacpp = True
        self.context = Transport.context
        self.asked_for_slots = False
        self.asking = PerLoop(asyncio.Lock)

        def connect() -> Any:
            import httpx

            return httpx.AsyncClient(
                base_url=url,
                headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
                timeout=httpx.Timeout(READ_TIMEOUT, connect=CONNECT_TIMEOUT),
                # It sometimes hangs up after a stream, and a reused connection would then fail.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
                # A proxy cannot reach this machine's loopback, and should not see its prompts.
                trust_env=parts.hostname not in ("localhost", "127.0.0.1", "::1"),
            )

        self.connections = Connections(connect)


_server = lru_cache(maxsize=64)(_Server)


class _Transport(Transport):
    max_retries = 2
    timeout = READ_TIMEOUT

    def __init__(self, server: _Server, http: Json) -> None:
        self.url, self.endpoint = server.url, server.endpoint
        self._server, self._http = server, http

    def keys(self) -> Sequence[object]:
        return self._server.keys

    def error(self, bad: BadReply, response: Any) -> Exception:
        return BackendError(f"llama-server at {self.url}: {bad}", status_code=200, body=bad.body)

    async def count_slots(self) -> None:
        """Ask how many slots there are, which also finds a server that is down or loading."""
        server = self._server
        async with server.asking.get():
            if server.asked_for_slots:
                return
            client = await server.connections.client()
            with self._as_backend_errors():
                response = await client.get("/props", timeout=CONNECT_TIMEOUT, **self._http)
            if response.status_code in (401, 503):
                raise self._refusal(response)
            # Behind a proxy there may be no /props. The server then says when `n` is too large.
            with suppress(ValueError, LookupError, TypeError):
                props = response.json()
                self.endpoint.limits.slots = int(props["total_slots"])
                server.context = int(props["default_generation_settings"]["n_ctx"])
            server.asked_for_slots = True

    async def measure(self, body: Json) -> None:
        """Count a long prompt's tokens, so that one that fits is read once for all its samples."""
        import httpx

        self.context = self._server.context - TEMPLATE_TOKENS
        only_text = all(isinstance(m.get("content"), str) for m in body["messages"])
        if self.surely_fits(body) or not only_text:
            return
        client = await self._server.connections.client()
        with suppress(httpx.RequestError, ValueError, LookupError, TypeError):
            text = (await client.post("/apply-template", json=body, **self._http)).json()["prompt"]
            counted = await client.post("/tokenize", json={"content": text}, **self._http)
            if len(counted.json()["tokens"]) <= self.context:
                self.context = math.inf

    async def send(self, exchange: Exchange) -> None:
        try:
            client = await self._server.connections.client()
            request = client.stream("POST", "/v1" + Chat.path, json=exchange.body, **self._http)
            with self._as_backend_errors():
                async with request as response:
                    exchange.response = response
                    if not response.is_success:
                        await response.aread()
                        raise self._refusal(response)
                    async for chunk in response.aiter_bytes():
                        exchange.receive(chunk)
        finally:
            exchange.ended()

    @contextmanager
    def _as_backend_errors(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except httpx.RequestError as error:
            self._server.asked_for_slots = False  # It may come back with other settings.
            raise BackendError(
                f"Cannot reach llama-server at {self.url} ({str(error) or type(error).__name__}). "
                'Start it with `llama-server -m FILE.gguf`, or use model="local".'
            ) from error

    def _refusal(self, response: Any) -> BackendError:
        status = response.status_code
        try:
            body = json.loads(response.content)
            detail = {"message": body["error"]["message"]} | body["error"]
        except (ValueError, LookupError, TypeError):
            body = response.text
            detail = {"message": body[:200]}
        if detail.get("type") == "exceed_context_size_error":
            problem = (
                f"has a context of {detail.get('n_ctx')} tokens, and the prompt takes "
                f"{detail.get('n_prompt_tokens')}. Shorten the prompt, or start the server with a "
                "larger --ctx-size (for a local model, set LLAMA_ARG_CTX_SIZE)."
            )
        elif status == 503 and "loading" in str(detail["message"]).lower():
            problem = "is still loading its model. Try again when its /health answers 200."
        elif status == 401:
            problem = "wants an API key. Pass model=scwrap.LlamaCppBackend(URL, api_key=...)."
        else:
            problem = f"answered {status}: {detail['message']}"
        message = f"llama-server at {self.url} {problem}"
        return BackendError(message, status_code=status, body=body, headers=response.headers)
