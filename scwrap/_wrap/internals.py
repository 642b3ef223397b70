"""Every private name of the SDKs that scwrap uses. `require_support` checks for them all."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from scwrap._backends.formats.base import Json

SUPPORTED = {"openai": "openai>=3.77,<4", "anthropic": "anthropic>=2.25,<3"}

#: How a call asks for a raw response: "raw" for one that has been read, "stream" for one unread.
RAW_HEADER = "X-Stainless-Raw-Response"
CAST_HEADER = "____stainless_override_cast_to"
#: The client's method that only a WebSocket calls.
WEBSOCKET_METHOD = "_websocket_query_params"

# Each name, and the parameters that we pass to it by name.
_ON_CLIENT = {
    "_client": (),
    "_make_sse_decoder": (),
    "_make_status_error": ("body", "response"),
    "_maybe_override_cast_to": (),
    "_process_response": ("cast_to", "options", "response", "stream", "stream_cls"),
    "_process_response_data": ("data", "cast_to", "response"),
    "_custom_headers": (),
}
_IN_PACKAGE: dict[str, dict[str, tuple[str, ...]]] = {
    "openai": {"_models.FinalRequestOptions.construct": ()},
    "anthropic": {
        "_models.FinalRequestOptions.construct": (),
        "_base_client.prepare_request_data": ("location",),
        "lib.streaming._beta_messages.accumulate_event": ("json_bufs", "request_headers"),
    },
}


def sdk_of(client: object) -> Any:
    """The `openai` or `anthropic` module that a client comes from, or None."""
    for base in type(client).__mro__:
        package = base.__module__.partition(".")[0]
        if package in SUPPORTED and base.__name__.endswith("APIClient"):
            return sys.modules[package]
    return None


def require_support(client: object) -> None:
    """Refuse an SDK that has changed under us, before any money is spent."""
    sdk = sdk_of(client)
    for owner, names in ((client, _ON_CLIENT), (sdk, _IN_PACKAGE[sdk.__name__])):
        for name, parameters in names.items():
            try:
                found: Any = reduce(getattr, name.split("."), owner)
                if parameters:
                    inspect.signature(found).bind_partial(**dict.fromkeys(parameters))
            except (AttributeError, TypeError):
                raise RuntimeError(
                    f"scwrap cannot work with {sdk.__name__} {sdk.__version__}, whose {name} has "
                    f'changed. The versions that work are "{SUPPORTED[sdk.__name__]}": install the '
                    "earliest of them, or upgrade scwrap."
                ) from None


def connection_pool(client: Any) -> object:
    """What a client shares with its copies."""
    return client._client


def client_of(resource: object) -> Any:
    """The client behind a resource such as `chat.completions`."""
    return getattr(resource, "_client", None)


def own_headers(client: Any) -> Mapping[str, object]:
    headers: Mapping[str, object] = client._custom_headers
    return headers


def keys_of(client: object) -> Sequence[object]:
    return [getattr(client, name, None) for name in ("api_key", "auth_token", "_azure_ad_token")]


def streams_sse(client: Any) -> bool:
    return type(client._make_sse_decoder()).__name__ == "SSEDecoder"


def body_as_sent(client: Any, body: Mapping[str, Any]) -> Json:
    """With omitted arguments gone, and generators read, once."""
    sdk = sdk_of(client)
    if sdk.__name__ == "anthropic":  # OpenAI's methods have done most of this already.
        body = sdk._base_client.prepare_request_data(body, location="body")
    return {k: v for k, v in body.items() if not isinstance(v, sdk.Omit | sdk.NotGiven)}


def status_error(client: Any, message: str, body: object, response: Any) -> Exception:
    error: Exception = client._make_status_error(message, body=body, response=response)
    return error


def as_model(client: Any, data: Json, cast_to: Any, response: Any) -> Any:
    return client._process_response_data(data=data, cast_to=cast_to, response=response)


def as_returned(
    client: Any, response: Any, path: str, http: Json, returns: Json, parse: Callable[[Any], Any]
) -> Any:
    """Have the SDK make of an HTTP response what `client.post` would have made of it."""
    response.request.headers.pop(RAW_HEADER, None)
    if raw := http.get("headers", {}).get(RAW_HEADER):
        response.request.headers[RAW_HEADER] = raw
    construct = sdk_of(client)._models.FinalRequestOptions.construct
    options = construct(method="post", url=path, post_parser=parse, **http)
    cast_to = client._maybe_override_cast_to(returns["cast_to"], options)
    arguments = returns | {"cast_to": cast_to}
    return client._process_response(options=options, response=response, **arguments)


def http_response_of(response: object) -> Any:
    """The HTTP response under one of the SDK's streams or raw responses, else None."""
    names = ("http_response", "response", "_response")
    return next((found for name in names if (found := getattr(response, name, None))), None)


def claude_message(events: Iterable[Json], headers: Any) -> Json:
    """The message that Anthropic's own accumulator makes of a stream."""
    accumulate = sys.modules["anthropic"].lib.streaming._beta_messages.accumulate_event
    message, buffers = None, dict[int, bytes]()
    for event in events:
        if event.get("type") != "ping":
            message = accumulate(
                event=event, current_snapshot=message, json_bufs=buffers, request_headers=headers
            )
    assert message is not None
    whole: Json = message.to_dict(mode="json", warnings=False)
    return whole
