"""How a response carries its result."""

from contextlib import suppress
from typing import Any, Self

from scwrap._result import Result
from scwrap._wrap.internals import http_response_of

# The SDKs leave attributes with a leading underscore out of their dumps.
_NAME = "_scwrap_result"
#: Where a LangChain message has it, in its `response_metadata`.
METADATA = "scwrap"


def attach(response: Any, result: Result[Any]) -> Any:
    with suppress(AttributeError):  # The caller asked for a plain dict.
        setattr(response, _NAME, result)
    return response


class Carrier(str):
    """Text that carries a result through a framework's copies and merges. It is stored as text."""

    result: Result[Any]

    def __new__(cls, text: str, result: Result[Any]) -> Self:
        made = super().__new__(cls, text)
        made.result = result
        return made

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self[:],)


def carried_by(message: object) -> Result[Any] | None:
    carrier = getattr(message, "response_metadata", {}).get(METADATA)
    return carrier.result if isinstance(carrier, Carrier) else None


def found_on(response: object) -> Result[Any] | None:
    for holder in (response, http_response_of(response)):
        if isinstance(result := getattr(holder, _NAME, None), Result):
            return result
    return carried_by(response)


def result_of(response: object) -> Result[Any]:
    """The vote behind a wrapped client's response or stream, or a wrapped model's message."""
    if result := found_on(response):
        return result
    raise ValueError(
        f"This {type(response).__name__} carries no vote. Pass what a client from scwrap.wrap "
        "returned: the response or the stream itself, not a chunk or a message built from it. "
        "Inside a framework, use scwrap.record()."
    )
