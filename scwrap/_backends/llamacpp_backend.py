"""The backend for a llama.cpp server, through `httpx`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from scwrap._backends.backend import About, BaseBackend, Call, server_identity
from scwrap._backends.connections import Connections
from scwrap._backends.endpoint import Endpoint
from scwrap._backends.faults import BackendError, redact
from scwrap._backends.formats.base import BadReply, Json
from scwrap._backends.formats.chat import Chat
from scwrap._backends.plan import Plan
from scwrap._backends.providers.llamacpp import LLAMACPP
from scwrap._backends.retries import Retries
from scwrap._backends.server import ServerSource
from scwrap._backends.transport import Exchange, Transport

# With no cap, a model that loses its way writes until its context is full.
MAX_TOKENS = 4096
CONNECT_TIMEOUT = 5.0
READ_TIMEOUT = 600.0


class LlamaCppBackend(BaseBackend):
    """A running `llama-server`. `max_tokens` is the cap for calls that set none."""

    profile = LLAMACPP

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
        self._address = url, api_key and api_key.strip()
        self._max_tokens = max_tokens

    def __repr__(self) -> str:
        return f"LlamaCppBackend({_server(*self._address).url!r})"

    async def start(self) -> About:
        """Ask how many slots there are, which also finds a server that is down or loading."""
        return await self._start(_Transport(_server(*self._address), {}))

    async def source(self, call: Call) -> ServerSource:
        body, http = call.body_and_http()
        if "max_completion_tokens" not in body:
            body.setdefault("max_tokens", self._max_tokens)
        # Always a stream: a dropped request that is not one keeps its slot busy.
        body |= {"messages": list(call.messages), "stream": True}
        transport = _Transport(_server(*self._address), http)
        await self._start(transport)
        plan = Plan(Chat(), transport, body, call.options, call.additions, sets_temperature=True)
        return ServerSource(plan)

    def structured_output(self, record: Any) -> Json:
        return schema_format(record)

    async def _start(self, transport: "_Transport") -> About:
        try:
            await transport.endpoint.learn_capacity(transport.fetch)
        except BackendError as error:
            redact(error, transport.keys())
            raise
        return About(server_identity("llamacpp", transport.url), transport.endpoint.limits.slots)


def schema_format(record: Any) -> Json:
    shape = {"name": "answer", "schema": record.model_json_schema()}
    return {"response_format": {"type": "json_schema", "json_schema": shape}}


class _Server:
    def __init__(self, url: str, api_key: str | None) -> None:
        parts = urlsplit(url)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self.keys = (api_key, parts.password)
        self.endpoint = Endpoint()
        self.endpoint.profile = LLAMACPP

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
    retries = Retries()
    timeout = READ_TIMEOUT

    def __init__(self, server: _Server, http: Json) -> None:
        self.url, self.endpoint = server.url, server.endpoint
        self._server, self._http = server, http

    def keys(self) -> Sequence[object]:
        return self._server.keys

    def headers(self) -> Mapping[str, object]:
        return self._http.get("headers") or {}

    def error(self, bad: BadReply, response: Any) -> Exception:
        return BackendError(f"llama-server at {self.url}: {bad}", status_code=200, body=bad.body)

    async def fetch(self, path: str, body: Json | None) -> Any:
        client = await self._server.connections.client()
        with self._as_backend_errors():
            if body is None:
                response = await client.get(path, timeout=CONNECT_TIMEOUT, **self._http)
            else:
                response = await client.post(path, json=body, **self._http)
        if response.status_code in (401, 503):
            raise self._refusal(response)
        try:
            return response.json()
        except ValueError:
            return None

    async def send(self, exchange: Exchange) -> None:
        try:
            client = await self._server.connections.client()
            http = self._http | {"headers": {**self.headers(), **exchange.headers}}
            request = client.stream("POST", "/v1" + Chat.path, json=exchange.body, **http)
            with self._as_backend_errors():
                async with request as response:
                    if not response.is_success:
                        await response.aread()
                        raise self._refusal(response)
                    exchange.response = response
                    await exchange.receive(response.aiter_bytes())
        finally:
            exchange.ended()

    @contextmanager
    def _as_backend_errors(self) -> Iterator[None]:
        import httpx

        try:
            yield
        except httpx.RequestError as error:
            self.endpoint.capacity = None  # It may come back with other settings.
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
