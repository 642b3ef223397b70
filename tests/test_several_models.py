"""`model=[a, b]`: one vote, shared between models."""

import asyncio
import json
import math
import random
from itertools import count, cycle

import pandas
import pytest
from scripted import Provider, Say, answers, error
from test_caching import run

import scwrap
from scwrap import Adaptive, Sample
from scwrap._cli.main import main


class Model:
    def __init__(self, name, *replies, seconds=0, **facts):
        self.model, self.replies, self.seconds, self.facts = name, cycle(replies), seconds, facts
        self.calls = 0

    async def sample(self, messages, **params):
        self.calls += 1
        reply = next(self.replies)
        await asyncio.sleep(self.seconds)
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, Sample) else Sample(f"Answer: {reply}", **self.facts)


def hosted(gpt, claude):
    return [
        scwrap.OpenAIBackend("gpt-4o-mini", client=gpt.openai(max_retries=0)),
        scwrap.AnthropicBackend("claude-haiku-4-5", client=claude.anthropic(max_retries=0)),
    ]


def paths(answer):
    return [Say(f"Path {i}. The answer is {answer}.", length=100) for i in range(999)]


async def test_models_take_turns_and_each_sample_names_its_own():
    result = await scwrap.complete("?", [Model("a", 1), Model("b", 2), Model("c", 1)], n=7)
    assert [each.model for each in result.samples] == list("abcabca")
    assert (result.answer, result.notes) == ("1", ())


async def test_a_steady_mistake_no_longer_looks_sure():
    alone = await scwrap.complete("?", Model("a", 41))
    checked = await scwrap.complete("?", [Model("a", 41), Model("b", 42)])
    agreed = await scwrap.complete("?", [Model("a", 41), Model("b", 41)])
    assert checked.confidence < 0.6 < 0.95 < alone.confidence == agreed.confidence
    assert len(agreed.samples) == 3


@pytest.mark.parametrize("names", ["ab", "aa", (None, None)])
async def test_logprobs_of_different_models_are_not_weighed(names):
    models = [Model(names[0], 1, mean_logprob=-3), Model(names[1], 2, mean_logprob=-0.01)]
    result = await scwrap.complete("?", models, n=5)
    assert (result.answer, result.weighting) == ("1", "majority")
    assert len({each.model for each in result.samples}) == 2
    with pytest.raises(ValueError, match="logprobs cannot be compared"):
        await scwrap.complete("?", models, weighting="logprob")


@pytest.mark.parametrize("rule", [Adaptive(), Adaptive(caution=0.1), Adaptive(eager=True)])
def test_no_vote_settles_before_a_slow_model_is_heard(rule):
    quick, slow = [Model(name, 1, seconds=0.1) for name in "abc"], Model("d", 1, seconds=60)
    result = run(scwrap.complete("?", [*quick, slow], n=rule))
    assert [(each.model, each.answer) for each in result.samples] == [(x, "1") for x in "abcd"]


def test_a_quicker_model_gets_no_more_say():
    async def outcomes(seconds):
        found = []
        for seed in range(60):
            chance = random.Random(seed)
            quick = Model("a", *chance.choices([1, 2], [8, 2], k=20), seconds=seconds)
            slow = Model("b", *chance.choices([1, 2], [1, 9], k=20), seconds=1)
            result = await scwrap.complete("?", [quick, slow])
            found.append((result.answer, len(result.samples)))
        return found

    assert run(outcomes(0.55)) == run(outcomes(1.8))


async def test_a_model_whose_first_reply_is_cut_off_is_asked_again():
    late = Model("b", Sample("First we", truncated=True), 1)
    result = await scwrap.complete("?", [Model("a", 1), late], n=Adaptive(caution=0.3))
    assert ("b", "1") in [(each.model, each.answer) for each in result.samples]
    assert result.notes == ()


@pytest.mark.parametrize("n", [Adaptive(), 20])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("reply", [OSError("down"), Sample("First we", truncated=True)])
async def test_the_rest_go_on_without_a_model_and_claim_less(reply, place, n):
    models = [Model("a", 1)]
    models.insert(place, down := Model("b", reply))
    result = await scwrap.complete("?", models, n=n, concurrency=1)
    assert result.answer == "1" and 0 < result.confidence <= 0.5
    assert any("without an answer from b" in note for note in result.notes)
    assert down.calls <= (10 if isinstance(reply, Sample) else 4)


async def test_a_server_that_is_not_there_is_a_model_that_is_down(no_waits):
    result = await scwrap.complete("?", ["llamacpp:http://127.0.0.1:9", Model("a", 1)])
    assert result.answer == "1" and result.confidence <= 0.5
    with pytest.raises(OSError, match="down"):
        await scwrap.complete("?", [Model(name, OSError("down")) for name in "ab"])


async def test_each_model_keeps_its_own_requests_and_price():
    gpt, claude = Provider(paths(42)), Provider(paths(42))
    models = hosted(gpt, claude)
    both = await scwrap.complete("?", models, n=8)
    assert ([body["n"] for body in gpt.bodies], len(claude.bodies)) == ([4], 4)
    assert "temperature" not in claude.bodies[0]
    alone = [(await scwrap.complete("?", model, n=4)).usage for model in models]
    assert both.usage.cost == pytest.approx(sum(usage.cost for usage in alone))
    assert both.usage.total_tokens == sum(usage.total_tokens for usage in alone)


def test_each_model_keeps_its_own_rate_limit():
    async def seconds():
        start = asyncio.get_running_loop().time()
        await scwrap.complete("?", [Model("a", 1), Model("b", 1)], n=4, rate_limit=2)
        return asyncio.get_running_loop().time() - start

    assert run(seconds()) == 0


async def test_a_run_draws_what_a_model_that_was_down_missed_and_no_more(tmp_path):
    async def results():
        votes = scwrap.complete_many([f"{i}?" for i in range(20)], models, save=tmp_path / "s")
        return [result async for _, result in votes]

    gpt, claude = Provider(paths(42)), Provider(paths(42), rule=lambda body: error(401))
    models = hosted(gpt, claude)
    assert all(each.answer == "42" and each.confidence <= 0.5 for each in await results())
    claude.rule, paid = lambda body: None, len(gpt.bodies)
    claude.bodies.clear()
    for _ in range(2):
        assert all(each.confidence > 0.95 for each in await results())
        assert (len(gpt.bodies), len(claude.bodies)) == (paid, 20)
    with pytest.raises(ValueError, match="other settings"):
        models.reverse()
        await results()


async def test_a_cap_covers_every_model():
    models, spent = hosted(Provider(paths(1)), Provider(paths(2))), 0
    with pytest.raises(RuntimeError, match="max_cost"):
        prompts = (f"{i}?" for i in count())
        async for _, result in scwrap.complete_many(prompts, models, max_cost=0.05, max_tokens=100):
            spent += 0 if isinstance(result, Exception) else result.usage.cost
    assert 0.03 < spent <= 0.05


def test_a_table_takes_several_models():
    table = pandas.DataFrame({"question": ["A?", "B?"]})
    done = scwrap.complete_table(table, [Model("a", 1), Model("b", 2)], accept=0.9, progress=False)
    assert list(done["accepted"]) == [False, False]


@pytest.mark.parametrize("model", [[], ["openai:m", 7]])
async def test_a_bad_list_is_refused(model):
    with pytest.raises((ValueError, TypeError), match="openai:NAME"):
        await scwrap.complete("?", model)


async def test_evaluation_shows_a_weak_partner_doing_harm(tmp_path):
    models = hosted(Provider(paths(42)), Provider(paths(41)))[::-1]
    questions = [(f"Sum {i}?", 42) for i in range(12)]
    live = await scwrap.evaluate(questions, models, n=6, runs=2, save=tmp_path / "s")
    for report in (live, await scwrap.evaluate(tmp_path / "s", n=6, runs=2)):
        weak, strong = report.models
        assert [(x.method, x.accuracy) for x in (weak, strong)] == [
            ("claude-haiku-4-5", 0),
            ("gpt-4o-mini", 1),
        ]
        assert strong.cost < weak.cost < report.in_use.cost
        assert "The mix does worse than its best model alone, gpt-4o-mini" in str(report)
    assert math.isclose(live.in_use.cost * 12, live.usage.cost, rel_tol=0.1)


def test_the_commands_take_the_flag_twice(serve, capsys):
    serve(provider := Provider(answers(*[42] * 9)))
    assert main(["ask", "6 * 7?", "-m", "openai:a", "-m", "anthropic:b", "--json"]) == 0
    assert [each["model"] for each in json.loads(capsys.readouterr().out)["samples"]] == list("aba")
    assert sorted(provider.paths) == ["/v1/chat/completions", "/v1/messages"]
