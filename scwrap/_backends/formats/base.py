"""What every wire format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

from scwrap._answers.reader import Definitions
from scwrap._messages import Prompt
from scwrap._sample import Missing, Sample
from scwrap._sampling.bill import Tokens

Json: TypeAlias = dict[str, Any]
Body: TypeAlias = Mapping[str, Any]


NO_ENDING = "no finish reason"


class BadReply(Exception):
    """An HTTP 200 that holds no sample.

    It `is_usable` if the SDK would have handed it to the caller as a reply, however poor.
    """

    def __init__(self, message: str, body: object = None, *, is_usable: bool = False) -> None:
        super().__init__(message)
        self.body, self.is_usable = body, is_usable


class Choice(NamedTuple):
    """Where a sample is: in a reply, as if not streamed, and at a place among its choices."""

    reply: Json
    position: int


class Assembler(Protocol):
    """Adds a stream up as it arrives, so that its events need not be kept."""

    def add(self, events: list[Json]) -> None: ...

    def reply(self, end: "StreamEnd") -> Json: ...


class StreamEnd(NamedTuple):
    is_cancelled: bool = False  # Then the choices that it had finished count.
    is_closed: bool = False  # The server marked its end, which shows that nothing was lost.


class Format(ABC):
    path: str
    #: Whether the provider takes a temperature and a seed, and gives logprobs.
    is_tunable = True
    #: What makes a stream report its usage.
    stream_options: ClassVar[Body] = {}
    #: What follows a stream's last event.
    stream_end = b""

    def allows_n(self, body: Body) -> bool:
        return False

    def allows_stream(self, body: Body) -> bool:
        return True

    def logprob_params(self, body: Body) -> Json:
        """What to add to get logprobs: nothing if the caller asked already, or there are none."""
        return {}

    def drop_logprobs(self, part: Json) -> None:  # noqa: B027
        """Take the logprobs out of a reply or an event."""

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
    def assembler(self, *, keeps_logprobs: bool) -> Assembler:
        """Unless it `keeps_logprobs`, it may keep only their mean and their number."""

    def shows_work(self, event: Json) -> bool:
        """Whether an event shows that the server has read the prompt."""
        return True

    @abstractmethod
    def samples(self, reply: Json, body: Body) -> Sequence[Sample | Missing]: ...

    @abstractmethod
    def tokens(self, usage: Body) -> Tokens: ...

    def usage_for(self, read: int, written: int) -> Json:
        """A usage record of so many input and output tokens."""
        return {"input_tokens": read, "output_tokens": written}

    def usage_of(self, choice: Choice, sample: Sample) -> Json | None:
        """The usage that this sample would have had by itself."""
        return choice.reply.get("usage")

    def response(self, choices: Sequence[Choice], usage: Json | None) -> Json:
        """A reply that holds just these choices."""
        return choices[0].reply | ({"usage": usage} if usage else {})

    @abstractmethod
    def replay(
        self, streams: Sequence[tuple[Choice, Iterable[Json]]], usage: Json | None, body: Body
    ) -> Iterator[Json]:
        """The events of just these choices, from the events of the streams that held them."""


def reject_error(data: Json, *, is_usable: bool = False) -> None:
    if error := data.get("error"):
        message = error.get("message", error) if isinstance(error, dict) else error
        raise BadReply(f"The server answered with an error: {message}", data, is_usable=is_usable)


def cut_short(*, is_usable: bool) -> BadReply:
    return BadReply("The stream ended before the reply was finished.", is_usable=is_usable)


def count_in(usage: Body, *path: str) -> int:
    """A number in a usage record, or 0 where the server left it out."""
    value: Any = usage
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if type(value) in (int, float) else 0


def add_usage(total: Any, more: Any) -> Any:
    """Sum two of a provider's usage records, whatever their fields. Labels stay the first's."""
    if isinstance(total, dict) and isinstance(more, dict):
        return {key: add_usage(total.get(key), more.get(key)) for key in total | more}
    if {type(total), type(more)} in ({int}, {float}, {int, float}, {list}):
        return total + more
    return more if total is None else total
