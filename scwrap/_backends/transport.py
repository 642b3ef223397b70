"""What carries a request to a server."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scwrap._backends.endpoint import Endpoint
from scwrap._backends.formats.base import BadReply, Json
from scwrap._backends.incoming import PIECE, Incoming
from scwrap._backends.retries import Retries


@dataclass(slots=True)
class Exchange:
    """One request, and as much of its response as has come."""

    body: Json
    headers: Mapping[str, str]
    incoming: Incoming
    #: Called when the request has really ended, which for a blocking one may be after the vote.
    ended: Callable[[], None]
    #: Whether we made it a stream. The timeout then covers the whole reply, as it would have.
    is_our_stream: bool
    #: Whether it has logprobs that we asked for, which make a long reply very large.
    has_our_logprobs: bool
    response: Any = None

    async def receive(self, chunks: AsyncIterable[bytes]) -> None:
        async for chunk in chunks:
            self.incoming.feed(chunk[:PIECE])
            for start in range(PIECE, len(chunk), PIECE):
                await asyncio.sleep(0)
                self.incoming.feed(chunk[start : start + PIECE])


class Transport(ABC):
    endpoint: Endpoint
    #: The server's address, with no credentials in it.
    url: str
    retries: Retries
    timeout: float | None

    @abstractmethod
    async def send(self, exchange: Exchange) -> None:
        """Make one attempt. Fill in the response, and feed its body to `incoming`."""

    @abstractmethod
    async def fetch(self, path: str, body: Json | None) -> Any:
        """Get a path at the server's root, or post to it. None if there is no such path."""

    @abstractmethod
    def headers(self) -> Mapping[str, object]:
        """Those that the caller has set."""

    @abstractmethod
    def error(self, bad: BadReply, response: Any) -> Exception:
        """The provider's own kind of exception for a bad reply."""

    @abstractmethod
    def keys(self) -> Sequence[object]:
        """The secrets that must not appear in an error."""
