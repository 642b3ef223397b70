"""A long prompt is paid for once."""

import asyncio

import anthropic
import openai
import pytest
from billing import QUEUE, Billing
from scripted import Provider, Say, error
from test_servers import rejects

import scwrap
from scwrap._evaluation.clock import VirtualTimeLoop

LONG = "The ledger was checked again. " * 400  # 3,000 tokens.
MARKER = {"type": "ephemeral"}


def run(work):
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(work)


def user(text):
    return [{"role": "user", "content": text}]


def provider_and_call(route, **options):
    provider = Billing(lambda: Say("The answer is 42.", length=200))
    kind = anthropic.AsyncAnthropic if route == "messages" else openai.AsyncOpenAI
    client = scwrap.wrap(provider.client(kind), **options)

    def call(messages, **more):
        if route == "messages":
            return client.messages.create(model="m", max_tokens=999, messages=messages, **more)
        if route == "responses":
            return client.responses.create(model="m", input=messages)
        return client.chat.completions.create(model="m", messages=messages)

    return provider, call


@pytest.mark.parametrize("n", [5, scwrap.Adaptive(eager=True)])
@pytest.mark.parametrize("route", ["messages", "responses", "chat"])
def test_one_request_writes_the_cache_and_the_others_start_as_it_begins(route, n):
    provider, call = provider_and_call(route, n=n)
    usage = scwrap.result_of(run(call(user(LONG)))).usage
    assert [written > 0 for _, written, _ in provider.prompts] == [True] + [False] * (
        usage.requests - 1
    )
    assert all(QUEUE < time < 2 * QUEUE for time in provider.times[1:])  # Not at the keep-alive.
    assert usage.cached_tokens == 3000 * (usage.requests - 1)
    assert all((body.get("messages") or body["input"]) == user(LONG) for body in provider.bodies)


@pytest.mark.parametrize("route", ["messages", "responses"])
def test_nothing_waits_when_the_prompt_is_short_or_its_prefix_is_warm(route):
    provider, call = provider_and_call(route)
    follow_up = [*user(LONG), {"role": "assistant", "content": "42"}, *user("Are you sure?")]

    async def calls():
        await call(user("What is 6 times 7?"))
        await call(user(LONG))
        await call(follow_up)
        await asyncio.sleep(600)
        await call(follow_up)

    run(calls())
    starts = [len(set(provider.times[first : first + 3])) for first in (0, 3, 6, 9)]
    assert starts == [1, 2, 1, 2]
    assert "cache_control" not in provider.bodies[0]


def test_the_callers_own_markers_are_left_to_do_the_caching():
    provider, call = provider_and_call("messages")
    system = [{"type": "text", "text": LONG, "cache_control": MARKER | {"ttl": "1h"}}]
    run(call(user("How many?"), system=system))
    assert all("cache_control" not in b and b["system"] == system for b in provider.bodies)
    assert [cached for _, _, cached in provider.prompts] == [0, 3000, 3000]


def test_one_sample_asks_for_no_cache():
    provider, call = provider_and_call("messages", n=1)
    run(call(user(LONG)))
    assert provider.bodies == [{"model": "m", "max_tokens": 999, "messages": user(LONG)}]


@pytest.mark.parametrize(("model", "asks"), [("anthropic/claude-sonnet-5-6", True), ("gpt", False)])
async def test_claude_behind_a_gateway_is_asked_to_cache(model, asks):
    provider = Provider()
    await scwrap.wrap(provider.openai()).chat.completions.create(model=model, messages=user(LONG))
    assert provider.bodies[0].get("cache_control") == (MARKER if asks else None)


async def test_a_refusal_of_caching_is_negotiated():
    provider = Provider(rule=rejects("cache_control", error(400, "Extra inputs are not permitted")))
    create = scwrap.wrap(provider.anthropic()).messages.create
    calls = [await create(model="m", max_tokens=9, messages=user(LONG * i)) for i in (1, 2)]
    first, second = map(scwrap.result_of, calls)
    assert (first.agreement, first.usage.failed, second.usage.failed) == (1, 1, 0)
    assert "cache_control" in first.notes[0]


@pytest.mark.parametrize("n", [1, scwrap.Adaptive()])
@pytest.mark.parametrize("shared", [{"system": LONG}, {"examples": [(LONG, "42"), ("And?", "4")]}])
@pytest.mark.parametrize("kind", [anthropic.AsyncAnthropic, openai.AsyncOpenAI])
def test_what_a_runs_prompts_share_is_written_once(kind, shared, n):
    provider = Billing(lambda: Say("The answer is 42.", length=200))
    backend = scwrap.AnthropicBackend if kind is anthropic.AsyncAnthropic else scwrap.OpenAIBackend
    model = backend("m", client=provider.client(kind))

    async def votes():
        prompts = [f"What is {number} plus 1?" for number in range(20)]
        return [x async for _, x in scwrap.complete_many(prompts, model, n=n, **shared)]

    assert {result.answer for result in run(votes())} == {"42"}
    assert sum(cached < 3000 for _, _, cached in provider.prompts) == 1
    assert max(provider.times) < 2 * QUEUE


async def test_a_server_that_never_caches_is_soon_not_waited_for():
    provider = Provider([Say("42", prompt=(3000, 0, 0), delay=0.01)])
    create = scwrap.wrap(provider.openai()).responses.create
    for number in range(8):
        await create(model="m", input=f"{number} {LONG}")
    assert ("stream" in provider.bodies[0], provider.most_in_flight) == (True, 3)
