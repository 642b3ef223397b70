"""What is retried, what is not, and what a vote does meanwhile."""

import asyncio
import logging
import time
from email.utils import formatdate

import anthropic
import httpx2
import openai
import pytest
from aiohttp import web
from scripted import KEY, Provider, Say, chat, error, serving, sse
from test_wrap import CHAT, CLAUDE, WINNER, chat_text

import scwrap

OVERLOADED = sse([{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}])


@pytest.fixture
def waits(monkeypatch):
    """Record the waits between attempts, and skip them."""
    recorded, sleep = [], asyncio.sleep

    async def skip(seconds, result=None):
        recorded.extend([seconds] if seconds else [])
        return await sleep(0, result)

    monkeypatch.setattr(asyncio, "sleep", skip)
    return recorded


@pytest.mark.parametrize(
    "fault",
    [
        *(error(status) for status in (408, 409, 429, 500, 503, 529)),
        error(400, headers={"x-should-retry": "true"}),
        httpx2.ReadError("reset"),
        httpx2.ReadTimeout("slow"),
        OVERLOADED,
    ],
)
async def test_a_fault_that_may_pass_is_retried(fault, waits):
    client = scwrap.wrap(Provider([fault, WINNER]).anthropic(), n=1)
    result = scwrap.result_of(await client.messages.create(**CLAUDE, stream=True))
    assert (result.answer, result.usage.requests, result.usage.failed) == ("42", 2, 1)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (error(400), anthropic.BadRequestError),
        (error(401), anthropic.AuthenticationError),
        (error(403), anthropic.PermissionDeniedError),
        (error(404), anthropic.NotFoundError),
        (error(429, type="insufficient_quota"), anthropic.RateLimitError),
        (error(429, code="project_spend_limit_exceeded"), anthropic.RateLimitError),
        (
            error(429, details={"error_code": "enforced_spend_limit_reached"}),
            anthropic.RateLimitError,
        ),
    ],
)
async def test_a_fault_that_will_last_is_not_retried_and_nothing_more_is_launched(fault, raised):
    provider = Provider([fault])
    with pytest.raises(raised):
        await scwrap.wrap(provider.anthropic(), n=20, concurrency=1).messages.create(**CLAUDE)
    assert len(provider.bodies) == 1


async def test_a_prompt_that_is_too_long_is_sent_once_and_the_error_names_the_fix():
    provider = Provider([error(400, "Over the maximum context length.")])
    with pytest.raises(openai.BadRequestError, match="Shorten it"):
        await scwrap.wrap(provider.openai()).chat.completions.create(**CHAT)
    assert len(provider.bodies) == 1


async def test_samples_already_paid_for_survive_an_empty_account():
    provider = Provider([WINNER, WINNER, error(429, type="insufficient_quota")])
    client = scwrap.wrap(provider.anthropic(), n=10, concurrency=1)
    result = scwrap.result_of(await client.messages.create(**CLAUDE))
    assert (result.answer, result.stop_reason, result.agreement) == ("42", "error", 0.2)
    assert len(provider.bodies) == 3


async def test_one_bad_request_among_good_ones_costs_one_vote():
    client = scwrap.wrap(Provider([error(400), *[WINNER] * 4]).anthropic(), n=5)
    assert scwrap.result_of(await client.messages.create(**CLAUDE)).agreement == 0.8


async def test_a_failed_request_for_many_samples_is_redrawn():
    provider = Provider([error(500), *[WINNER] * 5])
    client = scwrap.wrap(provider.openai(max_retries=0), n=5)
    assert scwrap.result_of(await client.chat.completions.create(**CHAT)).agreement == 1
    assert [body.get("n") for body in provider.bodies] == [5, None, 2, 2]


async def test_one_stray_400_teaches_nothing_about_what_has_worked():
    provider = Provider([*[WINNER] * 3, error(400), *[WINNER] * 9])
    client = scwrap.wrap(provider.openai(), n=3)
    for _ in range(3):
        assert chat_text(await client.chat.completions.create(**CHAT)) == WINNER
    assert (provider.bodies[-1]["n"], provider.bodies[-1]["logprobs"]) == (3, True)


@pytest.mark.parametrize("max_retries", [0, 2, 5])
async def test_the_callers_max_retries_is_the_only_one(max_retries, waits):
    provider = Provider([error(500, headers={})])
    client = scwrap.wrap(provider.anthropic(), n=1).with_options(max_retries=max_retries)
    with pytest.raises(anthropic.InternalServerError):
        await client.messages.create(**CLAUDE)
    assert len(provider.bodies) == 1 + max_retries
    assert len(waits) == max_retries
    assert all(0.375 * 2**i <= wait <= 0.5 * 2**i for i, wait in enumerate(waits))


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        (lambda: {"retry-after": "7"}, 7, 7.7),
        (lambda: {"retry-after-ms": "2500", "retry-after": "7"}, 2.5, 2.75),
        (lambda: {"retry-after": formatdate(time.time() + 30, usegmt=True)}, 20, 33),
        (lambda: {"retry-after": "300"}, 300, 330),
        (lambda: {"retry-after": "soon"}, 0.375, 0.5),
        (lambda: {"retry-after": "nan"}, 0.375, 0.5),
    ],
)
async def test_retry_after_is_honoured(headers, least, most, waits):
    provider = Provider([error(503, headers=headers()), WINNER])
    await scwrap.wrap(provider.anthropic(), n=1).messages.create(**CLAUDE)
    [wait] = waits
    assert least <= wait <= most


async def test_one_429_holds_back_every_vote_on_the_client():
    provider = Provider([error(429, headers={"retry-after": "30"}), WINNER])
    client = scwrap.wrap(provider.anthropic(), n=1, timeout=0.2)
    for _ in range(2):
        with pytest.raises(TimeoutError):
            await client.messages.create(**CLAUDE)
    assert len(provider.bodies) == 1


async def test_retries_count_against_the_rate_limit():
    provider = Provider([error(500)])
    client = scwrap.wrap(provider.anthropic(max_retries=9), n=1, rate_limit=4, timeout=0.5)
    with pytest.raises(TimeoutError):
        await client.messages.create(**CLAUDE)
    assert len(provider.bodies) == 4


async def test_cancelling_during_a_wait_does_not_retry():
    provider = Provider([error(500, headers={"retry-after": "0.2"})])
    call = asyncio.ensure_future(scwrap.wrap(provider.anthropic(), n=1).messages.create(**CLAUDE))
    while not provider.bodies:  # noqa: ASYNC110
        await asyncio.sleep(0.001)
    call.cancel()
    await asyncio.sleep(0.3)
    assert (call.cancelled(), len(provider.bodies)) == (True, 1)


async def test_a_hung_sample_is_given_up_once_the_outcome_is_certain():
    provider = Provider([Say("never", delay=600), *[WINNER] * 4])
    client = scwrap.wrap(provider.anthropic(timeout=0.2), n=5)
    result = scwrap.result_of(await asyncio.wait_for(client.messages.create(**CLAUDE), 30))
    assert (result.stop_reason, result.agreement, provider.cancelled) == ("settled", 1, 1)


async def stall_after_the_first_choice(request):
    whole = chat([Say(WINNER), Say("A far longer path " * 9)], await request.json()).body
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(whole[: whole.index(b'"stop"') + 300])
    while True:
        await asyncio.sleep(0.02)
        await response.write(b" ")


async def test_a_timeout_keeps_the_choices_that_a_request_had_finished():
    with serving(stall_after_the_first_choice) as url:
        async with openai.AsyncOpenAI(base_url=url, api_key=KEY) as bare:
            response = await scwrap.wrap(bare, n=2, timeout=1).chat.completions.create(**CHAT)
    result = scwrap.result_of(response)
    assert (chat_text(response), result.stop_reason, result.agreement) == (WINNER, "timeout", 0.5)


@pytest.mark.parametrize("kind", [openai.AsyncOpenAI, openai.OpenAI])
async def test_the_callers_timeout_still_covers_a_reply_that_we_stream(kind):
    from test_wrap import done

    with serving(stall_after_the_first_choice) as url:
        client = scwrap.wrap(kind(base_url=url, api_key=KEY, max_retries=0), n=2)
        with pytest.raises(openai.APITimeoutError):
            await done(client.chat.completions.create(**CHAT, timeout=0.2))
        await done(client.close())


async def test_logs_are_quiet_and_hold_no_prompt(caplog, capsys):
    caplog.set_level(logging.DEBUG, "scwrap")
    script = [error(400, "No logprobs for: 6 times 7"), error(500, "On: 6 times 7"), WINNER]
    await scwrap.wrap(Provider(script).openai(), n=1).chat.completions.create(**CHAT)
    ours = [record for record in caplog.records if record.name == "scwrap"]
    assert [r.levelname for r in ours] == ["DEBUG", "INFO", "DEBUG", "INFO", "DEBUG", "DEBUG"]
    assert "6 times 7" not in caplog.text
    assert capsys.readouterr() == ("", "")
