"""The sampling loop, through `poll`."""

import asyncio
import math
import pickle
import threading
import time
from itertools import count, cycle

import pytest

import scwrap
from scwrap import Adaptive, Sample


class Draws:
    """Gives each step of a script in turn: a reply, an exception, or (seconds, either)."""

    def __init__(self, *script):
        self.script = cycle(script)
        self.started = self.running = self.most_running = self.cancelled = 0

    async def __call__(self):
        step = next(self.script)
        seconds, outcome = step if isinstance(step, tuple) else (0.001, step)
        self.started += 1
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        finally:
            self.running -= 1
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


async def test_an_integer_n_has_exactly_n_samples_in_flight_together():
    everyone = asyncio.Barrier(100)

    async def draw():
        await everyone.wait()
        return "The answer is 4."

    result = await asyncio.wait_for(scwrap.poll(draw, n=100), 10)
    assert (result.answer, result.stop_reason) == ("4", "complete")
    assert len(result.samples) == result.usage.requests == 100


async def test_samples_are_in_launch_order_whatever_order_they_land_in():
    draws = Draws((0.03, "Answer: 1"), (0.02, "Answer: 2"), (0.01, "Answer: 3"))
    landed = []
    result = await scwrap.poll(draws, n=3, on_sample=lambda sample: landed.append(sample.answer))
    assert landed == ["3", "2", "1"]
    assert [sample.answer for sample in result.samples] == ["1", "2", "3"]
    assert (result.answer, result.tied) == ("1", True)


async def test_the_default_stops_at_three_samples_that_agree():
    result = await scwrap.poll(Draws("The answer is 4."))
    assert (len(result.samples), result.stop_reason) == (3, "settled")


@pytest.mark.parametrize("eager", [False, True])
async def test_quick_wrong_samples_do_not_outvote_slow_right_ones(eager):
    right, wrong = (0.02, "Answer: 1"), (0, "Answer: 2")
    result = await scwrap.poll(Draws(wrong, right, right, right), n=Adaptive(eager=eager))
    assert result.answer == "1"


async def test_cancelling_the_caller_cancels_every_request():
    draws = Draws((60, "never"))
    before = asyncio.all_tasks()
    vote = asyncio.create_task(scwrap.poll(draws, n=7))
    await asyncio.sleep(0.01)
    vote.cancel()
    with pytest.raises(asyncio.CancelledError):
        await vote
    assert (draws.started, draws.cancelled) == (7, 7)
    assert asyncio.all_tasks() == before


async def test_one_failed_sample_costs_one_vote():
    result = await scwrap.poll(Draws("Answer: 4", OSError("reset"), "Answer: 4"), n=3)
    assert (result.answer, result.agreement) == ("4", pytest.approx(2 / 3))
    assert result.samples[1].reason == "failed: OSError: reset"
    assert (result.usage.requests, result.usage.failed) == (3, 1)


async def test_one_survivor_out_of_ten_does_not_look_unanimous():
    result = await scwrap.poll(Draws("Answer: 4", *[OSError("reset")] * 9), n=10)
    assert result.agreement == pytest.approx(0.1)
    assert result.confidence < 0.8
    assert "9 of 10 samples failed: OSError: reset" in result.notes


@pytest.mark.parametrize("n", [5, Adaptive()])
async def test_when_every_sample_fails_the_caller_sees_the_exception(n):
    draws = Draws(KeyError("broken"))
    with pytest.raises(KeyError, match="broken"):
        await scwrap.poll(draws, n=n)
    assert draws.started == (5 if n == 5 else 3)


async def test_a_draw_that_cancels_itself_is_one_failed_sample():
    result = await scwrap.poll(Draws("Answer: 4", asyncio.CancelledError()), n=2)
    assert [sample.answer for sample in result.samples] == ["4", None]


async def test_a_timeout_returns_the_vote_so_far_and_counts_what_it_cut_off():
    draws = Draws("Answer: 4", (60, "never"))
    result = await scwrap.poll(draws, n=4, timeout=0.1)
    assert (result.answer, result.stop_reason, result.agreement) == ("4", "timeout", 0.5)
    assert result.usage.cancelled == draws.cancelled == 2
    assert "2 of 4 samples were cut off by the timeout." in result.notes


async def test_a_timeout_with_no_sample_raises():
    with pytest.raises(TimeoutError, match=r"timeout=0\.01"):
        await scwrap.poll(Draws((60, "never")), timeout=0.01)


async def test_a_timeout_keeps_a_paid_sample_that_was_still_being_read():
    async def execute(text):
        await asyncio.sleep(60 if text == "slow" else 0)
        return text

    result = await scwrap.poll(Draws("quick", "slow"), n=2, timeout=0.1, answer=execute)
    assert [(s.text, s.answer) for s in result.samples] == [("quick", "quick"), ("slow", None)]


async def test_samples_cancelled_once_the_vote_is_settled_do_not_lower_agreement():
    draws = Draws("Answer: 1", "Answer: 2", "Answer: 1", (60, "never"), *["Answer: 1"] * 36)
    result = await scwrap.poll(draws, n=Adaptive(eager=True))
    cancelled = [sample for sample in result.samples if "settled" in (sample.reason or "")]
    assert result.stop_reason == "settled"
    assert len(cancelled) == result.usage.cancelled >= 1
    assert result.agreement == result.tally[0].count / (len(result.samples) - len(cancelled))


async def test_the_token_budget_ends_a_split_vote_before_it_is_overspent():
    split = Draws(*(Sample(f"Answer: {x}", tokens=100) for x in "12"))
    result = await scwrap.poll(split, n=Adaptive(token_budget=850))
    assert (result.stop_reason, result.usage.output_tokens) == ("token_budget", 800)


async def test_a_long_prompt_gets_three_samples_and_no_more():
    result = await scwrap.poll(Draws("Answer: 1", "Answer: 2"), prompt="word " * 80_000)
    assert (result.stop_reason, len(result.samples)) == ("input_budget", 3)


async def test_votes_on_one_function_share_its_concurrency():
    draws = Draws("Answer: 4")
    await asyncio.gather(*(scwrap.poll(draws, n=6, concurrency=2) for _ in range(4)))
    assert (draws.started, draws.most_running) == (24, 2)


async def test_cancelled_votes_give_back_their_places():
    draws = Draws((0.002, "Answer: 4"))
    for passes in range(30):
        vote = asyncio.create_task(scwrap.poll(draws, n=6, concurrency=3))
        for _ in range(passes):
            await asyncio.sleep(0)
        vote.cancel()
        await asyncio.gather(vote, return_exceptions=True)
    draws.most_running = 0
    await asyncio.wait_for(scwrap.poll(draws, n=6, concurrency=3), 10)
    assert draws.most_running == 3


@pytest.mark.parametrize(("rate_limit", "admitted"), [(5, 5), (0.5, 1), (2.9, 2)])
async def test_samples_behind_the_rate_limit_wait_without_a_task_each(rate_limit, admitted):
    draws = Draws("Answer: 4")
    vote = asyncio.create_task(scwrap.poll(draws, n=10_000, rate_limit=rate_limit, timeout=0.3))
    await asyncio.sleep(0.1)
    assert len(asyncio.all_tasks()) < 10
    result = await vote
    assert (draws.started, result.agreement) == (admitted, admitted / 10_000)


async def test_a_plain_function_and_a_lambda_around_a_coroutine_both_work():
    replies = iter(["Answer: 1", "Answer: 2", "Answer: 2"])
    assert (await scwrap.poll(lambda: next(replies), n=3)).answer == "2"
    assert (await scwrap.poll(lambda: asyncio.sleep(0, "Answer: 3"), n=3)).answer == "3"


async def test_a_function_that_blocks_is_run_in_threads():
    calls, together = count(), threading.Barrier(4, timeout=10)

    def draw():
        together.wait() if next(calls) else time.sleep(0.05)
        return "Answer: 4"

    assert (await scwrap.poll(draw, n=5)).agreement == 1


async def test_an_exception_in_the_callback_stops_the_vote():
    async def save(sample):
        raise OSError("disk full")

    draws = Draws("Answer: 4", (60, "never"))
    with pytest.raises(OSError, match="disk full"):
        await scwrap.poll(draws, n=2, on_sample=save)
    assert draws.cancelled == 1


async def test_an_async_answer_function_votes_on_what_it_returns():
    async def rows(query):
        await asyncio.sleep(0)
        return (1, 2) if "id" in query.lower() else ()

    result = await scwrap.poll(Draws("select id", "SELECT ID", "select 0"), n=3, answer=rows)
    assert (result.answer, result.tally[0].count) == ((1, 2), 2)


LETTERS = [
    f"Dear Sam,\n\nThank you so much for the {gift}. It was a lovely surprise, and I have been "
    f"using it every day since.\n\nI hope that we can meet {when}, so that I can thank you in "
    "person.\n\nWith love,\nAlex"
    for gift, when in [("scarf", "soon"), ("teapot", "in spring"), ("lamp", "next week")]
]


async def test_identical_long_samples_get_a_note():
    result = await scwrap.poll(Draws("Six sevens. " * 30 + "The answer is 42."), n=3)
    assert any("cache or greedy" in note for note in result.notes)
    assert (await scwrap.poll(Draws("42"), n=3)).notes == ()


async def test_a_result_with_failures_pickles_and_dumps():
    result = await scwrap.poll(Draws("Answer: 4", OSError("reset"), "half \ud83d"), n=3)
    assert pickle.loads(pickle.dumps(result)) == result
    assert result.to_dict()["usage"]["failed"] == 1


@pytest.mark.parametrize(
    "options",
    [
        *({"n": n} for n in (0, -1, 2.5, True, "3", None, 10**9)),
        *({"rate_limit": rate} for rate in (0, math.inf, math.nan)),
        {"concurrency": 0},
        {"timeout": 0},
        {"weighting": "mean"},
        {"on_sample": 3},
        {"fields": "label"},
    ],
)
async def test_a_bad_option_is_refused_by_name_before_any_draw(options):
    draws = Draws("Answer: 4")
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        await scwrap.poll(draws, **options)
    assert draws.started == 0


async def test_mistakes_in_the_call_name_the_fix():
    with pytest.raises(TypeError, match=r"Unknown option 'samples'.* n,"):
        await scwrap.poll(Draws("4"), samples=3)
    with pytest.raises(TypeError, match="lambda"):
        await scwrap.poll(Draws("4")())
    with pytest.raises(TypeError, match=r"str or a scwrap\.Sample"):
        await scwrap.poll(Draws(4))
