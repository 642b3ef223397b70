"""A completion call, as the SDK hands it to `client.post`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from scwrap._backends.anthropic_messages import Messages
from scwrap._backends.hazards import Hazard, hazard
from scwrap._backends.openai_chat import Chat, Completions
from scwrap._backends.openai_responses import Responses
from scwrap._backends.sdk import plain_body, speaking_sse
from scwrap._backends.wire import Format, Json
from scwrap._options import WrapOptions

_FORMATS = {wire.path: wire for wire in (Chat(), Completions(), Responses(), Messages())}
_BATCHES = ("/batches", "/v1/messages/batches")


@dataclass(frozen=True, slots=True)
class Request:
    client: Any
    options: WrapOptions
    wire: Format
    path: str
    body: Json
    #: The SDK's options for this call: headers, query parameters, a timeout.
    http: Json
    #: The type of response that the SDK should make, and whether it is a stream.
    returns: Json
    #: What the SDK's `parse` methods do to a response.
    parse: Callable[[Any], Any] | None
    hazard: Hazard | None

    def parsed(self, response: Any) -> Any:
        return self.parse(response) if self.parse else response


def intercept(
    client: Any, options: WrapOptions, path: str, arguments: Mapping[str, Any]
) -> Request | None:
    """The completion that `client.post(path, **arguments)` asks for, if it asks for one."""
    route = "/" + path.partition("?")[0].strip("/")
    if route not in _FORMATS or not isinstance(arguments.get("body"), Mapping):
        if route in _FORMATS or route in _BATCHES:
            Hazard("not_votable", "a batch" if route in _BATCHES else "a body of bytes").warn()
        return None
    http = dict(arguments.get("options") or {})
    parse, extra = http.pop("post_parser", None), http.pop("extra_json", None) or {}
    body = plain_body(client, {**arguments["body"], **extra})
    returns = {
        "cast_to": arguments["cast_to"],
        "stream": arguments.get("stream", False),
        "stream_cls": arguments.get("stream_cls"),
    }
    risk = hazard(body, billed_tools=options.get("billed_tools", False))
    client = client if risk else speaking_sse(client)
    return Request(client, options, _FORMATS[route], path, body, http, returns, parse, risk)
