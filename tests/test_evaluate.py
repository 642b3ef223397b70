import gzip
import json
import math
import pickle
import random
import re
from enum import Enum
from typing import Literal

import openai
import pytest
from pydantic import BaseModel
from scripted import Provider, Say, error

import scwrap
from scwrap import Sample


def pool(gold, *answers, question="How many are there?"):
    samples = [f"The answer is {x}." if isinstance(x, int | str) else x for x in answers]
    return {"question": question, "gold": gold, "samples": samples}


def row(report, method, n=1):
    [score] = [score for score in report.scores if (score.method, score.n) == (method, n)]
    return score


def noisy(questions, size, chance):
    rng = random.Random(0)
    return [
        pool(1, *(1 if rng.random() < chance else 2 for _ in range(size)), question=f"Sum {i}?")
        for i in range(questions)
    ]


def hosted(*script, **settings):
    provider = Provider(script, **settings)
    return provider, scwrap.OpenAIBackend("m", client=provider.openai(max_retries=0))


def drawn(provider):
    return sum(body.get("n", 1) for body in provider.bodies)


async def test_the_table_has_the_papers_rows():
    provider, model = hosted(Say("The answer is 42.", logprob=-0.1))
    report = await scwrap.evaluate([("6 * 7?", 42), {"Question": "5 * 7?", "Answer": 35}], model)
    votes = [(method, n) for method in ("majority", "weighted") for n in (1, 5, 10, 20, 40)]
    assert [(score.method, score.n) for score in report.scores] == [
        ("greedy", 1),
        ("one sample", 1),
        *votes,
        ("adaptive", 40),
    ]
    assert {score.accuracy for score in report.scores} == {report.accuracy} == {0.5}
    assert (drawn(provider), report.usage.output_tokens) == (82, 82 * 4)
    assert "10 runs, redrawn from" in str(report)


async def test_greedy_is_one_request_at_temperature_zero():
    _, model = hosted(
        "It is 41.", rule=lambda b: Say("It is 42.") if not b["temperature"] else None
    )
    report = await scwrap.evaluate([("What is 6 * 7?", 42)], model, n=3)
    assert (row(report, "greedy").accuracy, report.accuracy) == (1, 0)
    assert report.gains[0].over == "greedy" and report.gains[0].gain == -1


async def test_a_provider_without_greedy_decoding_has_no_such_row():
    refusal = error(400, "Unsupported value: temperature", param="temperature")
    _, refusing = hosted(rule=lambda body: refusal if body.get("temperature") == 0 else None)
    for model in (refusing, scwrap.AnthropicBackend("m", client=Provider().anthropic())):
        report = await scwrap.evaluate([("What is 6 * 7?", 42)], model, n=2)
        assert (report.accuracy, report.scores[0].method) == (1, "one sample")
        assert "greedy" in report.notes[0].lower()


async def test_accuracy_follows_the_binomial_law():
    report = await scwrap.evaluate(noisy(400, 40, 0.6))
    of_five = sum(math.comb(5, k) * 0.6**k * 0.4 ** (5 - k) for k in (3, 4, 5))
    assert row(report, "one sample").accuracy == pytest.approx(0.6, abs=0.015)
    assert row(report, "majority", 5).accuracy == pytest.approx(of_five, abs=0.025)
    assert report.interval[0] < 0.898 < report.interval[1]


async def test_the_full_vote_is_what_vote_returns():
    rng = random.Random(1)
    pools = [pool(1, *rng.choices([1, 2, 3, "unknown"], k=6)) for _ in range(60)]
    answers = [scwrap.vote(each["samples"], prompt=each["question"]).answer for each in pools]
    report = await scwrap.evaluate(pools)
    assert [outcome.answer for outcome in report.outcomes] == answers
    assert report.accuracy == pytest.approx(answers.count("1") / 60)


async def test_the_adaptive_row_costs_what_a_real_adaptive_vote_does():
    pools, costs = noisy(150, 40, 0.75), []
    for each in pools:
        costs.append(
            (
                await scwrap.poll(iter(each["samples"]).__next__, n=scwrap.Adaptive(hedge=False))
            ).usage.requests
        )
    adaptive = row(await scwrap.evaluate(pools), "adaptive", 40)
    assert adaptive.samples == pytest.approx(sum(costs) / len(costs), rel=0.15)
    careful = await scwrap.evaluate(pools, n=scwrap.Adaptive(20, caution=3))
    assert row(careful, "adaptive", 20).samples > adaptive.samples


async def test_the_headline_is_that_of_the_weighting_in_use():
    sure, unsure = Sample("It is 1.", mean_logprob=-0.1), Sample("It is 2.", mean_logprob=-3)
    pools = [pool(1, sure, unsure, unsure)]
    weighted = await scwrap.evaluate(pools)
    majority = await scwrap.evaluate(pools, weighting="majority")
    assert (weighted.method, weighted.accuracy) == ("weighted", 1)
    assert (majority.method, majority.accuracy) == ("majority", 0)
    assert weighted.scores[:-1] == majority.scores[:-1]


async def test_fresh_runs_share_no_sample():
    provider, model = hosted(*["It is 42."] * 3, *["It is 41."] * 9)
    report = await scwrap.evaluate([("What is 6 * 7?", 42)], model, n=3, runs=4, fresh=True)
    assert (drawn(provider), report.accuracy) == (13, 0.25)
    assert "fresh samples" in str(report)


async def test_the_interval_is_agresti_and_coulls_and_never_a_point():
    report = await scwrap.evaluate([pool(1, 1)] * 80 + [pool(1, 2)] * 20)
    assert report.interval == pytest.approx((0.7104, 0.8674), abs=1e-4)
    assert (await scwrap.evaluate([pool(1, 1)] * 3)).interval[0] < 0.5


async def test_abstentions_are_reported():
    cut = Sample("First we", truncated=True)
    report = await scwrap.evaluate([pool(1, 1, 1, 1, 1), pool(1, 2, 2, 1, cut)])
    assert (report.abstained, report.abstentions) == (1 / 8, {"truncated": 1})


@pytest.mark.parametrize(
    ("gold", "said", "right"),
    [
        (0.3333333333333333, "1/3", True),
        ("0.3333333333333333", r"\frac{1}{3}", True),
        (0.33, "1/3", False),
        ("It is 6 * 7.\n#### 1,042", "$1042.00", True),
        (r"So we get $\boxed{\frac{1}{2}}$.", "0.5", True),
        (0, "0", True),
        (False, "no", True),
        ("Paris", "paris", True),
        ("5 km", "5 m", False),
        (18, "18 dollars", True),
        (-4, "4", False),
    ],
)
async def test_gold_answers_are_compared_as_votes_are(gold, said, right):
    assert (await scwrap.evaluate([pool(gold, said, question="What is it?")])).accuracy == right


async def test_a_worked_solution_is_read_for_its_conclusion():
    gold = "She sold 48 / 2 = 24 in May.\nSo she sold 48 + 24 = 72 in all."
    pools = [pool(gold, said, question="How many clips did she sell?") for said in (72, 24)]
    assert [each.correct for each in (await scwrap.evaluate(pools)).outcomes] == [True, False]


class Mood(Enum):
    GLAD = "glad"
    SAD = "sad"


class Order(BaseModel):
    item: str
    count: int = 1


async def last_word(text):
    return text.split()[-1]


@pytest.mark.parametrize(
    ("answer", "text", "gold", "other"),
    [
        (int, "I make it 12.", "12", 13),
        (bool, "Yes.", "true", False),
        (["spam", "ham"], "Spam", "SPAM", "ham"),
        (Literal["spam", "ham"], "Spam", "spam", "ham"),
        (Mood, "glad", Mood.GLAD, "sad"),
        (Order, '{"item": "tea", "count": 1}', {"item": "tea"}, Order(item="tea", count=2)),
        (re.compile(r"<(\d+)>"), "So <12> of 40", 12, 40),
        (len, "four", "4.0", 5),
        (last_word, "It is blue", "blue", "red"),
    ],
)
async def test_every_form_of_answer_is_graded(answer, text, gold, other):
    pools = [pool(each, Sample(text), question="Well?") for each in (gold, other)]
    report = await scwrap.evaluate(pools, answer=answer)
    assert [outcome.correct for outcome in report.outcomes] == [True, False]
    assert json.loads(report.to_json())["accuracy"] == 0.5


async def test_an_answer_function_reads_each_sample_once():
    read = []
    _, model = hosted(*(f"Path {i}" for i in range(7)))
    await scwrap.evaluate([("Well?", 1)], model, n=6, answer=lambda text: read.append(text) or 1)
    assert len(read) == 7


async def test_pools_of_bare_answers_open_gzipped_with_no_question(tmp_path):
    samples = [{"answer": "B", "tokens": 10}] * 2 + [{"answer": None, "tokens": 40}]
    path = tmp_path / "pools.jsonl.gz"
    rows = [{"question": None, "gold": gold, "samples": samples} for gold in "BBBC"]
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    report = await scwrap.evaluate(path)
    assert (report.accuracy, report.n, row(report, "majority", 3).output_tokens) == (0.75, 3, 60)


async def test_saved_samples_are_voted_again_for_free(tmp_path):
    provider, model = hosted("spam", "I say ham.", "ham", "eggs")
    data, path = [("Buy now!", "spam"), ("Lunch?", "ham")], tmp_path / "saved.jsonl"
    options = {"n": 7, "save": path, "answer": ["spam", "ham"]}
    first = await scwrap.evaluate(data, model, **options)
    assert (await scwrap.evaluate(path)).scores == first.scores
    assert (await scwrap.evaluate(path, n=3)).n == 3
    await scwrap.evaluate([("Buy now!", "ham"), data[1]], model, **options)
    assert [outcome.gold for outcome in (await scwrap.evaluate(path)).outcomes] == ["ham", "ham"]
    assert drawn(provider) == 16


async def test_a_failed_request_is_not_held_against_the_model():
    _, model = hosted("It is 42.", error(500), max_n=1)
    report = await scwrap.evaluate([("What is 6 * 7?", 42)], model, n=6)
    assert (row(report, "one sample").accuracy, report.abstained) == (1, 0)
    assert any("left out of their pools" in note for note in report.notes)


async def test_a_failed_question_is_counted_and_left_out():
    _, model = hosted(rule=lambda body: error(400, "No.") if "bad" in str(body) else None)
    report = await scwrap.evaluate([("6 * 7?", 42), ("bad?", 1)], model, n=2)
    assert (report.accuracy, report.questions, report.failed) == (1, 1, 1)
    assert "1 of 2 questions failed" in str(report)
    with pytest.raises(openai.BadRequestError):
        await scwrap.evaluate([("bad?", 1)], model, n=2)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "no rows"),
        (["only a question"], {}, "Item 1 must be a dict or a"),
        ([("a?", 1), ("b?", None)], {}, "Item 2: 'gold' is empty"),
        ([("a?", "eggs")], {"answer": ["spam", "ham"]}, "'eggs' is not one of: spam, ham"),
        ([("a?", 1)], {"runs": 0}, "runs must be"),
        ([("a?", 1)], {"n": 0}, "n must be"),
        ([("a?", 1)], {"limit": -1}, "limit must be"),
    ],
)
async def test_bad_input_is_refused_before_any_request(data, options, message):
    provider, model = hosted()
    with pytest.raises((ValueError, TypeError), match=message):
        await scwrap.evaluate(data, model, **options)
    assert not provider.bodies


async def test_with_no_model_and_no_samples_the_message_names_the_fix():
    with pytest.raises(ValueError, match="--model"):
        await scwrap.evaluate([("a?", 1)])


async def test_a_report_is_repeatable_picklable_and_inert():
    pools = [*noisy(20, 12, 0.6), pool(1, Sample("", error="<b>\x1b[2J"))]
    report = await scwrap.evaluate(pools)
    assert pickle.loads(pickle.dumps(report)) == await scwrap.evaluate(pools)
    assert "&lt;b&gt;\\x1b" in report._repr_html_()


async def test_the_plot_shows_the_reports_figures():
    report = await scwrap.evaluate(noisy(20, 12, 0.6))
    axes, trust = report.plot().axes
    bands = [[100 * band.share, 100 * band.precision] for band in report.by_confidence]
    assert trust.lines[0].get_xydata().tolist() == bands
    expected = [[n, 100 * row(report, "majority", n).accuracy] for n in (1, 5, 10, 12)]
    assert axes.lines[0].get_xydata().tolist() == expected
