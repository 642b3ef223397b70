"""Server-sent events."""

import json

from scwrap._backends.formats.base import Json

DONE = b"[DONE]"


def decode_events(stream: bytes) -> list[Json]:
    """The JSON data of whole events, whose lines end in LF. It is parsed in one call, for speed."""
    data = (
        b"".join([line[5:] for line in block.split(b"\n") if line.startswith(b"data:")]).strip()
        for block in stream.split(b"\n\n")
    )
    events = json.loads(b"[%b]" % b",".join(x for x in data if x and x != DONE))
    return [event for event in events if isinstance(event, dict)]


def encode_event(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
