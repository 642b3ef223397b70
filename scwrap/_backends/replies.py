"""From the bytes of a response to its reply and samples."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from scwrap._backends.wire import (
    BadReply,
    Body,
    Format,
    Json,
    Reply,
    decode_events,
    reject_error,
)
from scwrap._sample import Sample


@dataclass(frozen=True, slots=True)
class RawReply:
    """A response as it came, which is far smaller than its parsed form and can be read again."""

    wire: Format
    body: Body
    response: object
    content: bytes
    #: Whether the logprobs are there only because we asked.
    own_logprobs: bool
    #: Whether it is a stream that we cancelled, of which the finished choices count.
    unfinished: bool

    def read(self, bill: Callable[[Body], None] = lambda _: None) -> tuple[Reply, list[Sample]]:
        """Raises `BadReply` for anything but a completion, after billing what usage it has."""
        try:
            reply = Reply(self.response, *self._parse())
            bill(reply.data.get("usage") or {})
            reject_error(reply.data)
            samples = self.wire.samples(reply.data, self.body)
            if self.own_logprobs:
                self.wire.drop_logprobs(reply)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            start = self.content[:100].decode(errors="replace")
            raise BadReply(f"The reply is not a completion. It begins {start!r}.") from error
        return reply, samples

    def _parse(self) -> tuple[Json, list[Json] | None]:
        content = self.content
        # Asked for a stream, a server may still answer in one piece.
        if not self.body.get("stream") or content.lstrip().startswith((b"{", b"[")):
            return json.loads(content), None
        events = decode_events(content[: content.rfind(b"\n") + 1] if self.unfinished else content)
        return self.wire.assemble(events, partial=self.unfinished), events
