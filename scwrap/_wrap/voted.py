"""A call that is voted on, from the SDK's request to an HTTP response that holds the winner."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from scwrap._answers.reader import Reader
from scwrap._backends.formats.base import Choice
from scwrap._backends.plan import Plan
from scwrap._backends.server import ServerSource
from scwrap._options import WrapOptions
from scwrap._sample import Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import Judge, hold_vote
from scwrap._sampling.observers import announce, vote_span
from scwrap._sampling.source import describe
from scwrap._wrap import internals
from scwrap._wrap.request import Request
from scwrap._wrap.results import attach
from scwrap._wrap.transport import SdkTransport
from scwrap._wrap.winner import Winner, winner_of


async def vote_on(request: Request) -> Any:
    start, options = time.monotonic(), request.settings.options
    transport = SdkTransport(request.client, request.path, request.http, request.returns["cast_to"])
    source = ServerSource(Plan(request.wire, transport, request.body, options), keeps_replies=True)
    check = partial(_checked, request, source) if request.parse else None
    winner = await find_winner(source, options, request.settings.judge, check)
    made = type(winner.response)(
        200, headers=winner.headers(), content=winner.content, request=winner.response.request
    )
    made.elapsed = timedelta(seconds=time.monotonic() - start)
    return attach(made, winner.result)


async def find_winner(
    source: ServerSource,
    options: WrapOptions,
    judge: Judge | None,
    check: Callable[[int, Sample], Sample] | None = None,
) -> Winner:
    """The vote behind both `wrap` and the proxy."""
    plan = source.plan
    prompt, definitions = plan.wire.prompt(plan.body), plan.wire.definitions(plan.body)
    inbox = Inbox(
        Reader(prompt, options.get("answer"), options.get("fields"), definitions), options, check
    )
    with vote_span() as results:
        vote = await hold_vote(source, inbox, prompt=prompt, judge=judge, at_least=plan.callers_n)
        results.append(vote.result)
        winner = await winner_of(vote, source)
    await announce(winner.result, options)
    return winner


def _checked(request: Request, source: ServerSource, index: int, sample: Sample) -> Sample:
    """Bar a sample that the caller's `parse` would reject."""
    if sample.error:
        return sample
    reply, position = source.requests.replies[index]
    data = request.wire.response([Choice(reply.data, position)], None)
    try:
        cast_to = request.returns["cast_to"]
        request.parsed(internals.as_model(request.client, data, cast_to, reply.response))
    except Exception as error:
        problem = "truncated" if sample.truncated else f"invalid: {describe(error)}"
        return replace(sample, error=problem)
    return sample
