"""What `complete` can take as its model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from scwrap._backends.additions import TEMPERATURE
from scwrap._backends.negotiation import Addition
from scwrap._backends.wire import Json
from scwrap._messages import Messages
from scwrap._options import ModelOptions
from scwrap._sample import Sample
from scwrap._sampling import Source


@runtime_checkable
class Backend(Protocol):
    """Your own backend: any object with this method."""

    async def sample(self, messages: Messages, /, **params: Any) -> str | Sample:
        """Return one completion. `params` has `temperature` and whatever the caller added."""


class ServerBackend(ABC):
    """A backend of scwrap's own, which negotiates, retries and bills."""

    #: Claude may refuse a request to write out its reasoning, and reasons without one.
    is_claude = False
    takes_temperature = True

    async def start(self) -> None:  # noqa: B027
        """Do any slow set-up now, so that its progress is not shown under another bar."""

    @abstractmethod
    async def source(
        self, messages: Messages, params: Mapping[str, Any], options: ModelOptions
    ) -> Source: ...


def with_temperature(body: Json, options: ModelOptions) -> tuple[Json, dict[str, Addition]]:
    """A temperature that the caller chose is part of the request. Ours can be taken back."""
    if (temperature := options.get("temperature")) is not None:
        return {"temperature": temperature} | body, {}
    return body, {} if "temperature" in body else {
        "temperature": Addition({"temperature": TEMPERATURE})
    }


def split_extras(params: Mapping[str, Any]) -> tuple[Json, Json]:
    """The body's fields and the HTTP options, from arguments named as the SDKs name them."""
    body = {name: value for name, value in params.items() if value is not None}
    http = {"headers": body.pop("extra_headers", {}), "params": body.pop("extra_query", {})}
    extra = body.pop("extra_body", {})
    return body | extra, http
