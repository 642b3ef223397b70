"""Reading a response as it arrives, so that a long one holds up nothing and is never kept whole."""

import json
import threading
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from scwrap._backends.formats.base import Assembler, BadReply, Format, Json, StreamEnd
from scwrap._backends.formats.logprobs import summarise
from scwrap._backends.formats.sse import DONE, decode_events

# The bytes that are read in one step.
PIECE = 10_000

NOT_A_COMPLETION = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Original:
    """A response's bytes as they came. Events and logprobs compress to a twentieth."""

    def __init__(self) -> None:
        self._compressed: list[bytes] = []
        self._last = b""

    @property
    def is_long(self) -> bool:
        return len(self._compressed) > 12

    def add(self, piece: bytes) -> None:
        if self._last:
            self._compressed.append(zlib.compress(self._last, 1))
        self._last = piece

    def __iter__(self) -> Iterator[bytes]:
        yield from map(zlib.decompress, self._compressed)
        yield self._last

    def events(self) -> Iterator[Json]:
        stream = _Stream()
        for piece in self:
            yield from stream.events_in(piece)
        yield from stream.last_events()


class Incoming:
    """A response's body. `on_work` is called once it shows that the server has read the prompt."""

    def __init__(
        self,
        wire: Format,
        *,
        is_stream: bool,
        keeps_logprobs: bool = False,
        keeps_original: bool = False,
        on_work: Callable[[], object] | None = None,
    ) -> None:
        #: False as well if the server, asked for a stream, answers in one piece.
        self.is_stream = is_stream
        self.original = Original() if keeps_original else None
        self.on_work = on_work
        self._wire, self._keeps_logprobs = wire, keeps_logprobs
        self._assembler: Assembler = wire.assembler(keeps_logprobs=keeps_logprobs)
        self._stream = _Stream(summarises=not keeps_logprobs)
        self._fresh = bytearray()
        self._text: list[bytes] = []
        self._start = b""
        self._error: Exception | None = None
        self._lock = threading.Lock()  # A sync client's bytes come from another thread.

    def feed(self, chunk: bytes) -> None:
        """Never raises: a bad reply may be retried, but is not a broken connection."""
        with self._lock:
            self._fresh += chunk
            if len(self._fresh) >= PIECE or (self.on_work and self.is_stream):
                self._read(is_last=False)

    def reply(self, *, is_cancelled: bool = False) -> Json:
        """The reply as if it had not been streamed. Raises `BadReply` if there is none."""
        with self._lock:
            self._read(is_last=not is_cancelled)
        try:
            if self._error:
                raise self._error
            if self.is_stream:
                return self._assembler.reply(StreamEnd(is_cancelled, self._stream.is_closed))
            text, self._text = b"".join(self._text), []
            reply: Json = json.loads(text) | {}
            return reply
        except NOT_A_COMPLETION as error:
            raise self.not_a_completion(is_usable=self._stream.is_closed) from error

    def not_a_completion(self, *, is_usable: bool) -> BadReply:
        start = self._start.decode(errors="replace")
        return BadReply(f"The reply is not a completion. It begins {start!r}.", is_usable=is_usable)

    def _read(self, *, is_last: bool) -> None:
        piece = bytes(self._fresh)
        self._fresh.clear()
        if not self._start and (start := piece[:1000].lstrip()[:100]):
            self._start = start
            self.is_stream &= not start.startswith((b"{", b"["))
        if self.original and piece:
            self.original.add(piece)
        try:
            if not self.is_stream:
                is_whole = is_last and not self._text
                self._text.append(piece if self._keeps_logprobs or is_whole else summarise(piece))
            elif not self._error:
                events = self._stream.events_in(piece)
                self._assembler.add(events + self._stream.last_events() if is_last else events)
                if self.on_work and any(map(self._wire.shows_work, events)):
                    on_work, self.on_work = self.on_work, None
                    on_work()
        except (BadReply, *NOT_A_COMPLETION) as error:
            self._error = self._error or error


@dataclass(frozen=True, slots=True, eq=False)
class ServerReply:
    """A reply that has been read."""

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


class _Stream:
    """Splits pieces of a stream, cut anywhere, into whole events."""

    def __init__(self, *, summarises: bool = False) -> None:
        self.is_closed = False
        self._summarises = summarises
        self._rest = bytearray()

    def events_in(self, piece: bytes) -> list[Json]:
        piece = piece.replace(b"\r", b"")
        if self._summarises and len(piece) >= PIECE // 2 and b"\n" not in piece:
            piece = summarise(piece)  # One event may repeat the logprobs of the whole reply.
        searched = max(0, len(self._rest) - 1)
        self._rest += piece
        end = self._rest.rfind(b"\n\n", searched) + 1
        whole = bytes(self._rest[:end])
        del self._rest[:end]
        self.is_closed |= whole[-100:].rstrip().endswith(DONE)
        return decode_events(whole)

    def last_events(self) -> list[Json]:
        """The last event may lack its blank line. If it is cut short, the SDKs ignore it too."""
        try:
            return self.events_in(b"\n\n")
        except ValueError:
            return []
