"""A completion call, as the SDK hands it to `client.post`."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from scwrap._backends.formats.base import Format, Json
from scwrap._backends.formats.chat import Chat, Completions
from scwrap._backends.formats.messages import Messages
from scwrap._backends.formats.responses import Responses
from scwrap._backends.no_vote import NoVote, why_no_vote
from scwrap._options import WrapOptions
from scwrap._sampling.loop import Judge
from scwrap._wrap import internals
from scwrap._wrap.results import attach, result_of
from scwrap._wrap.transport import speaking_sse

FORMATS = {wire.path: wire for wire in (Chat(), Completions(), Responses(), Messages())}
_BATCHES = ("/batches", "/v1/messages/batches")


class Settings(NamedTuple):
    """What `wrap` gives a client."""

    options: WrapOptions
    judge: Judge | None
    run_blocking: Callable[[Coroutine[Any, Any, Any]], Any]


@dataclass(frozen=True, slots=True)
class Request:
    client: Any
    settings: Settings
    wire: Format
    path: str
    body: Json
    #: The SDK's options for this call: headers, query parameters, a timeout.
    http: Json
    #: The type of response that the SDK should make, and whether it is a stream.
    returns: Json
    #: What the SDK's `parse` methods do to a response.
    parse: Callable[[Any], Any] | None
    no_vote: NoVote | None
    #: False if the caller's `when` turned it down.
    is_wanted: bool

    def send(self, parse: Callable[[Any], Any] | None) -> Any:
        """Have the SDK send it once, as it would without us."""
        options = self.http | ({"post_parser": parse} if parse else {})
        return self.client.post(self.path, body=self.body, options=options, **self.returns)

    def parsed(self, response: Any) -> Any:
        return self.parse(response) if self.parse else response

    def returned(self, http_response: Any) -> Any:
        """What the caller gets for an HTTP response that carries a vote."""
        result = result_of(http_response)

        def parse(response: Any) -> Any:
            return attach(self.parsed(response), result)

        return internals.as_returned(
            self.client, http_response, self.path, self.http, self.returns, parse
        )


def intercept(
    client: Any, settings: Settings, path: str, arguments: Mapping[str, Any]
) -> Request | None:
    """The completion that `client.post(path, **arguments)` asks for, if it asks for one."""
    route = "/" + path.partition("?")[0].strip("/")
    if route not in FORMATS or not isinstance(arguments.get("body"), Mapping):
        if route in FORMATS or route in _BATCHES:
            NoVote("not_votable", "a batch" if route in _BATCHES else "a body of bytes").warn()
        return None
    http = dict(arguments.get("options") or {})
    parse, extra = http.pop("post_parser", None), http.pop("extra_json", None) or {}
    body = internals.body_as_sent(client, {**arguments["body"], **extra})
    returns = {
        "cast_to": arguments["cast_to"],
        "stream": arguments.get("stream", False),
        "stream_cls": arguments.get("stream_cls"),
    }
    no_vote = why_no_vote(body, billed_tools=settings.options.get("billed_tools", False))
    when = settings.options.get("when")
    is_wanted = when is None or bool(when(dict(body)))
    client = speaking_sse(client) if is_wanted and not no_vote else client
    return Request(
        client, settings, FORMATS[route], path, body, http, returns, parse, no_vote, is_wanted
    )
