"""The proxy's one route: a completion is voted on, and anything else passes through."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from scwrap._backends.formats.base import Format, Json
from scwrap._backends.limits import Limits
from scwrap._backends.no_vote import why_no_vote
from scwrap._backends.plan import Plan
from scwrap._backends.server import ServerSource
from scwrap._options import Adaptive, WrapOptions
from scwrap._serve import responses
from scwrap._serve.guard import Guard, Refusal
from scwrap._serve.upstream import Upstream, UpstreamTransport
from scwrap._wrap.request import FORMATS
from scwrap._wrap.voted import find_winner

T = TypeVar("T")

# How long a stream's headers wait for the vote.
HEADERS_SECONDS = 15

_COMPLETION = re.compile(
    r"(?:^|/v1|/openai|/deployments/[^/]+)(/chat/completions|/completions|/responses|/messages)/?$"
)


class Proxy:
    """An ASGI application. `max_tokens` is the cap for requests that set none."""

    def __init__(
        self, upstream: Upstream, options: WrapOptions, guard: Guard, max_tokens: int | None = None
    ) -> None:
        self._upstream, self._options, self._guard = upstream, options, guard
        self._max_tokens = max_tokens
        self._limits = Limits()  # The operator's, which all callers share.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._guard.check(request)
            content = await self._guard.body(request)
            response = await _while_connected(request, self._answer(request, content))
        except ClientDisconnect:
            return
        except Exception as error:
            response = responses.with_error(error)
        with suppress(ClientDisconnect):
            await response(scope, receive, send)

    async def _answer(self, request: Request, content: bytes) -> Response:
        path = request.scope["path"]
        if path == "/health":
            return JSONResponse({"status": "ok"})
        match = _COMPLETION.search(path) if request.method == "POST" else None
        wire = match and (FORMATS.get(match[1]) or FORMATS[f"/v1{match[1]}"])
        is_anthropics = "anthropic-version" in request.headers or bool(wire and not wire.is_tunable)
        raw_path, query = request.scope["raw_path"], request.scope["query_string"]
        target = self._upstream.target(raw_path, query, is_anthropics=is_anthropics)
        if not wire:
            return await self._pass_through(request, target, content, {})
        source = None
        if "content-encoding" not in request.headers:
            source = self._source(request, wire, target, _parsed(content))
        if not isinstance(source, ServerSource):
            told = {"x-scwrap-samples": "1", "x-scwrap-stop-reason": source or "not_votable"}
            return await self._pass_through(request, target, content, told)

        options = cast(WrapOptions, source.plan.options)
        if not source.plan.body.get("stream"):
            return responses.with_winner(await find_winner(source, options, None))
        vote = asyncio.create_task(find_winner(source, options, None))
        try:
            await asyncio.wait([vote], timeout=HEADERS_SECONDS)
        except asyncio.CancelledError:
            vote.cancel()
            raise
        if vote.done():
            return responses.with_winner(vote.result())
        return StreamingResponse(responses.late_stream(vote), media_type="text/event-stream")

    def _source(
        self, request: Request, wire: Format, target: httpx2.URL, body: Json
    ) -> ServerSource | str | None:
        """The source of a vote on `body`, or else why it goes once."""
        rule = _lowered(self._options.get("n", Adaptive()), request.headers.get("x-scwrap-n"))
        most = rule if isinstance(rule, int) else rule.max
        if most <= 1:
            return "off"
        headers = responses.passed_on(request.headers, "content-length")
        # If it is no request that we can read, the upstream is the one to say what is wrong.
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            if no_vote := why_no_vote(body, billed_tools=self._options.get("billed_tools", False)):
                return no_vote.reason
            if self._max_tokens and not any(name.startswith("max_") for name in body):
                body["max_output_tokens" if "input" in body else "max_tokens"] = self._max_tokens
            wire.definitions(body)
            if not isinstance(wire.prompt(body), str | list):
                return None
            transport = UpstreamTransport(self._upstream, target, headers)
            plan = Plan(wire, transport, body, self._options | {"n": rule})
            if plan.callers_n <= most:
                source = ServerSource(plan, keeps_replies=True)
                source.allowance = source.allowance._replace(limits=self._limits)
                return source
        return None

    async def _pass_through(
        self, request: Request, target: httpx2.URL, content: bytes, told: dict[str, str]
    ) -> Response:
        headers = responses.passed_on(request.headers, "content-length")
        reply = await self._upstream.send(request.method, target, headers, content)

        async def chunks() -> AsyncIterator[bytes]:
            try:
                async for chunk in reply.aiter_raw():
                    yield chunk
            finally:
                await asyncio.shield(reply.aclose())

        own = responses.from_upstream(reply.headers) | told
        return StreamingResponse(chunks(), reply.status_code, own)


def _parsed(content: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(content), dict):
            return body
    raise Refusal(400, "The body must be a JSON object.")


def _lowered(rule: int | Adaptive, asked: str | None) -> int | Adaptive:
    if asked is None:
        return rule
    if not re.fullmatch(r"(?i)off|[0-9]{1,9}", asked):
        raise Refusal(400, "x-scwrap-n must be a whole number, or off.")
    most = max(1, int(asked)) if asked.isdecimal() else 1
    return min(rule, most) if isinstance(rule, int) else replace(rule, max=min(rule.max, most))


async def _while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Cancel `work` if the caller hangs up, which is all that can arrive after the body."""
    task, hang_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        hang_up.cancel()
