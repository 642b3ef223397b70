import asyncio
import itertools
import socket
from contextlib import aclosing

import openai
import pytest
from scripted import KEY, Provider, Say, error

import scwrap


class Echo:
    """Answers with the number that the prompt begins with, after `wait(number)`."""

    def __init__(self, wait=lambda number: asyncio.sleep(0)):
        self.wait, self.asked = wait, []
        self.in_flight = self.most_in_flight = 0

    async def sample(self, messages, **params):
        number = int(messages[-1]["content"].split()[0])
        self.asked.append(number)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await self.wait(number)
        finally:
            self.in_flight -= 1
        return f"The answer is {number}."


def prompts(count=None):
    return (f"{number} is what?" for number in itertools.islice(itertools.count(), count))


async def outcomes(*arguments, **options):
    return {index: outcome async for index, outcome in scwrap.complete_many(*arguments, **options)}


def hosted(rule):
    provider = Provider(rule=lambda body: rule(int(body["messages"][-1]["content"].split()[0])))
    return provider, scwrap.OpenAIBackend("m", client=provider.openai(max_retries=0))


async def test_each_prompt_gets_its_own_result():
    found = await outcomes(prompts(200), Echo(), answer=int)
    assert {index: result.answer for index, result in found.items()} == {i: i for i in range(200)}


async def test_no_prompts_yield_nothing():
    assert await outcomes([], Echo()) == {}


async def test_a_slow_prompt_holds_up_no_other():
    others_done, order = asyncio.Event(), []
    model = Echo(lambda number: others_done.wait() if number == 0 else asyncio.sleep(0))
    async for index, _ in scwrap.complete_many(prompts(20), model, n=1, concurrency=2):
        order.append(index)
        if len(order) == 19:
            others_done.set()
    assert order == [*range(1, 20), 0]


async def test_results_are_yielded_while_an_async_source_waits():
    answered = asyncio.Event()

    async def source():
        yield "1 is what?"
        await answered.wait()
        yield "2 is what?"

    seen = []
    async for _, result in scwrap.complete_many(source(), Echo()):
        seen.append(result.answer)
        answered.set()
    assert seen == ["1", "2"]


async def test_an_endless_source_is_read_only_as_fast_as_results_are_taken():
    source = prompts()
    async with aclosing(scwrap.complete_many(source, Echo(), concurrency=5)) as votes:
        await anext(votes)
        await asyncio.sleep(0.05)
    assert next(source) == "5 is what?"


@pytest.mark.parametrize(("options", "most"), [({"concurrency": 7}, 7), ({}, 64)])
async def test_the_limit_on_requests_holds_across_prompts(options, most):
    model = Echo(lambda _: asyncio.sleep(0.02))
    await outcomes(prompts(30), model, n=5, **options)
    assert model.most_in_flight == most


async def test_the_rate_limit_holds_across_prompts():
    model = Echo()
    async with aclosing(scwrap.complete_many(prompts(), model, n=2, rate_limit=6)) as votes:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.2):
                async for _ in votes:
                    pass
    assert len(model.asked) == 6


async def test_with_a_timeout_no_vote_is_begun_only_to_wait_its_turn():
    model = Echo(lambda _: asyncio.sleep(0.001))
    await outcomes(prompts(6), model, n=4, concurrency=4, timeout=60)
    assert model.asked == sorted(model.asked)


async def test_with_a_timeout_the_run_widens_once_the_server_is_seen_to_take_n():
    provider, model = hosted(lambda _: Say("42", delay=0.05))
    await outcomes(prompts(9), model, n=8, concurrency=4, timeout=60)
    assert provider.most_in_flight == 4


async def test_a_failed_prompt_yields_its_error_and_the_rest_go_on():
    _, model = hosted(lambda number: error(400, "Too long.") if number == 1 else None)
    found = await outcomes([*prompts(3), "", None], model, n=2)
    kinds = [scwrap.Result, openai.BadRequestError, scwrap.Result, ValueError, TypeError]
    assert [type(found[index]) for index in range(5)] == kinds


def after(requests, fault):
    """A server that answers so many requests, and then fails every one."""
    provider, model = hosted(lambda _: fault if len(provider.bodies) > requests else None)
    return provider, model


@pytest.mark.parametrize("fault", [error(401), error(429, code="insufficient_quota")], ids=str)
async def test_an_error_about_the_account_is_raised_after_the_finished_results(fault):
    provider, model = after(3, fault)
    seen = []
    with pytest.raises(openai.APIStatusError):
        async for index, _ in scwrap.complete_many(prompts(), model, n=1, concurrency=1):
            seen.append(index)
    assert (seen, len(provider.bodies)) == ([0, 1, 2], 4)


@pytest.mark.parametrize("answered", [0, 20])
@pytest.mark.parametrize(
    "fault",
    [
        error(503),
        error(404),
        error(422, type="budget_exceeded"),
        error(400, "You have reached your specified API usage limits."),
        error(418, "Never seen before."),
    ],
    ids=lambda fault: str(fault.status),
)
async def test_an_error_that_every_prompt_meets_stops_the_run_whatever_its_code(fault, answered):
    provider, model = after(answered, fault)
    with pytest.raises(openai.APIStatusError, match="prompts in a row failed"):
        await outcomes(prompts(2000), model)
    assert len({body["messages"][-1]["content"] for body in provider.bodies}) < 200
    assert len(provider.bodies) < 500


@pytest.mark.parametrize("concurrency", [1, 64])
@pytest.mark.parametrize("status", [400, 403, 404])
@pytest.mark.parametrize("bad", [{0}, {5, 6}, set(range(10, 110))], ids=["first", "two", "a block"])
async def test_prompts_that_are_at_fault_themselves_fail_alone(bad, status, concurrency):
    _, model = hosted(lambda number: error(status) if number in bad else None)
    found = await outcomes(prompts(120), model, n=1, concurrency=concurrency)
    assert {i for i, outcome in found.items() if isinstance(outcome, Exception)} == bad
    assert len(found) == 120


async def test_a_401_for_one_prompt_among_others_that_succeed_fails_alone():
    _, model = hosted(lambda number: error(401) if number == 1 else Say("42", delay=0.02))
    found = await outcomes(prompts(9), model, n=1)
    assert [i for i, outcome in found.items() if isinstance(outcome, Exception)] == [1]


async def test_a_short_run_on_an_unknown_model_raises():
    model = scwrap.OpenAIBackend("m", client=Provider([error(404)]).openai())
    with pytest.raises(openai.NotFoundError):
        await outcomes(prompts(2), model)


async def test_a_server_that_never_answered_stops_the_run():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        async with openai.AsyncOpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
            with pytest.raises(openai.APIConnectionError):
                await outcomes(prompts(), scwrap.OpenAIBackend("m", client=client), concurrency=2)


async def test_a_blip_fails_its_prompts_but_an_outage_stops_the_run():
    import httpx2

    down = httpx2.ConnectError("refused")
    provider, model = hosted(lambda n: down if n in (10, 11) or len(provider.bodies) > 30 else None)
    failed = []
    with pytest.raises(openai.APIConnectionError):
        async for index, outcome in scwrap.complete_many(prompts(), model, n=1, concurrency=4):
            failed += [index] * isinstance(outcome, Exception)
    assert sorted(failed)[:3] == [10, 11, 30]


async def test_an_error_in_the_source_loses_no_vote_under_way():
    def source():
        yield from prompts(3)
        raise KeyError("source")

    seen = []
    with pytest.raises(KeyError):
        async for index, _ in scwrap.complete_many(source(), Echo()):
            seen.append(index)
    assert sorted(seen) == [0, 1, 2]


async def test_breaking_out_leaves_no_task():
    before = asyncio.all_tasks()
    model = Echo(lambda number: asyncio.sleep(60 if number else 0))
    async for _ in scwrap.complete_many(prompts(), model, n=1):
        break
    async with asyncio.timeout(5):
        while asyncio.all_tasks() != before:  # noqa: ASYNC110
            await asyncio.sleep(0)
    assert model.in_flight == 0 < model.most_in_flight


async def test_cancelling_the_consumer_leaves_no_task():
    before, model = asyncio.all_tasks(), Echo(lambda _: asyncio.sleep(60))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(outcomes(prompts(), model), 0.1)
    assert (model.in_flight, asyncio.all_tasks()) == (0, before)


async def test_the_progress_bar_goes_to_standard_error(capsys):
    await outcomes(list(prompts(3)), Echo(), progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "3/3" in printed.err) == ("", True)


def test_bad_arguments_are_refused_at_the_call():
    with pytest.raises(TypeError, match=r"use scwrap\.complete"):
        scwrap.complete_many("one prompt", Echo())
    with pytest.raises(ValueError, match="concurrency"):
        scwrap.complete_many(["a"], Echo(), concurrency=0)
