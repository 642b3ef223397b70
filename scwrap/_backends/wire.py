"""What every wire format provides. Formats are pure: they work on JSON values alone."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from scwrap._answers.reader import Definitions
from scwrap._messages import Prompt
from scwrap._sample import Sample

Json: TypeAlias = dict[str, Any]
Body: TypeAlias = Mapping[str, Any]


class BadReply(Exception):
    """An HTTP 200 that holds no sample: an error, garbage, or a stream that stops short."""

    def __init__(self, message: str, body: object = None) -> None:
        super().__init__(message)
        self.body = body


@dataclass(slots=True)
class Reply:
    """A request's HTTP response, its reply as if not streamed, and its events if it was."""

    response: Any
    data: Json
    events: list[Json] | None


class Choice(NamedTuple):
    """Where a sample came from."""

    reply: Reply
    position: int


class Format(ABC):
    path: str
    #: Whether the provider takes a temperature and a seed, and gives logprobs.
    tunable = True
    #: What makes a stream report its usage.
    stream_options: ClassVar[Body] = {}

    def allows_n(self, body: Body) -> bool:
        return False

    def allows_stream(self, body: Body) -> bool:
        return True

    def logprob_params(self, body: Body) -> Json:
        """What to add to get logprobs: nothing if the caller asked already, or there are none."""
        return {}

    def drop_logprobs(self, reply: Reply) -> None:  # noqa: B027
        """Undo what `logprob_params` did to a reply."""

    @abstractmethod
    def prompt(self, body: Body) -> Prompt: ...

    def definitions(self, body: Body) -> Definitions:
        """The schemas that a reply and its tool calls must fit."""
        offered = [
            x
            for x in (*(body.get("tools") or ()), *(body.get("functions") or ()))
            if isinstance(x, dict)
        ]
        tools = {}
        for tool in offered:
            own = tool.get("function") or tool.get("custom") or tool
            tools[str(own.get("name"))] = own.get("parameters") or own.get("input_schema")
        # Built-in and stored tools are called by names that the request does not list.
        are_all_listed = all(tool.get("type") in (None, "function", "custom") for tool in offered)
        is_whole = tools and are_all_listed and not isinstance(body.get("prompt"), dict)
        wrapper = body.get("text") or body.get("output_config") or {}
        shape = body.get("response_format") or wrapper.get("format") or {}
        schema = (
            (shape.get("json_schema") or shape).get("schema") if isinstance(shape, dict) else None
        )
        return Definitions(tools, schema, is_whole=bool(is_whole))

    def question(self, body: Body, text: str) -> Json:
        """A request that puts `text` to the model that `body` names."""
        return {"model": body.get("model"), "messages": [{"role": "user", "content": text}]}

    @abstractmethod
    def assemble(self, events: list[Json], *, partial: bool = False) -> Json:
        """The reply that a stream adds up to. With `partial`, its finished choices are enough."""

    @abstractmethod
    def samples(self, data: Json, body: Body) -> list[Sample]: ...

    @abstractmethod
    def tokens(self, usage: Body) -> tuple[int, int]:
        """Input and output tokens."""

    def usage_of(self, choice: Choice, sample: Sample) -> Json | None:
        """The usage that this sample would have had by itself."""
        return choice.reply.data.get("usage")

    def response(self, choices: Sequence[Choice], usage: Json | None) -> Json:
        """A reply that holds just these choices."""
        return choices[0].reply.data | ({"usage": usage} if usage else {})

    @abstractmethod
    def replay(self, choices: Sequence[Choice], usage: Json | None, body: Body) -> bytes:
        """A stream that holds just these choices."""


def decode_events(stream: bytes) -> list[Json]:
    """The JSON data of a whole stream of server-sent events, parsed in one call for speed."""
    blocks = stream.replace(b"\r\n", b"\n").split(b"\n\n")
    data = (
        b"".join([line[5:] for line in block.split(b"\n") if line.startswith(b"data:")]).strip()
        for block in blocks
    )
    events: list[Json] = json.loads(b"[%b]" % b",".join(x for x in data if x and x != b"[DONE]"))
    return events


def encode_events(events: Iterable[Json]) -> bytes:
    return "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ).encode()


def reject_error(data: Json) -> None:
    if error := data.get("error"):
        message = error.get("message", error) if isinstance(error, dict) else error
        raise BadReply(f"The server answered with an error: {message}", data)


def cut_short() -> BadReply:
    return BadReply("The stream ended before the reply was finished.")


def add_usage(total: Any, more: Any) -> Any:
    """Sum two usage records, whatever fields a provider puts in them. Labels stay the first's."""
    if isinstance(total, dict) and isinstance(more, dict):
        return {key: add_usage(total.get(key), more.get(key)) for key in total | more}
    if {type(total), type(more)} in ({int}, {float}, {int, float}, {list}):
        return total + more
    return more if total is None else total
