"""A call that goes once, unvoted. The SDK sends it as it would without us."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from scwrap._api.vote import vote
from scwrap._backends.hazards import Hazard
from scwrap._result import Result, Usage
from scwrap._sample import Sample
from scwrap._wrap.request import Request
from scwrap._wrap.results import attach, http_response_of


def send_once(request: Request, hazard: Hazard) -> Any:
    hazard.warn()

    def parse(response: Any) -> Any:
        return attach(request.parsed(response), _result(request, hazard, response))

    options = request.http | {"post_parser": parse}
    return request.client.post(request.path, body=request.body, options=options, **request.returns)


def label(request: Request, hazard: Hazard, response: Any) -> Any:
    """Give a stream or a raw response, which we have not read, a result that says why."""
    if (http := http_response_of(response)) is not None:
        attach(http, _result(request, hazard, None))
    return response


def _result(request: Request, hazard: Hazard, response: Any) -> Result[Any]:
    wire, body = request.wire, request.body
    sample, usage = Sample("", error="passed on unread"), Usage(requests=1)
    # The call has had its effect, so nothing here may keep its response from the caller.
    with suppress(Exception):
        data = response.to_dict(warnings=False)
        usage = Usage(*wire.tokens(data.get("usage") or {}), requests=1)
        sample = wire.samples(data, body)[0]
    try:
        answer, fields = request.options.get("answer"), request.options.get("fields")
        result = vote([sample], prompt=wire.prompt(body), answer=answer, fields=fields)
    except Exception:
        result = vote([replace(sample, error="passed on unread")])
    return replace(result, stop_reason=hazard.reason, usage=usage, notes=(hazard.note,))
