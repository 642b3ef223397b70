"""What `complete` can take as its model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, runtime_checkable
from urllib.parse import urlsplit

from scwrap._backends.additions import Addition
from scwrap._backends.formats.base import Json
from scwrap._backends.function import FunctionSource
from scwrap._backends.limits import LimitedSource
from scwrap._backends.providers.profile import Profile
from scwrap._backends.variety import seeds_for, temperature_for
from scwrap._digest import digest
from scwrap._messages import Messages
from scwrap._options import ModelOptions
from scwrap._sample import Sample


@runtime_checkable
class Backend(Protocol):
    """Your own backend: any object with this method."""

    async def sample(self, messages: Messages, /, **params: Any) -> str | Sample:
        """Return one completion. `params` has `temperature` and whatever the caller added."""


class About(NamedTuple):
    """What a backend says of itself. Saved samples belong to its `identity`, free of secrets."""

    identity: dict[str, str]
    slots: int | None = None


class Call(NamedTuple):
    """What a backend is asked. `params` are named as the SDKs name them."""

    messages: Messages
    params: Mapping[str, Any]
    options: ModelOptions
    additions: Mapping[str, Addition] = {}
    #: In a run of many votes, how many messages at the end are this vote's own.
    own_turns: int | None = None

    def body_and_http(self) -> tuple[Json, Json]:
        """The body's fields and the HTTP options. A temperature that was chosen is the caller's."""
        given = {"temperature": self.options.get("temperature"), **self.params}
        body = {name: value for name, value in given.items() if value is not None}
        http = {"headers": body.pop("extra_headers", {}), "params": body.pop("extra_query", {})}
        extra = body.pop("extra_body", {})
        return body | extra, http


class BaseBackend(ABC):
    """A backend as scwrap uses it. It pickles without its connections."""

    model = ""
    profile = Profile()
    takes_temperature = True

    @abstractmethod
    async def start(self) -> About:
        """Do any slow set-up. It costs nothing to call again."""

    @abstractmethod
    async def source(self, call: Call) -> LimitedSource: ...

    def structured_output(self, record: Any) -> Json:
        """The parameters that hold a reply to the schema of a Pydantic model, if there are any."""
        return {}


class OwnBackend(BaseBackend):
    """A user's `Backend`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        name = getattr(backend, "model", None)
        self.model = name if isinstance(name, str) else ""

    async def start(self) -> About:
        kind = type(self._backend).__qualname__
        return About({"model": f"{kind}:{self.model}" if self.model else kind})

    async def source(self, call: Call) -> LimitedSource:
        temperature = temperature_for(None, call.options, may_be_greedy=True)
        params = {"temperature": temperature, **call.params}

        def sample(index: int) -> object:
            return self._backend.sample(call.messages, **params | seeds_for(params, index))

        return FunctionSource(
            sample,
            self._backend.sample,
            call.messages,
            call.options,
            self.model or None,
            params.get("max_tokens"),
        )


def server_identity(model: str, url: str) -> dict[str, str]:
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    if path not in ("", "/v1"):  # Some gateways take the key in the path.
        path = f"/sha256:{digest(path)}"
    return {"model": model, "server": parts.netloc.rpartition("@")[2] + path}
