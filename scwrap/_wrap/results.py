"""How a response carries its result."""

from contextlib import suppress
from typing import Any

from scwrap._result import Result
from scwrap._wrap.internals import http_response_of

# The SDKs leave attributes with a leading underscore out of their dumps.
_NAME = "_scwrap_result"


def attach(response: Any, result: Result[Any]) -> Any:
    with suppress(AttributeError):  # The caller asked for a plain dict.
        setattr(response, _NAME, result)
    return response


def result_of(response: object) -> Result[Any]:
    """The vote behind a wrapped client's response, stream or raw response."""
    for holder in (response, http_response_of(response)):
        if isinstance(result := getattr(holder, _NAME, None), Result):
            return result
    raise ValueError(
        f"This {type(response).__name__} carries no vote. Pass what a client from scwrap.wrap "
        "returned: the response or the stream itself, not a chunk or a message built from it."
    )
