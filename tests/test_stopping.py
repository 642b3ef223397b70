"""The stopping rule and `confidence`."""

import asyncio
import itertools
import json
import math
import random
from collections import Counter

import pytest

import scwrap
from scwrap import Adaptive, Sample
from scwrap._voting.confidence import confidence as confidence_of
from scwrap._voting.stopping import Decision, InFlight, decide

CUT_OFF = Sample("Let me work through", truncated=True)
RULES = [
    Adaptive(most, caution=caution, eager=eager)
    for most in (1, 2, 3, 5, 10, 40, 200)
    for caution in (0.01, 1, 2.5, math.inf)
    for eager in (False, True)
]
EITHER_PACE = pytest.mark.parametrize("eager", [False, True])


def said(answer):
    return CUT_OFF if answer is None else Sample(f"Final answer: {answer}")


async def poll(samples, rule=None, **options):
    """Vote on samples that land one by one, in order."""
    script = enumerate(samples)

    async def draw():
        place, sample = next(script)
        for _ in range(10 * place):
            await asyncio.sleep(0)
        return sample

    return await scwrap.poll(draw, n=rule or Adaptive(hedge=False), **options)


def step(rule, answers, pending):
    counts = Counter(a for a in answers if a is not None).values()
    return decide(
        rule, [Decision.by_count(counts)] if counts else [], len(answers), InFlight.frugal(pending)
    )


def play(rule, answers, pick):
    """Run the rule, letting `pick` choose which pending answer lands next."""
    landed, pending = [], []
    while isinstance(more := step(rule, landed, len(pending)), int):
        launched = len(landed) + len(pending)
        assert 0 <= more <= rule.max - launched
        pending += answers[launched : launched + more]
        assert pending, "the vote would wait for nothing"
        pending.remove(answer := pick(pending))
        landed.append(answer)
    return landed, pending, more


def scripts(length, trials=40):
    rng = random.Random(length)
    for _ in range(trials):
        weights = [rng.random() ** 3 for _ in range(5)]
        yield rng, rng.choices([None, 1, 2, 3, 4], weights, k=length)


def leaders(answers):
    counts = Counter(a for a in answers if a is not None)
    return {answer for answer, count in counts.items() if count == max(counts.values())}


@EITHER_PACE
@pytest.mark.parametrize("most", [5, 10, 40, 1_000, 100_000])
async def test_three_that_agree_end_the_vote_at_any_max(most, eager):
    result = await poll(itertools.repeat(said(7)), Adaptive(most, eager=eager))
    assert (result.answer, result.stop_reason, result.usage.requests) == ("7", "settled", 3)


async def test_an_early_wrong_lead_is_overturned():
    result = await poll(map(said, [1, 1, 2, *[2] * 37]))
    assert (result.answer, result.stop_reason) == ("2", "settled")


async def test_an_even_split_is_given_up_before_max():
    result = await poll(map(said, [1, 2] * 14 + [1, 1] + [2, 1] * 5))
    assert result.stop_reason == "settled"
    assert 30 <= result.usage.requests < 40


def test_the_same_lead_settles_a_scattered_vote_and_not_a_two_way_one():
    assert step(Adaptive(), [1] * 4 + [2] * 2 + [*range(3, 17)], 0) == "settled"
    assert step(Adaptive(), [1] * 10 + [2] * 8, 0) != "settled"


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_no_cancelled_sample_could_have_changed_the_winner(rule):
    for rng, answers in scripts(rule.max):
        landed, pending, reason = play(rule, answers, rng.choice)
        if reason == "settled":
            counts = Counter(answer for answer in landed if answer is not None)
            assert Decision.by_count(counts.values()).margin > len(pending)
        else:
            assert not pending


@EITHER_PACE
def test_a_wrong_answer_gains_nothing_by_being_quick(eager):
    rng, rule = random.Random(0), Adaptive(eager=eager)
    trials = [rng.choices([1, 2], [0.65, 0.35], k=40) for _ in range(600)]
    slow, quick = (
        sum(leaders(play(rule, answers, pick)[0]) == {1} for answers in trials)
        for pick in (max, min)
    )
    assert abs(slow - quick) <= 0.02 * len(trials)


def test_drawing_concurrently_costs_no_more_than_one_at_a_time():
    rule = Adaptive()
    for rng, answers in scripts(40, trials=300):
        alone = next(n for n in range(41) if isinstance(step(rule, answers[:n], 0), str))
        landed, pending, _ = play(rule, answers, rng.choice)
        assert len(landed) + len(pending) <= alone


@EITHER_PACE
@pytest.mark.parametrize("most", [1, 2, 7, 40])
def test_infinite_caution_gives_the_full_votes_winner(most, eager):
    rule = Adaptive(most, caution=math.inf, eager=eager)
    for rng, answers in scripts(most, trials=200):
        assert leaders(play(rule, answers, rng.choice)[0]) == leaders(answers)


async def test_infinite_caution_stops_as_soon_as_the_outcome_is_certain():
    result = await poll(itertools.repeat(said(7)), Adaptive(caution=math.inf))
    assert (result.stop_reason, result.usage.requests) == ("settled", 21)


def test_more_caution_draws_more():
    drawn = [
        sum(len(play(Adaptive(caution=c), a, rng.choice)[0]) for rng, a in scripts(40))
        for c in (0.5, 1, 1.5, 3, math.inf)
    ]
    assert drawn == sorted(set(drawn))


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_first_wave_is_at_most_three(rule):
    assert 1 <= step(rule, [], 0) <= 3


def test_eager_launches_many_once_two_samples_disagree():
    assert step(Adaptive(eager=True), [1, 1], 1) == 0
    assert step(Adaptive(eager=True), [1, 2], 1) > 10
    assert step(Adaptive(), [1, 2], 1) < 4


@EITHER_PACE
async def test_a_vote_goes_on_while_weight_and_count_disagree(eager):
    doubtful = Sample("Final answer: 1", mean_logprob=-6.0)
    sure = Sample("Final answer: 2", mean_logprob=-0.1)
    result = await poll([sure, *[doubtful] * 39], Adaptive(eager=eager))
    assert (result.stop_reason, result.usage.requests) == ("complete", 40)


def test_a_disputed_vote_is_not_drawn_one_sample_at_a_time():
    assert decide(Adaptive(), [Decision((1, 9), 0.1)], 10, InFlight.frugal(0)) > 1


def test_a_stop_waits_for_pending_samples_that_could_outweigh_the_leader():
    assert decide(Adaptive(), [Decision((12, 1), 0.5)], 13, InFlight.frugal(1)) == 0
    assert decide(Adaptive(), [Decision((12, 1), 1.5)], 13, InFlight.frugal(1)) == "settled"


@EITHER_PACE
async def test_a_prompt_on_which_every_sample_is_cut_off_costs_five(eager):
    result = await poll(itertools.repeat(CUT_OFF), Adaptive(eager=eager))
    assert (result.stop_reason, result.usage.requests) == ("no_answers", 5)


async def test_one_answer_among_the_first_five_keeps_a_hard_question_going():
    result = await poll(map(said, [None] * 4 + [1] + [None, None, 2] * 12))
    assert (result.answer, result.stop_reason) == ("2", "settled")


async def test_more_caution_waits_longer_for_a_first_answer():
    result = await poll(map(said, [None] * 9 + [4] * 31), Adaptive(caution=2))
    assert result.answer == "4"


@EITHER_PACE
@pytest.mark.parametrize(("caution", "most"), [(1, 3), (math.inf, 4)])
async def test_an_open_ended_prompt_costs_the_first_wave(caution, most, eager):
    stories = (
        Sample(
            f"The {animal} walked along the shore at dusk and thought of home. The wind rose, "
            f"the gulls fell silent, and the {animal} turned back towards the lights of the town."
        )
        for animal in itertools.cycle(["fox", "heron", "otter", "badger", "hare", "stoat"])
    )
    result = await poll(stories, Adaptive(caution=caution, eager=eager))
    assert (result.stop_reason, result.usage.requests) == ("open_ended", most)


@EITHER_PACE
async def test_tool_calls_that_differ_only_in_free_text_cost_at_most_five(eager):
    def call(day):
        body = f"Thank you for your order. We expect it to reach you in about {day} days or so."
        return Sample("", tool_calls=[("email", json.dumps({"to": "a@example.com", "body": body}))])

    result = await poll(map(call, range(40)), Adaptive(eager=eager))
    assert result.usage.requests <= 5


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("max", value) for value in (0, 100_001, 4.0, True, "40", None)),
        *(("caution", value) for value in (0, -1, math.nan, True, "high", None)),
        *(("eager", value) for value in (1, "no", None)),
        *(("output_budget", value) for value in (0, 1.5)),
        *(("hedge", value) for value in (1, "yes")),
        *(("input_budget", value) for value in (0, 1.5, False, "1000")),
        *(("token_budget", value) for value in (-5, math.inf, True)),
    ],
)
def test_a_bad_setting_is_refused_by_name(field, value):
    with pytest.raises(ValueError, match=f"Adaptive's {field} must be"):
        Adaptive(**{field: value})


def confidence(*answers):
    return scwrap.vote([said(answer) for answer in answers]).confidence


def test_confidence_rises_with_agreement():
    ladder = [(1, 2, 3), (1, 2), (1, 1, 2), (1,), (1, 1), (1, 1, 1), (1,) * 10]
    values = [confidence(*answers) for answers in ladder]
    assert values == sorted(set(values))
    assert values[0] > 0
    assert 0.99 < values[-1] < 1


def test_a_tie_is_at_best_an_even_chance():
    assert 0.45 < confidence(*[1, 2] * 20) <= 0.5


def test_one_survivor_out_of_ten_is_not_confident():
    assert confidence(1, *[None] * 9) < 0.5
    assert confidence(None, None) == 0


def test_confidence_holds_up_in_a_huge_vote():
    assert confidence_of((99_999, 1), 100_000) == pytest.approx(1)
    assert confidence_of((1, 99_999), 100_000) == pytest.approx(0)


@pytest.mark.parametrize("drawn", [3, 10, 40])
def test_confidence_is_near_the_truth_on_votes_whose_favourite_is_known(drawn):
    rng, claimed, kept = random.Random(0), 0.0, 0
    for _ in range(trials := 2_000):
        odds = [rng.gammavariate(0.25, 1) for _ in range(4)]
        ranked = Counter(rng.choices(range(4), odds, k=drawn)).most_common()
        claimed += confidence_of(tuple(n for _, n in ranked), drawn)
        kept += odds[ranked[0][0]] == max(odds)
    assert claimed / trials == pytest.approx(kept / trials, abs=0.05)
