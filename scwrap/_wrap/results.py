"""How a response carries its result."""

from contextlib import suppress
from typing import Any

from scwrap._result import Result

# The SDKs leave attributes with a leading underscore out of their dumps.
_NAME = "_scwrap_result"


def attach(response: Any, result: Result[Any]) -> Any:
    with suppress(AttributeError):  # The caller asked for a plain dict.
        setattr(response, _NAME, result)
    return response


def http_response_of(response: object) -> Any:
    """The HTTP response under one of the SDK's streams or raw responses, else None."""
    names = ("http_response", "response", "_response")
    return next((found for name in names if (found := getattr(response, name, None))), None)


def result_of(response: object) -> Result[Any]:
    """The vote behind a wrapped client's response, stream or raw response."""
    for holder in (response, http_response_of(response)):
        if isinstance(result := getattr(holder, _NAME, None), Result):
            return result
    raise ValueError(
        f"This {type(response).__name__} carries no vote. Pass what a client from scwrap.wrap "
        "returned: the response or the stream itself, not a chunk or a message built from it."
    )
