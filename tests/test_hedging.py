"""A vote that a caller is waiting for answers sooner, and draws nothing that cannot matter."""

import asyncio
import itertools
import random

import pytest
from fit_hedging import minority_wins
from scripted import QUESTION, Provider, Say
from test_caching import run

import scwrap
from scwrap import Adaptive, Sample

FRUGAL = Adaptive(hedge=False)


class Model:
    """Gives each (seconds, reply) of a script in turn."""

    def __init__(self, script):
        self.script, self.drawn = iter(script), 0

    async def sample(self, *_, **__):
        seconds, reply = next(self.script)
        self.drawn += 1
        await asyncio.sleep(seconds)
        return reply


def split(seed):
    chance = random.Random(seed)
    while True:
        yield chance.lognormvariate(0, 0.4), f"Final answer: {chance.choice('1112')}"


async def timed(work):
    start = asyncio.get_running_loop().time()
    return await work, asyncio.get_running_loop().time() - start


def test_a_waiting_caller_gets_the_answer_sooner_and_a_run_draws_no_spare_samples():
    async def costs(ask):
        models = [Model(split(seed)) for seed in range(200)]
        seconds = [(await timed(ask(model)))[1] for model in models]
        return sum(seconds), sum(model.drawn for model in models)

    async def in_a_run(model):
        return [result async for result in scwrap.complete_many(["?"], model)]

    hedged = run(costs(lambda model: scwrap.complete("?", model)))
    frugal = run(costs(lambda model: scwrap.complete("?", model, n=FRUGAL)))
    assert hedged[0] < 0.85 * frugal[0]
    assert run(costs(in_a_run))[1] == frugal[1]


@pytest.mark.parametrize("rule", [Adaptive(), Adaptive(eager=True)])
def test_one_straggler_does_not_hold_up_a_vote(rule):
    model = Model([(1, "42"), (900, "42"), *[(1, "42")] * 38])
    result, seconds = run(timed(scwrap.poll(model.sample, n=rule)))
    assert (result.answer, result.usage.cancelled, seconds < 5) == ("42", 1, True)


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_a_quick_minority_wins_no_more_often_than_under_the_frugal_rule(jitter):
    hedged, frugal = (minority_wins(rule, 400, jitter=jitter) for rule in (Adaptive(), FRUGAL))
    assert hedged <= frugal + 0.01


async def test_only_the_spare_requests_are_streams_so_that_cancelling_stops_them():
    provider = Provider([Say(f"The answer is {x}.", delay=0.01) for x in (1, 2, *[1] * 20)])
    await scwrap.wrap(provider.anthropic()).messages.create(
        model="m", max_tokens=9, messages=QUESTION
    )
    assert [bool(body.get("stream")) for body in provider.bodies[:5]] == [False] * 3 + [True] * 2


async def test_long_replies_that_all_differ_stop_at_the_output_budget():
    model = Model((0, Sample(f"Final answer: {i}", tokens=30_000)) for i in itertools.count())
    result = await scwrap.poll(model.sample)
    assert (result.stop_reason, len(result.samples)) == ("output_budget", 26)
    assert "output_budget" in result.notes[0]


def cut_off(tokens):
    return 0, Sample("Let me think", tokens=tokens, truncated=True)


async def test_a_model_that_has_answered_is_given_time_on_a_hard_question():
    model = Model([*[(0, "42")] * 3, *[cut_off(100)] * 20, *[(0, "7")] * 20])
    assert [(await scwrap.complete("?", model)).answer for _ in range(2)] == ["42", "7"]


@pytest.mark.parametrize(("tokens", "costs"), [(50, [5, 5, 5]), (16_000, [12, 5, 5])])
async def test_a_cap_that_is_too_low_stays_cheap(tokens, costs):
    model = Model([*[(0, "42")] * 3, *[cut_off(tokens)] * 99])
    await scwrap.complete("?", model, max_tokens=99_000)  # Answers under another cap say nothing.
    results = [await scwrap.complete("?", model, max_tokens=tokens) for _ in costs]
    assert [len(result.samples) for result in results] == costs


@pytest.mark.parametrize("is_sync", [False, True])
async def test_a_vote_inside_a_sample_draws_one_unless_told_otherwise(is_sync):
    import openai
    from test_wrap import CHAT, chat_text, done

    provider = Provider(max_n=1)
    client = scwrap.wrap(provider.client(openai.OpenAI if is_sync else openai.AsyncOpenAI))

    async def draw():
        return chat_text(await done(client.chat.completions.create(**CHAT, temperature=0)))

    result = await scwrap.poll(draw)
    assert [body["temperature"] for body in provider.bodies] == [0.7] * 3
    assert "inside another" in result.notes[0]
    client = scwrap.wrap(client, n=2)
    with pytest.warns(UserWarning, match="multiply"):
        await scwrap.poll(draw)
    assert len(provider.bodies) == 3 + 6
