"""Which answers to accept, and weights by length."""

import asyncio
import json
import math
import random
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import Provider, Say
from test_caching import run
from test_evaluate import pool

import scwrap
from scwrap import Adaptive, Sample
from scwrap._cli.main import main


def sure(right, wrong):
    """Questions whose samples all agree."""
    return [pool(1, *[1 + (i >= right)] * 5, question=f"Sum {i}?") for i in range(right + wrong)]


class Task:
    """A question is easy, hard, or one that the model steadily gets wrong."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.wrong = self.chance.choices([0.02, 0.5, 0.8], [0.7, 0.2, 0.1])[0]

    def draw(self):
        is_wrong = self.chance.random() < self.wrong
        answer = self.chance.choice([2, 2, 3]) if is_wrong else 1
        return Sample(f"Final answer: {answer}", tokens=self.chance.randint(100, 300))

    async def sample(self, messages, **params):
        await asyncio.sleep((sample := self.draw()).tokens / 50)
        return sample


@pytest.mark.parametrize(
    ("right", "wrong", "is_certified"),
    [(45, 0, True), (44, 0, False), (76, 1, True), (75, 1, False), (194, 6, False), (195, 5, True)],
)
async def test_the_test_is_an_exact_binomial_one_at_ninety_percent(right, wrong, is_certified):
    report = await scwrap.evaluate(sure(right, wrong))
    assert (report.threshold(0.95) is not None) == is_certified
    assert report.guarantee(0.95).share == is_certified


async def test_more_runs_are_not_more_evidence():
    assert (await scwrap.evaluate(sure(20, 0), runs=100)).threshold(0.95) is None


def test_the_promise_holds_for_real_votes_under_both_rules():
    async def votes(rule):
        return [await scwrap.complete("?", Task(-seed), n=rule) for seed in range(1, 1200)]

    tasks = enumerate(map(Task, range(1200)))
    pools = [pool(1, *(x.draw() for _ in range(40)), question=f"Sum {i}?") for i, x in tasks]
    report = asyncio.run(scwrap.evaluate(pools, runs=1))
    rules, certified = [run(votes(rule)) for rule in (Adaptive(), Adaptive(hedge=False))], 0
    for start in range(6):
        own = {rule: each[start::6] for rule, each in report.verdicts.items()}
        assert replace(report, verdicts=own).threshold(0.99) is None
        if threshold := replace(report, verdicts=own).threshold(0.88):
            certified += 1
            for results in rules:
                accepted = [x.answer == "1" for x in results if x.confidence >= threshold]
                assert 600 < len(accepted) < 1150 and sum(accepted) > 0.88 * len(accepted)
    assert certified >= 4
    assert report.in_use.accuracy < 0.88


async def test_the_table_is_for_the_rule_in_use():
    """A vote of 40 would see this split, and one that stops at three often does not."""
    pools = sure(50, 0) + [pool(1, *[2] * 32, *[1] * 8, question=f"Hard {i}?") for i in range(50)]
    pools = [each | {"samples": (each["samples"] * 8)[:40]} for each in pools]
    adaptive, fixed = await scwrap.evaluate(pools), await scwrap.evaluate(pools, n=40)
    assert adaptive.by_confidence[0].precision < 0.8
    assert (fixed.by_confidence[0].share, fixed.by_confidence[0].precision) == (0.5, 1)
    assert adaptive.threshold(0.95) is None and fixed.guarantee(0.95).share == 0.5
    assert "Confidence, n=40" in str(fixed) and "complete(prompt, model, n=40)" in str(fixed)


@pytest.mark.parametrize(
    ("pools", "advice"),
    [
        (sure(20, 0), "about 50 questions"),
        (sure(80, 20), "a second model"),
        ([pool(1, *[Sample("I don't know.")] * 3)] * 60, "No vote gave an answer"),
    ],
)
async def test_when_nothing_is_certified_it_says_what_would_help(pools, advice):
    report = await scwrap.evaluate(pools)
    assert report.threshold(0.95) is None
    assert advice in report.guarantee(0.95).advice and advice in " ".join(str(report).split())


@pytest.mark.parametrize("precision", [95, 1.0, 0, "0.9", math.nan])
async def test_a_bad_precision_is_refused_before_any_request(precision):
    with pytest.raises(ValueError, match=r"such as 0\.95"):
        await scwrap.evaluate([("?", 1)], "openai:m", precision=precision)


def test_the_settings_that_eval_prints_work_in_batch(serve, tmp_path, monkeypatch, capsys):
    replies = {"Easy": ["It is 1."], "Split": ["It is 1.", "It is 2."], "Odd": ["I don't know."]}

    def rule(body):
        own = replies[body["messages"][-1]["content"].split()[0]]
        return Say(own[len(provider.bodies) % len(own)])

    monkeypatch.chdir(tmp_path)
    serve(provider := Provider(rule=rule, max_n=1))
    Path("gold.csv").write_text("question,answer\n" + "".join(f"Easy {i}?,1\n" for i in range(30)))
    flags = ["-m", "openai:gpt-4o-mini", "-n", "4", "--concurrency", "1"]
    assert main(["eval", "gold.csv", *flags, "--precision", "0.9"]) == 0
    *_, command = lines = capsys.readouterr().out.splitlines()
    assert "for 1,000 questions" in " ".join(lines)
    Path("in.csv").write_text("question\nEasy one?\nSplit one?\nOdd one?\n")
    for accept, expected in (
        (command.split()[-1], [True, False, False]),
        ("0", [True, True, False]),
    ):
        assert main(["batch", "in.csv", "-o", "out.jsonl", *flags, "--accept", accept]) == 0
        rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
        assert [row["accepted"] for row in rows] == expected
    assert rows[0]["confidence"] == float(command.split()[-1])  # The column compares as shown.
    assert main(["batch", "in.csv", "-o", "out.jsonl", *flags, "--accept", "95"]) == 1
    assert "from 0 to 1" in capsys.readouterr().err


def by_length(*pairs):
    return [Sample(f"Final answer: {answer}", tokens=tokens) for answer, tokens in pairs]


def test_weights_by_length_add_up_to_the_votes_cast():
    samples = by_length((1, 100), (2, 400), (2, 400))
    result = scwrap.vote(samples, weighting="shorter")
    assert (result.answer, result.weighting) == ("1", "length")
    assert [each.weight for each in result.samples] == pytest.approx([2, 0.5, 0.5])
    assert scwrap.vote(by_length((1, 900), (2, 100), (2, 100)), weighting="long").answer == "1"
    assert scwrap.vote(samples).answer == "2"


def test_a_short_decline_takes_no_weight_from_the_answers():
    samples = [Sample("I don't know.", tokens=3), *by_length((1, 100), (1, 100))]
    assert [each.weight for each in scwrap.vote(samples, weighting="shortest").samples] == [1, 1, 1]


async def test_the_stopping_rule_counts_the_weights():
    async def drawn(**options):
        samples = iter(by_length((1, 100), (1, 100), (2, 9000)) * 14)
        return len((await scwrap.poll(samples.__next__, **options)).samples)

    rule = Adaptive(hedge=False)
    assert await drawn(n=rule, weighting="shortest") == 3 < await drawn(n=rule)
    assert await drawn(n=Adaptive(caution=math.inf), weighting="shortest") == 40


@pytest.mark.parametrize(("wrong_tokens", "advice"), [(4, "short"), (0.25, "long"), (1, None)])
async def test_eval_recommends_a_weighting_only_where_length_tells(wrong_tokens, advice):
    chance = random.Random(1)

    def draw():
        answer, tokens = chance.choice([(1, 1), (2, wrong_tokens)])
        return answer, round(tokens * chance.uniform(200, 600))

    pools = [pool(1, *by_length(*(draw() for _ in range(9))), question=f"{i}?") for i in range(60)]
    trial = (report := await scwrap.evaluate(pools, runs=2)).lengths
    assert trial.is_recommended == bool(advice) == ("Use weighting=" in str(report))
    assert advice is None or trial.weighting.startswith(advice)
    assert report.settings.keys() == {"n"}  # The threshold is for the weighting that was in use.
