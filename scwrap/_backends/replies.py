"""A server's reply to one request, once it is read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scwrap._backends.formats.base import Format, Json
from scwrap._backends.incoming import Incoming, Original


@dataclass(frozen=True, slots=True, eq=False)
class ServerReply:
    wire: Format
    response: Any
    #: As if it had not been streamed, and with no logprobs.
    data: Json
    #: Its bytes, if they hold anything that `data` lacks and the caller wants.
    original: Original | None
    is_stream: bool
    #: Whether any logprobs are there only because we asked.
    hides_logprobs: bool
    is_cancelled: bool = False

    def whole(self) -> Json:
        """`data` with the logprobs that the caller asked for."""
        if self.hides_logprobs or self.original is None:
            return self.data
        incoming = Incoming(self.wire, is_stream=self.is_stream, keeps_logprobs=True)
        for piece in self.original:
            incoming.feed(piece)
        return incoming.reply(is_cancelled=self.is_cancelled)

    def events(self) -> Iterator[Json]:
        for event in self.original.events() if self.original else ():
            if self.hides_logprobs:
                self.wire.drop_logprobs(event)
            yield event
