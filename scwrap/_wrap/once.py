"""A call that goes once, unvoted. The SDK sends it as it would without us."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from scwrap._answers.reader import Reader
from scwrap._answers.reading import Reading, broken
from scwrap._backends.no_vote import NoVote
from scwrap._result import Result
from scwrap._sample import Sample
from scwrap._sampling.bill import RequestRecord
from scwrap._voting.count import count
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides
from scwrap._wrap.internals import http_response_of
from scwrap._wrap.request import Request
from scwrap._wrap.results import attach

_UNREAD = "passed on unread"


def send_once(request: Request, why: NoVote) -> Any:
    why.warn()

    def parse(response: Any) -> Any:
        return attach(request.parsed(response), _result(request, why, response))

    return request.send(parse)


def label(request: Request, why: NoVote, response: Any) -> Any:
    """Give a stream or a raw response, which we have not read, a result that says why."""
    if (http := http_response_of(response)) is not None:
        attach(http, _result(request, why, None))
    return response


def _result(request: Request, why: NoVote, response: Any) -> Result[Any]:
    wire, body, options = request.wire, request.body, request.settings.options
    record = RequestRecord(range(1), body.get("model"), sent=0, outcome="answered")
    sample, reading = Sample("", error=_UNREAD), broken(_UNREAD)
    # The call has had its effect, so nothing here may keep its response from the caller.
    with suppress(Exception):
        data = response.to_dict(warnings=False)
        record.tokens = wire.tokens(data.get("usage") or {})
        if isinstance(first := wire.samples(data, body)[0], Sample):
            sample = first
            reader = Reader(wire.prompt(body), options.get("answer"), options.get("fields"))
            if isinstance(read := reader.read(sample), Reading) and not read.error:
                reading = read
    result = count(Sides([ReadSample(0, sample, reading)], {})).result
    return replace(result, stop_reason=why.reason, usage=record.usage, notes=(why.note,))
