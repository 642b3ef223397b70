"""The backends that go through the `openai` and `anthropic` SDKs."""

import importlib
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

from scwrap._backends.anthropic_messages import Messages as MessagesFormat
from scwrap._backends.base import ServerBackend, split_extras, with_temperature
from scwrap._backends.connections import Connections
from scwrap._backends.negotiation import Addition
from scwrap._backends.openai_chat import Chat
from scwrap._backends.requests import RequestSource
from scwrap._backends.sdk import SdkTransport, plain_body, sdk_of, speaking_sse
from scwrap._backends.wire import Json
from scwrap._messages import Messages
from scwrap._options import ModelOptions
from scwrap._sampling import Source

# Anthropic requires a cap, and thinking counts against it.
ANTHROPIC_MAX_TOKENS = 8192
# A longer reply can outlast the request timeout, and would be paid for again on each retry.
ANTHROPIC_MUST_STREAM = 21_333


class _SdkBackend(ServerBackend):
    _package: ClassVar[str]
    _client_class: ClassVar[str]

    def __init__(
        self,
        model: str,
        *,
        client: Any = None,
        base_url: str | None = None,
        api_key: str | None = None,
    ) -> None:
        if client is not None and (base_url or api_key):
            raise TypeError("Pass either a client, or a base_url and api_key to make one from.")
        if client is not None and getattr(sdk_of(client), "__name__", "") != self._package:
            raise TypeError(
                f"client must be one of the {self._package} SDK's, such as {self._client_class}(), "
                f"not {type(client).__name__}."
            )
        self.model = model
        self.is_claude = self._package == "anthropic" or "claude" in model.lower()
        # A wrapped client would vote on every sample.
        self._client = getattr(client, "_scwrap_bare", client)
        if client is None:
            self._connections = self._connect(base_url, api_key)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"

    def _connect(self, base_url: str | None, api_key: str | None) -> Connections:
        prefix, token = self._package.upper(), None
        if base_url is not None:
            # The key in the environment is for the provider, not for whatever server this is.
            api_key = api_key or "none"
        else:
            base_url = os.environ.get(f"{prefix}_BASE_URL") or None
            api_key = api_key or os.environ.get(f"{prefix}_API_KEY", "")
            if not api_key.strip() and self._package == "anthropic":
                token = os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        if not api_key.strip() and not token:
            raise ValueError(
                f'No API key for "{self._package}:{self.model}". Set {prefix}_API_KEY, or use '
                'model="local", which needs no key.'
            )
        key = ("auth_token", token) if token else ("api_key", api_key.strip())
        return _connections(self._package, self._client_class, base_url, key)

    async def _prepare(
        self, path: str, messages: Messages, params: Mapping[str, Any]
    ) -> tuple[SdkTransport, Json]:
        client = self._client or await self._connections.client()
        body, http = split_extras(params)
        body = plain_body(client, {"model": self.model, "messages": messages} | body)
        return SdkTransport(speaking_sse(client), path, http), body


class OpenAIBackend(_SdkBackend):
    """A model on OpenAI or a compatible server. `client` is your own SDK client, async or not."""

    _package, _client_class = "openai", "AsyncOpenAI"

    async def source(
        self, messages: Messages, params: Mapping[str, Any], options: ModelOptions
    ) -> Source:
        transport, body = await self._prepare(Chat.path, messages, params)
        body, additions = with_temperature(body, options)
        if cap := body.pop("max_tokens", None):
            # Reasoning models know only the new name, and several servers only the old one.
            additions["max_tokens"] = Addition({"max_tokens": cap}, {"max_completion_tokens": cap})
        return RequestSource(Chat(), transport, body, options, additions)


class AnthropicBackend(_SdkBackend):
    """A model on Anthropic. `client` is your own SDK client, async or not."""

    _package, _client_class = "anthropic", "AsyncAnthropic"
    takes_temperature = False

    async def source(
        self, messages: Messages, params: Mapping[str, Any], options: ModelOptions
    ) -> Source:
        own = dict(params)
        unsent = {"temperature": options.get("temperature"), "seed": own.pop("seed", None)}
        notes = [
            f"Anthropic takes no {name}, so none was sent."
            for name, value in unsent.items()
            if value is not None
        ]
        if stop := own.pop("stop", None):
            own["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        system = [m for m in messages if m.get("role") in ("system", "developer")]
        if system:
            own["system"] = [block for message in system for block in _blocks(message["content"])]
        turns = [message for message in messages if message not in system]
        transport, body = await self._prepare(MessagesFormat.path, turns, own)
        if body.setdefault("max_tokens", ANTHROPIC_MAX_TOKENS) > ANTHROPIC_MUST_STREAM:
            body["stream"] = True
        return RequestSource(MessagesFormat(), transport, body, options, {}, notes)


def _blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


@lru_cache(maxsize=64)
def _connections(
    package: str, name: str, base_url: str | None, key: tuple[str, str]
) -> Connections:
    """Calls that name the same server and key share a client, and so its limits."""

    def connect() -> Any:
        return getattr(importlib.import_module(package), name)(base_url=base_url, **dict([key]))

    return Connections(connect)
