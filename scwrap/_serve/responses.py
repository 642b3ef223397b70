"""What the proxy sends back."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any
from urllib.parse import quote

from starlette.responses import JSONResponse, Response

from scwrap._backends.faults import BackendError, diagnose
from scwrap._backends.formats.base import Json
from scwrap._backends.formats.sse import encode_event
from scwrap._result import Result, as_json
from scwrap._serve.guard import Refusal
from scwrap._serve.upstream import UpstreamError, UpstreamTransport
from scwrap._voting.confidence import rounded_down
from scwrap._wrap.winner import Winner

KEEP_ALIVE_SECONDS = 5
LONGEST_ANSWER = 1_000  # In a header, once it is encoded.

# These belong to one connection, or to this server.
_NOT_PASSED_ON = (
    *("connection", "keep-alive", "proxy-", "te", "trailer", "transfer-encoding", "upgrade"),
    *("host", "expect", "date", "server", "origin", "sec-fetch-", "access-control-", "x-scwrap-"),
)


def passed_on(headers: Mapping[str, str], *others: str) -> dict[str, str]:
    dropped = (*_NOT_PASSED_ON, *others)
    prefixes = tuple(name for name in dropped if name.endswith("-"))
    return {k: v for k, v in headers.items() if k not in dropped and not k.startswith(prefixes)}


def from_upstream(headers: Any, *others: str) -> dict[str, str]:
    """As their bytes came, which need not be ASCII."""
    raw = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in headers.raw}
    return passed_on(raw, *others)


def vote_headers(result: Result[Any]) -> dict[str, str]:
    answer = "" if result.answer is None else result.answer
    text = answer if isinstance(answer, str) else json.dumps(as_json(answer), ensure_ascii=False)
    text = text[:LONGEST_ANSWER]
    while len(encoded := quote(text, safe="", errors="replace")) > LONGEST_ANSWER:
        text = text[: len(text) * 9 // 10]
    return {
        "x-scwrap-answer": encoded,
        "x-scwrap-agreement": f"{result.agreement:.4g}",
        "x-scwrap-confidence": f"{rounded_down(result.confidence):.15g}",
        "x-scwrap-samples": str(len(result.samples)),
        "x-scwrap-stop-reason": result.stop_reason,
    }


def with_winner(winner: Winner) -> Response:
    headers = from_upstream(winner.headers()) | vote_headers(winner.result)
    return Response(winner.content, headers=headers)


def with_error(error: Exception) -> Response:
    if not isinstance(error, UpstreamError):
        status, body = _described(error)
        return JSONResponse(body, status, {} if status < 500 else {"x-should-retry": "false"})
    headers = from_upstream(error.headers, "content-length", "content-encoding")
    if UpstreamTransport.retries.allow(diagnose(error)):  # We have, and retries would multiply.
        headers["x-should-retry"] = "false"
    return Response(error.content, error.status_code or 502, headers)


async def late_stream(vote: asyncio.Task[Winner]) -> AsyncIterator[bytes]:
    """A stream whose headers went before the vote had ended."""
    try:
        while not vote.done():
            yield b": keep-alive\n\n"
            await asyncio.wait([vote], timeout=KEEP_ALIVE_SECONDS)
        winner = vote.result()
    except Exception as error:
        yield encode_event(_described(error)[1])
        return
    finally:
        vote.cancel()
    for name, value in vote_headers(winner.result).items():
        yield f": {name}: {value}\n".encode()
    yield b"\n" + (winner.content if winner.is_stream else b"data: %b\n\n" % winner.content)


def _described(error: Exception) -> tuple[int, Json]:
    """A status, and a body that both providers' clients can read."""
    fault, message = diagnose(error), str(error)
    status = 504 if fault.is_timeout else 502
    if isinstance(error, Refusal):
        status = error.status
    elif isinstance(error, BackendError):
        own = error.body.get("error") if isinstance(error.body, dict) else None
        if isinstance(own, dict):
            return status, {"type": "error", "error": own}
        message += f": {error.body}" if error.body else ""
    elif not isinstance(error, TimeoutError):  # Its message could quote anything.
        message = f"The upstream gave no reply ({type(error).__name__})."
    kind = "invalid_request_error" if status < 500 else "api_error"
    return status, {"type": "error", "error": {"type": kind, "message": f"scwrap: {message}"}}
