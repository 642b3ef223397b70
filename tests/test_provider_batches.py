"""`provider_batch`, through the real SDKs, against a scripted service."""

import asyncio
import json
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from itertools import count

import anthropic
import openai
import pytest
from aiohttp import web
from scripted import Say, error
from scripted_batches import BatchProvider

import scwrap
from scwrap._wrap.batch_services import AnthropicBatches, OpenAIBatches

PROMPTS = [f"What is {number} times 1?" for number in range(6)]


@pytest.fixture(params=["openai:gpt-4o-mini", "anthropic:claude-haiku-4-5"])
def model(request):
    return request.param


@pytest.fixture
def provider(serve, monkeypatch):
    monkeypatch.setattr("scwrap._api.batch_jobs.FIRST_WAIT", 0.001)
    paths = count()
    serve(service := BatchProvider(max_n=128))
    service.script = (Say(f"Path {next(paths)}.\u2028 The answer is 42.") for _ in count())
    return service


async def run(model, prompts=PROMPTS, **options):
    votes = scwrap.complete_many(prompts, model, **{"provider_batch": True} | options)
    return [outcome for _, outcome in sorted([x async for x in votes], key=lambda x: x[0])]


def drawn(provider):
    return sum(body.get("n") or 1 for body in provider.bodies)


def command(model, folder):
    (folder / "in.jsonl").write_text("".join(json.dumps({"question": x}) + "\n" for x in PROMPTS))
    arguments = [folder / "in.jsonl", "-o", folder / "out.jsonl", "--model", model]
    return [sys.executable, "-m", "scwrap", "batch", *arguments, "--provider-batch"]


async def test_easy_votes_take_one_live_request_and_one_job_at_half_the_price(provider, model):
    results = await run(model)
    assert [(result.answer, len(result.samples)) for result in results] == [("42", 3)] * 6
    assert (len(provider.live), len(provider.jobs), drawn(provider)) == (1, 1, 18)
    live = await run(model, provider_batch=False)
    assert results[-1].usage.cost == pytest.approx(live[-1].usage.cost / 2, rel=0.02)


async def test_a_vote_that_stays_close_ends_after_three_rounds(provider, model):
    provider.script = (Say(f"Path {i}. The answer is {i % 2}.") for i in count())
    [result] = await run(model, PROMPTS[:1])
    assert len(provider.jobs) == 3
    assert 8 < len(result.samples) == drawn(provider) <= 40


async def test_a_finished_run_resumes_for_nothing_live_or_not(provider, model, tmp_path):
    provider.script = (Say(f"Path {i}. The answer is {i % 2}.") for i in count())
    first, paid = await run(model, save=tmp_path / "s"), drawn(provider)
    for is_batch in (True, False):
        again = await run(model, save=tmp_path / "s", provider_batch=is_batch)
        assert [x.tally for x in again] == [x.tally for x in first]
        assert drawn(provider) == paid and not any(x.usage.requests for x in again)


async def test_what_the_model_refuses_is_learned_live(provider):
    provider.rule = lambda body: body.get("logprobs") and error(400, "logprobs", param="logprobs")
    results = await run("openai:gpt-4o-mini")
    assert [result.answer for result in results] == ["42"] * 6
    assert [status for _, status, _ in provider.jobs["batch_0"].results] == [200] * 6


async def test_a_bad_key_stops_the_run_before_any_job(provider, model):
    provider.rule = lambda body: error(401)
    with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError)):
        await run(model)
    assert not provider.jobs


async def test_a_first_prompt_that_is_refused_fails_alone(provider, model):
    provider.rule = lambda body: PROMPTS[0] in str(body) and error(400, "It is too long.")
    bad, *good = await run(model)
    assert "It is too long." in str(bad)
    assert [result.answer for result in good] == ["42"] * 5


async def test_expired_and_failed_requests_are_drawn_again(provider, model):
    failures = [error(500)]
    provider.rule = lambda body: PROMPTS[4] in str(body) and failures and failures.pop()
    provider.fate = lambda job, place: job.id == "batch_0" and place < 3 and "expired"
    results = await run(model, n=3)
    assert [(result.answer, len(result.samples)) for result in results] == [("42", 3)] * 6
    assert len(provider.jobs) == 2 and len(provider.jobs["batch_1"].requests) == 4


async def test_a_prompt_that_always_expires_is_left_for_the_next_run(provider, model, tmp_path):
    provider.fate = lambda job, place: PROMPTS[3] in str(job.requests[place]) and "expired"
    outcomes = await run(model, save=tmp_path / "s")
    assert [isinstance(x, Exception) for x in outcomes] == [i == 3 for i in range(6)]
    assert "expired" in str(outcomes[3]) and len(provider.jobs) == 3
    provider.fate = lambda job, place: None
    assert [x.answer for x in await run(model, save=tmp_path / "s")] == ["42"] * 6
    assert drawn(provider) == 18


@pytest.mark.parametrize("limit", [{"most_requests": 4}, {"most_bytes": 1500}])
async def test_jobs_are_split_at_the_providers_limits(provider, model, limit, monkeypatch):
    for service in (OpenAIBatches, AnthropicBatches):
        monkeypatch.setattr(service, *next(iter(limit.items())))
    assert [result.answer for result in await run(model)] == ["42"] * 6
    assert len(provider.jobs) > 1 and drawn(provider) == 18
    for job in provider.jobs.values():
        assert len(job.requests) <= limit.get("most_requests", 99)
        assert len(json.dumps(job.requests)) <= limit.get("most_bytes", 9999)


async def test_a_job_that_is_refused_whole_names_the_cause(provider, tmp_path):
    provider.refusal = "token_limit_exceeded"
    with pytest.raises(RuntimeError, match="token_limit_exceeded"):
        await run("openai:gpt-4o-mini", save=tmp_path / "s")
    provider.refusal = None
    assert [x.answer for x in await run("openai:gpt-4o-mini", save=tmp_path / "s")] == ["42"] * 6


async def test_a_job_whose_submission_seemed_to_fail_is_found_among_others(
    provider, model, tmp_path
):
    provider.on_submit = lambda job: web.json_response({}, status=502)
    with pytest.raises((openai.InternalServerError, anthropic.InternalServerError)):
        await run(model, save=tmp_path / "s")
    [ours] = provider.jobs.values()
    lookalike = provider.add_job([(f"x_{i}", {}) for i in range(len(ours.requests))])
    lookalike.state, lookalike.results = (
        "expired",
        [(x, "expired", 0) for x, _ in lookalike.requests],
    )
    for _ in range(120):
        provider.add_job([("other", {})])
    assert [x.answer for x in await run(model, save=tmp_path / "s")] == ["42"] * 6
    assert (len(provider.jobs), drawn(provider)) == (122, 18)


async def test_a_live_run_will_not_pay_for_what_a_job_is_drawing(provider, model, tmp_path):
    provider.looks = 10**9
    waiting = asyncio.create_task(run(model, save=tmp_path / "s"))
    while not any(job.looks for job in provider.jobs.values()):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    waiting.cancel()
    await asyncio.wait([waiting])
    with pytest.raises(ValueError, match="provider_batch=True"):
        await run(model, save=tmp_path / "s", provider_batch=False)


async def test_with_no_file_named_only_a_run_that_is_left_keeps_one(
    provider, model, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    await run(model)
    assert not list(tmp_path.iterdir())
    provider.looks = 10**9
    with pytest.raises(TimeoutError) as caught:
        async with asyncio.timeout(None) as limit:
            stop = partial(asyncio.get_running_loop().call_soon_threadsafe, limit.reschedule, 0)
            provider.on_look = lambda job: job.looks == 1 and stop()
            await run(model)
    [left] = tmp_path.iterdir()
    assert str(left) in caught.value.__cause__.__notes__[0]
    provider.looks, provider.on_look = 0, lambda job: None
    assert len(await run(model, save=left)) == 6 and drawn(provider) == 36


async def test_a_cap_holds_and_the_run_resumes_under_a_higher_one(provider, model, tmp_path):
    provider.script = (Say(f"Path {i}. The answer is 42.", length=200) for i in count())
    prompts, options = PROMPTS * 10, {"save": tmp_path / "s", "max_tokens": 200}
    whole = sum(x.usage.cost for x in await run(model, prompts))
    provider.bodies.clear()
    with pytest.raises(RuntimeError, match="max_cost"):
        await run(model, prompts, max_cost=whole / 2, **options)
    assert 30 < drawn(provider) <= 90
    assert len(await run(model, prompts, max_cost=whole, **options)) == 60
    assert drawn(provider) == 180


async def test_a_sync_client_and_a_table_work_too(provider):
    pandas = pytest.importorskip("pandas")
    with openai.OpenAI() as gpt, anthropic.Anthropic() as claude:
        for model in (
            scwrap.OpenAIBackend("m", client=gpt),
            scwrap.AnthropicBackend("m", client=claude),
        ):
            table = pandas.DataFrame({"question": PROMPTS})
            done = scwrap.complete_table(table, model, provider_batch=True, progress=False)
            assert list(done["answer"]) == ["42"] * 6
    assert len(provider.jobs) == 2


async def test_a_model_with_no_batch_api_is_refused():
    with pytest.raises(ValueError, match="openai:"):
        await run("llamacpp:http://127.0.0.1:9")


@pytest.mark.parametrize("moment", ["as it submits", "as it waits", "Ctrl-C"])
def test_a_run_that_is_killed_resumes_with_the_same_job(provider, model, moment, tmp_path):
    provider.looks, submitted = 10**9, threading.Event()
    with subprocess.Popen(command(model, tmp_path), stderr=subprocess.PIPE, text=True) as process:

        def on_submit(job):
            if moment == "as it submits":
                process.kill()
            submitted.set()

        provider.on_submit = on_submit
        assert submitted.wait(60)
        while moment != "as it submits" and not provider.jobs["batch_0"].looks:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT if moment == "Ctrl-C" else signal.SIGKILL)
        said = process.stderr.read()
    if moment == "Ctrl-C":
        assert 'batches.cancel("batch_0")' in said and "Traceback" not in said
    provider.looks = 0
    subprocess.run(command(model, tmp_path), check=True, capture_output=True)
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().split("\n")[:-1])
    assert [row["answer"] for row in rows] == ["42"] * 6
    assert (len(provider.jobs), drawn(provider)) == (1, 18)
