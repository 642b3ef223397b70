import json
import shutil
from contextlib import aclosing
from pathlib import Path

import pytest
from scripted import KEY, Provider, error

import scwrap

VERSION_1 = Path(__file__).parent / "data" / "version-1.samples.jsonl"


class Counting:
    """No two samples are alike, so a redrawn one shows."""

    def __init__(self, fails=()):
        self.calls, self.fails = 0, fails

    async def sample(self, messages, **params):
        self.calls += 1
        if self.calls in self.fails:
            raise RuntimeError("lost")
        return scwrap.Sample(f"Path {self.calls}. The answer is 7.", tokens=6, mean_logprob=-0.5)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


async def run(prompts, model, path, **options):
    votes = scwrap.complete_many(prompts, model, save=path, **{"n": 3} | options)
    found = {index: outcome async for index, outcome in votes}
    return [found[index] for index in sorted(found)]


async def test_a_second_run_draws_nothing_and_gives_the_same_samples(path):
    model, prompts = Counting(), ["a?", [{"role": "user", "content": "b é \ud83d?"}]]
    first, second = await run(prompts, model, path), await run(prompts, model, path)
    assert model.calls == 6
    assert [result.samples for result in first] == [result.samples for result in second]


async def test_samples_follow_their_question_through_edits_and_reordering(path):
    model = Counting()
    a, _, c = await run(["a?", "b?", "c?"], model, path)
    again = await run(["c?", "b, edited?", "a?"], model, path)
    assert (again[0].samples, again[2].samples, model.calls) == (c.samples, a.samples, 12)


async def test_a_repeated_question_has_samples_of_its_own(path):
    model = Counting()
    first = await run(["a?", "a?"], model, path)
    second = await run(["a?", "a?"], model, path)
    assert first[0].samples != first[1].samples
    assert ([r.samples for r in second], model.calls) == ([r.samples for r in first], 6)


async def test_a_larger_n_draws_the_difference_and_a_smaller_draws_nothing(path):
    model = Counting()
    await run(["a?"], model, path)
    sizes = [len((await run(["a?"], model, path, n=n))[0].samples) for n in (5, 2)]
    assert (sizes, model.calls) == ([5, 2], 5)


async def test_a_failed_sample_is_drawn_again(path):
    model = Counting(fails=[2])
    [first], [second] = await run(["a?"], model, path), await run(["a?"], model, path)
    assert (first.tally[0].count, second.tally[0].count, model.calls) == (2, 3, 4)


async def test_a_refusal_was_paid_for_and_is_not_drawn_again(path):
    class Refusing(Counting):
        async def sample(self, messages, **params):
            self.calls += 1
            return scwrap.Sample("No.", error="refused")

    model = Refusing()
    await run(["a?"], model, path)
    [result] = await run(["a?"], model, path)
    assert (model.calls, result.samples[0].reason) == (3, "refused")


async def test_a_budget_is_not_spent_again_on_each_resume(path):
    provider = Provider([f"The answer is {i}." for i in range(99)])
    model, rule = (
        scwrap.OpenAIBackend("m", client=provider.openai()),
        scwrap.Adaptive(input_budget=25),
    )
    [first] = await run(["How many?"], model, path, n=rule)
    sent = len(provider.bodies)
    [second] = await run(["How many?"], model, path, n=rule)
    assert first.stop_reason == second.stop_reason == "input_budget"
    assert len(provider.bodies) == sent


async def test_a_file_cut_at_any_byte_resumes_with_only_the_lost_samples(path):
    await run(["a?"], Counting(), path)
    whole = path.read_bytes()
    for size in range(0, len(whole), 3):
        path.write_bytes(whole[:size])
        kept = whole[:size].count(b"-0.5}")
        [result] = await run(["a?"], model := Counting(), path)
        records = [json.loads(line) for line in path.read_text().splitlines()]
        assert (model.calls, result.tally[0].count) == (3 - kept, 3)
        assert sum("text" in record for record in records) == 3


async def test_a_damaged_line_costs_only_its_own_sample(path):
    await run(["a?"], Counting(), path)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:2], b"\0\0\xff\n", *lines[3:]]))
    await run(["a?"], model := Counting(), path)
    assert model.calls == 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temperature": 1.0}, "temperature was None and is now 1.0"),
        ({"max_tokens": 5}, "max_tokens"),
        ({"stop": ["\n"]}, "stop"),
        ({"system": "Be brief."}, "messages"),
        ({"examples": [("q", "a")]}, "messages"),
        ({"instruction": None}, "messages"),
    ],
)
async def test_other_settings_are_refused_by_name(path, change, named):
    await run(["a?"], model := Counting(), path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=named):
        await run(["a?"], model, path, **change)
    assert (path.read_bytes(), model.calls) == (before, 3)


async def test_another_model_or_server_is_refused(path, serve):
    serve(Provider())
    await run(["a?"], "openai:one", path)
    with pytest.raises(ValueError, match="model was 'one' and is now 'two'"):
        await run(["a?"], "openai:two", path)
    serve(Provider())
    with pytest.raises(ValueError, match="server was"):
        await run(["a?"], "openai:one", path)


async def test_limits_and_weighting_may_change(path):
    await run(["a?"], model := Counting(), path)
    [result] = await run(["a?"], model, path, weighting="majority", concurrency=1, timeout=9)
    assert (result.weighting, model.calls) == ("majority", 3)


async def test_a_run_that_paid_for_nothing_leaves_no_file_in_the_way(path):
    model = scwrap.OpenAIBackend("typo", client=Provider([error(404)]).openai())
    with pytest.raises(Exception, match="404"):
        await run(["a?"], model, path)
    assert not path.exists()


async def test_no_key_is_saved(path):
    secret = "secret-0123456789"
    client = Provider().openai(url=f"https://user:{secret}@127.0.0.1:9/{secret}/v1")
    await run(
        ["a?"],
        scwrap.OpenAIBackend("m", client=client),
        path,
        extra_headers={"x-key": secret},
        extra_query={"key": secret},
        extra_body={"source": {"key": secret}},
    )
    saved = path.read_text()
    assert "42" in saved
    assert secret not in saved and KEY not in saved


@pytest.mark.parametrize("text", ['{"question": "a?"}\n', "notes", "\n"])
async def test_an_unrelated_file_is_left_alone(path, text):
    path.write_text(text)
    with pytest.raises(ValueError, match="not a file of saved samples"):
        await run(["a?"], Counting(), path)
    assert path.read_text() == text


async def test_two_runs_cannot_share_a_file(path):
    async with aclosing(scwrap.complete_many(["a?"], Counting(), save=path)) as first:
        await anext(first)
        with pytest.raises(OSError, match="Another run is using"):
            await run(["a?"], Counting(), path)
    await run(["a?"], model := Counting(), path)
    assert model.calls == 0


async def test_a_later_version_is_refused_and_left_alone(path):
    path.write_text('{"scwrap_samples": 2}\n')
    with pytest.raises(ValueError, match="Upgrade scwrap"):
        await run(["a?"], Counting(), path)
    assert path.read_text() == '{"scwrap_samples": 2}\n'


async def test_version_1_still_opens():
    report = await scwrap.evaluate(VERSION_1)
    assert [(each.gold, each.answer) for each in report.outcomes] == [(42, "42"), ("yes", "no")]
    assert (report.accuracy, report.method, report.scores[0].method) == (0.5, "weighted", "greedy")
    assert report.abstentions == {"truncated": 1}


async def test_version_1_still_resumes(path):
    shutil.copy(VERSION_1, path)
    [result] = await run(["What is 6 times 7?"], model := Counting(), path, instruction=None)
    assert (result.answer, model.calls) == ("42", 0)


async def test_saved_samples_do_not_hide_an_error_about_the_account(path):
    provider = Provider()
    model, prompts = scwrap.OpenAIBackend("m", client=provider.openai()), ["a?", "b?", "c?"]
    await run(prompts, model, path)
    provider.rule, provider.bodies = lambda body: error(402, headers={}), []
    with pytest.raises(Exception, match="402"):
        await run(prompts, model, path, n=5, concurrency=1)
    assert len(provider.bodies) == 1
