"""The backends that go through the `openai` and `anthropic` SDKs."""

import importlib
import os
from functools import lru_cache
from itertools import takewhile
from typing import Any, ClassVar

from scwrap._answers.values.schemas import JsonSchema
from scwrap._backends.additions import Addition
from scwrap._backends.backend import About, BaseBackend, Call, server_identity
from scwrap._backends.connections import Connections
from scwrap._backends.formats.base import Json
from scwrap._backends.formats.chat import Chat
from scwrap._backends.formats.messages import Messages
from scwrap._backends.llamacpp_backend import schema_format
from scwrap._backends.plan import Plan
from scwrap._backends.providers.anthropic import ANTHROPIC
from scwrap._backends.providers.lookup import by_model
from scwrap._backends.server import ServerSource
from scwrap._wrap import internals
from scwrap._wrap.batch_services import AnthropicBatches, BatchService, OpenAIBatches
from scwrap._wrap.transport import SdkTransport, speaking_sse, url_of
from scwrap._wrap.twin import original_of

# Anthropic requires a cap, and thinking counts against it.
ANTHROPIC_MAX_TOKENS = 8192
# A longer reply can outlast the request timeout, and would be paid for again on each retry.
ANTHROPIC_MUST_STREAM = 21_333

Settings = tuple[tuple[str, Any], ...]


class _SdkBackend(BaseBackend):
    _package: ClassVar[str]
    _client_class: ClassVar[str]
    #: What a copy of the user's client is made from, beside its address and headers.
    _client_settings: ClassVar[tuple[str, ...]]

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
        sdk = internals.sdk_of(client)
        if client is not None and (sdk is None or sdk.__name__ != self._package):
            raise TypeError(
                f"client must be one of the {self._package} SDK's, such as {self._client_class}(), "
                f"not {type(client).__name__}."
            )
        self.model = model
        self.profile = by_model(self.profile, model)
        self._client = original_of(client)  # A wrapped client would vote on every sample.
        self._settings: Settings = ()
        if client is None:
            self._settings = self._settings_from(base_url, api_key)
        else:
            internals.require_support(self._client)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"

    def __getstate__(self) -> dict[str, Any]:
        if (client := self._client) is None:
            return vars(self)
        if type(client).__name__ not in (self._client_class, self._client_class[len("Async") :]):
            raise TypeError(
                f"A backend on a {type(client).__name__} cannot be pickled. Give it a base_url and "
                "an api_key in place of a client."
            )
        settings = {name: getattr(client, name) for name in self._client_settings}
        settings["base_url"] = str(client.base_url)
        settings["timeout"] = getattr(client.timeout, "read", client.timeout)
        settings["default_headers"] = tuple(internals.own_headers(client).items())
        return vars(self) | {"_client": None, "_settings": tuple(settings.items())}

    async def start(self) -> About:
        return About(server_identity(self.model, url_of(await self.client())))

    async def client(self) -> Any:
        connections = self._client or _connections(
            self._package, self._client_class, self._settings
        )
        return self._client or await connections.client()

    def _settings_from(self, base_url: str | None, api_key: str | None) -> Settings:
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
        return ("base_url", base_url), key

    async def _request(self, path: str, body: Json, http: Json) -> tuple[SdkTransport, Json]:
        client = await self.client()
        body = internals.body_as_sent(client, {"model": self.model} | body)
        return SdkTransport(speaking_sse(client), path, http), body


class OpenAIBackend(_SdkBackend):
    """A model on OpenAI or a compatible server. `client` is your own SDK client, async or not."""

    _package, _client_class = "openai", "AsyncOpenAI"
    _client_settings = ("api_key", "organization", "project", "max_retries")

    async def batch_service(self) -> BatchService:
        return OpenAIBatches(await self.client())

    async def source(self, call: Call) -> ServerSource:
        body, http = call.body_and_http()
        transport, body = await self._request(Chat.path, {"messages": call.messages} | body, http)
        additions = dict(call.additions)
        if cap := body.pop("max_tokens", None):
            # Reasoning models know only the new name, and several servers only the old one.
            additions["max_tokens"] = Addition({"max_tokens": cap}, {"max_completion_tokens": cap})
        plan = Plan(
            Chat(),
            transport,
            body,
            call.options,
            additions,
            sets_temperature=True,
            own_turns=call.own_turns,
        )
        plan.max_tokens = plan.max_tokens or cap
        return ServerSource(plan)

    def structured_output(self, record: Any) -> Json:
        if isinstance(record, JsonSchema):  # Strict mode would need every field to be required.
            return schema_format(record)
        tool = importlib.import_module("openai").pydantic_function_tool(record)["function"]
        shape = {"name": tool["name"], "schema": tool["parameters"], "strict": True}
        return {"response_format": {"type": "json_schema", "json_schema": shape}}


class AnthropicBackend(_SdkBackend):
    """A model on Anthropic. `client` is your own SDK client, async or not."""

    _package, _client_class = "anthropic", "AsyncAnthropic"
    _client_settings = ("api_key", "auth_token", "max_retries")
    profile = ANTHROPIC
    takes_temperature = False

    async def batch_service(self) -> BatchService:
        return AnthropicBatches(await self.client())

    async def source(self, call: Call) -> ServerSource:
        params, options = dict(call.params), call.options.copy()
        unsent = {"temperature": options.pop("temperature", None), "seed": params.pop("seed", None)}
        if stop := params.pop("stop", None):
            params["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        # Only those that open the conversation. A later one belongs where it stands.
        system = list(takewhile(lambda m: m.get("role") in ("system", "developer"), call.messages))
        if system:
            params["system"] = [
                block for message in system for block in _blocks(message["content"])
            ]
        turns = [
            {**message, "role": "system"} if message.get("role") == "developer" else message
            for message in call.messages[len(system) :]
        ]
        body, http = call._replace(params=params, options=options).body_and_http()
        transport, body = await self._request(Messages.path, {"messages": turns} | body, http)
        if body.setdefault("max_tokens", ANTHROPIC_MAX_TOKENS) > ANTHROPIC_MUST_STREAM:
            body["stream"] = True
        plan = Plan(Messages(), transport, body, options, call.additions, own_turns=call.own_turns)
        plan.notes += [
            f"Anthropic takes no {name}, so none was sent."
            for name, value in unsent.items()
            if value is not None
        ]
        return ServerSource(plan)

    def structured_output(self, record: Any) -> Json:
        schema = importlib.import_module("anthropic").transform_schema(record.model_json_schema())
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def _blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


@lru_cache(maxsize=64)
def _connections(package: str, name: str, settings: Settings) -> Connections:
    """Calls that name the same server and key share a client, and so its limits."""

    def connect() -> Any:
        named = {k: dict(v) if isinstance(v, tuple) else v for k, v in settings}
        client = getattr(importlib.import_module(package), name)(**named)
        internals.require_support(client)
        return client

    return Connections(connect)
