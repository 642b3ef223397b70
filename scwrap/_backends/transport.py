"""What carries a request to a server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from scwrap._backends.endpoint import Endpoint
from scwrap._backends.wire import BadReply, Body, Json


@dataclass(slots=True)
class Exchange:
    """One request, and as much of its response as has come."""

    body: Json
    #: Called when the request has really ended, which for a blocking one may be after the vote.
    ended: Callable[[], None]
    #: Called on the event loop when the first bytes of a stream arrive.
    began: Callable[[], object]
    #: Whether the timeout covers the whole reply, as it would if we had not made it a stream.
    timed_whole: bool
    response: Any = None
    chunks: list[bytes] = field(default_factory=list)

    def receive(self, chunk: bytes) -> None:
        if not self.chunks:
            self.began()
        self.chunks.append(chunk)


class Transport(ABC):
    endpoint: Endpoint
    #: The server's address, with no credentials in it.
    url: str
    max_retries: float
    timeout: float | None
    #: The tokens that a llama.cpp slot holds: its usual least, unless the server has told us.
    context: float = 4096

    def surely_fits(self, body: Body) -> bool:
        """Whether the prompt fits in a llama.cpp context. No token is shorter than a byte."""
        return len(str(body).encode(errors="replace")) <= self.context

    @abstractmethod
    async def send(self, exchange: Exchange) -> None:
        """Make one attempt, and fill in the response and its chunks."""

    @abstractmethod
    def error(self, bad: BadReply, response: Any) -> Exception:
        """The provider's own kind of exception for a bad reply."""

    @abstractmethod
    def keys(self) -> Sequence[object]:
        """The secrets that must not appear in an error."""
