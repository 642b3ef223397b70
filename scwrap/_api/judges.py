"""From `judge=` to a source of the judge's reply."""

import inspect
from collections.abc import Callable
from functools import partial

from scwrap._api.models import resolve
from scwrap._backends.backend import Backend, BaseBackend, Call
from scwrap._backends.function import FunctionSource
from scwrap._backends.limits import LimitedSource
from scwrap._backends.plan import Plan
from scwrap._backends.server import ServerSource
from scwrap._options import ModelOptions, PollOptions
from scwrap._sampling.caller import as_caller, callers_thread
from scwrap._sampling.loop import Judge
from scwrap._sampling.source import Source

_ONCE: ModelOptions = {"n": 1, "weighting": "majority"}


def judge_of(options: PollOptions, same: Judge | None = None) -> Judge | None:
    """`same` asks the vote's own model, where it has one."""
    judge = options.get("judge")
    if judge is None:
        return None
    if judge == "same":
        if same is None:
            raise ValueError(
                'judge="same" needs a model, and poll has none. Pass a model or a function.'
            )
        return same
    if callable(judge) and not isinstance(judge, Backend):
        return partial(_ask_function, judge)
    return partial(ask_backend, resolve(judge))


async def ask_backend(backend: BaseBackend, question: str, vote: Source) -> Source:
    call = Call([{"role": "user", "content": question}], {}, _ONCE)
    return _within_limits(await backend.source(call), vote)


async def ask_same_server(question: str, vote: Source) -> Source:
    assert isinstance(vote, ServerSource)
    wire, transport = vote.plan.wire, vote.plan.transport
    plan = Plan(wire, transport, wire.question(vote.plan.body, question), _ONCE)
    return _within_limits(ServerSource(plan), vote)


async def _ask_function(judge: Callable[[str], object], question: str, vote: Source) -> Source:
    async def in_callers_thread(_: int) -> object:
        verdict = await as_caller(judge, question)
        return await verdict if inspect.isawaitable(verdict) else verdict

    if callers_thread.get():
        return _within_limits(
            FunctionSource(in_callers_thread, in_callers_thread, None, _ONCE), vote
        )
    return _within_limits(FunctionSource(lambda _: judge(question), judge, None, _ONCE), vote)


def _within_limits(judge: LimitedSource, vote: Source) -> Source:
    if isinstance(first := vote.members[0], LimitedSource):
        judge.allowance = first.allowance
    return judge
