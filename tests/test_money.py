"""The bill in dollars, and a cap on it."""

import csv
import re

import anthropic
import genai_prices
import pytest
from billing import OUTPUT, Billing
from scripted import QUESTION, Provider, Say
from test_caching import LONG, run, user

import scwrap
from scwrap._cli.main import main

GPT, CLAUDE = "gpt-6-sol", "claude-sonnet-5-6"


def price(model, read, written, cached=0):
    usage = genai_prices.Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached)
    return float(genai_prices.calc_price(usage, model).total_price)


async def usage_of(provider, model, **options):
    backend = scwrap.OpenAIBackend(model, client=provider.openai())
    return (await scwrap.complete("6 x 7?", backend, **options)).usage


async def test_each_request_is_priced_before_they_are_added():
    provider = Provider([Say("42", prompt=(100_000, 0, 0), length=500)], max_n=1)
    usage = await usage_of(provider, GPT, n=3)
    assert usage.cost == pytest.approx(3 * price(GPT, 100_000, 500))
    assert usage.cost < 0.6 * price(GPT, 300_000, 1500)


@pytest.mark.parametrize("model", ["m", "gpt-oss-20b", "deepseek-r1"])
async def test_an_unknown_model_or_one_that_anybody_can_host_has_no_price(model):
    assert (await usage_of(Provider(), model)).cost is None
    assert scwrap.vote(["42"]).usage.cost is None


async def test_a_backend_of_your_own_is_priced_by_its_model():
    class Own:
        model = GPT

        async def sample(self, messages, **params):
            return scwrap.Sample("42", tokens=10, input_tokens=100)

    assert (await scwrap.complete("?", Own())).usage.cost == pytest.approx(3 * price(GPT, 100, 10))


def test_the_cost_follows_the_cache_and_estimates_what_was_cancelled(monkeypatch):
    monkeypatch.setattr("billing.READ", price(CLAUDE, 1, 0, cached=1) / price(CLAUDE, 1, 0))
    script = iter([("41", 200), ("42", 200), *[("42", 150), ("42", 250)] * 20])
    provider = Billing(lambda: Say((step := next(script))[0], length=step[1]))
    client = scwrap.wrap(provider.client(anthropic.AsyncAnthropic))
    result = scwrap.result_of(
        run(client.messages.create(model=CLAUDE, max_tokens=999, messages=user(LONG)))
    )
    assert price(CLAUDE, 0, 1) == pytest.approx(OUTPUT * price(CLAUDE, 1, 0))
    assert result.usage.cancelled > 0
    assert result.usage.cost == pytest.approx(provider.bill * price(CLAUDE, 1, 0), rel=0.05)
    assert any("estimate" in note for note in result.notes)


def priced_provider():
    say = Say("The answer is 42.", prompt=(40, 0, 0), length=100, delay=0.005)
    return Provider([say], max_n=1), price(GPT, 40, 100)


@pytest.mark.parametrize("length_cap", [{}, {"max_tokens": 100}, {"max_tokens": 30_000}])
async def test_a_cap_stops_a_run_loses_nothing_and_a_higher_one_resumes(length_cap, tmp_path):
    provider, each = priced_provider()
    model, prompts = (
        scwrap.OpenAIBackend(GPT, client=provider.openai()),
        [f"{i}?" for i in range(60)],
    )
    options, seen = {"save": tmp_path / "run.jsonl", **length_cap}, []
    with pytest.raises(RuntimeError, match="Raise max_cost"):
        async for _, result in scwrap.complete_many(prompts, model, max_cost=50 * each, **options):
            seen.append(result)
    assert 40 <= len(provider.bodies) <= 50
    assert sum(result.usage.cost for result in seen) == pytest.approx(each * len(provider.bodies))
    votes = scwrap.complete_many(prompts, model, max_cost=10, **options)
    assert [result.agreement async for _, result in votes] == [1] * 60
    assert len(provider.bodies) == 180


async def test_an_evaluation_that_reaches_its_cap_reports_on_what_it_paid_for():
    provider, each = priced_provider()
    model = scwrap.OpenAIBackend(GPT, client=provider.openai())
    questions = [(f"What is {i} plus it?", 42) for i in range(30)]
    report = await scwrap.evaluate(questions, model, n=3, max_cost=50 * each, max_tokens=100)
    assert report.usage.cost <= 50 * each
    assert (report.questions > 5, report.questions + report.failed) == (True, 30)


async def test_a_cap_is_refused_before_any_request_if_it_cannot_hold():
    provider = Provider()
    model = scwrap.OpenAIBackend("m", client=provider.openai())
    with pytest.raises(ValueError, match="max_cost needs a price"):
        await anext(scwrap.complete_many(["?"], model, max_cost=1))
    with pytest.raises(TypeError, match="complete_many"):
        await scwrap.complete(QUESTION, model, max_cost=1)
    with pytest.raises(ValueError, match="max_cost must be"):
        scwrap.complete_many(["?"], model, max_cost=0)
    assert provider.bodies == []


def test_the_commands_say_what_a_run_will_cost_and_what_it_did(serve, tmp_path, capsys):
    serve(provider := Provider([Say("The answer is 42.", prompt=(40, 0, 0), length=250)]))
    table = tmp_path / "in.csv"
    table.write_text(
        "question,answer\n" + "".join(f"What is {i} plus it?,42\n" for i in range(100))
    )
    batch = ["batch", str(table), "-m", f"openai:{GPT}", "-o", str(out := tmp_path / "out.csv")]

    assert main([*batch, "--max-cost", "0.3"]) == 1
    told = capsys.readouterr().err
    likely, most = (float(x.replace(",", "")) for x in re.findall(r"\$([\d.,]*\d)", told)[:2])
    real = 100 * price(GPT, 40, 750)
    assert real / 2 < likely < 2 * real < most
    assert ("about 150 requests" in told, "cap of $0.30" in told, out.exists()) == (
        True,
        True,
        False,
    )

    assert main(batch) == 0
    assert re.search(r"Wrote 100 rows.* for \$0\.\d\d", capsys.readouterr().err)
    with out.open() as rows:
        assert (len(list(csv.reader(rows))), len(provider.bodies)) == (101, 100)
    for command in (["ask", "6 x 7?"], ["eval", str(table), "-n", "2", "--limit", "2"]):
        assert main([*command, "-m", f"openai:{GPT}"]) == 0
        assert re.search(r"It took .* for \$0\.0", capsys.readouterr().err)
