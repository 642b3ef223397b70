"""How samples are weighed and counted."""

import json
import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scwrap import Sample, vote


def path(answer, logprob=None, **more):
    return Sample(f"Final answer: {answer}", mean_logprob=logprob, **more)


def test_weights_match_a_worked_example():
    """Two paths at e^-1.2 and e^-1.0 score 0.669, and lose to one at e^-0.1."""
    result = vote([path(4, -1.2), path(4, -1.0), path(5, -0.1)])
    assert [(e.answer, e.count, round(e.weight, 3)) for e in result.tally] == [
        ("5", 1, 0.905),
        ("4", 2, 0.669),
    ]
    assert [round(ballot.weight, 3) for ballot in result.samples] == [0.301, 0.368, 0.905]
    assert (result.weighting, result.agreement) == ("logprob", 1 / 3)


def test_text_is_that_of_the_heaviest_sample_with_the_answer():
    samples = [Sample("Answer: 4", mean_logprob=-0.9), Sample("It is 4.", mean_logprob=-0.2)]
    result = vote(samples)
    assert (result.winner, result.text) == (1, "It is 4.")


@pytest.mark.parametrize("lacking", [None, -9999, -math.inf, math.inf, math.nan])
def test_one_voter_without_a_usable_logprob_makes_all_weigh_one(lacking):
    result = vote([path(4, lacking), path(4, -2.0), path(5, -0.1)])
    assert (result.answer, result.weighting, result.tally[0].weight) == ("4", "majority", 2)
    assert "1 of 3" in result.notes[0]


@pytest.mark.parametrize("odd", [-9999, -math.inf, math.nan, 700.0])
def test_forced_logprob_weights_stay_between_zero_and_one(odd):
    result = vote([path(4, odd), path(4, -0.3), path(5, -0.2)], weighting="logprob")
    assert result.answer == "4"
    assert all(0 < ballot.weight <= 1 for ballot in result.samples)


def test_an_abstention_needs_no_logprob():
    assert vote([path(4, -0.5), Sample("")]).weighting == "logprob"


def test_majority_ignores_logprobs():
    result = vote([path(4, -3.0), path(4, -3.0), path(5, -0.1)], weighting="majority")
    assert (result.answer, result.notes) == ("4", ())


def test_a_function_can_weigh():
    samples = [path(4, tokens=900), path(4, tokens=900), path(5, tokens=100)]
    result = vote(samples, weighting=lambda sample: 1 / sample.tokens)
    assert (result.answer, result.weighting) == ("5", "custom")


@pytest.mark.parametrize("weight", [-1, math.nan, math.inf, None, "1"])
def test_a_bad_custom_weight_is_refused(weight):
    with pytest.raises(ValueError, match="finite number"):
        vote([path(4)], weighting=lambda sample: weight)


def test_a_tie_is_flagged_and_goes_to_the_earliest_launched():
    result = vote([path(5), path(4), path(4), path(5)])
    assert (result.answer, result.tied) == ("5", True)
    assert not vote([path(5), path(4), path(4)]).tied


def test_equal_scores_go_to_the_larger_count():
    result = vote(
        [path(5, tokens=2), path(4, tokens=1), path(4, tokens=1)], weighting=lambda s: s.tokens
    )
    assert (result.answer, result.tied) == ("4", True)


def test_each_abstention_keeps_its_reason():
    samples = [
        path(1, truncated=True),
        Sample(" "),
        path(1, error="refused"),
        "I don't know.",
        path(2),
    ]
    reasons = [ballot.reason for ballot in vote(samples).samples]
    assert reasons == ["truncated", "empty", "refused", "declined to answer", None]


def test_one_survivor_does_not_look_unanimous():
    result = vote([path(4)] + [Sample("", error="timeout")] * 9)
    assert (result.answer, result.agreement) == ("4", 0.1)
    assert result.confidence < 0.5 < vote([path(4)] * 10).confidence


def test_with_no_answer_the_text_is_still_the_most_useful_sample():
    samples = [Sample("", error="failed"), Sample("So far", truncated=True), "I can't say."]
    result = vote(samples)
    assert (result.answer, result.tally, result.text) == (
        None,
        (),
        "I can't say.",
    )
    assert (result.agreement, result.confidence) == (0, 0)
    assert vote(samples[:2]).text == "So far"


def test_an_answer_off_the_list_of_options_takes_a_side():
    prompt = "What is 1 + 2?\nA. 2\nB. 3"
    assert vote([path(7), path(7), path(3)], prompt=prompt).answer == "7"
    assert vote([path(7), path(7), path(3)], prompt=prompt, answer=["A", "B"]).answer == "B"


def test_the_median_is_a_score_that_a_sample_gave():
    scores = ["Score: 1", "Score: 1", "Score: 6/10", '{"score": 7, "reasoning": "x"}', "8", "Fine"]
    result = vote(scores, aggregate="median")
    assert (result.answer, result.text, result.method) == ("6", "Score: 6/10", "median")
    assert result.samples[-1].reason == "not a number"
    assert vote(scores).answer == "1"


def test_an_even_split_takes_the_lower_median_and_is_a_tie():
    result = vote(["9", "3"], aggregate="median", answer=int)
    assert (result.answer, result.tied) == (3, True)


LETTERS = [
    "Dear Sam,\nWe regret that order 17 is late. Here is a voucher for 20 dollars.",
    "Dear Sam,\nYour order is late and we are sorry. It will ship on Monday.",
    "Dear Sam,\nWe are sorry that your order is late. It will ship on Monday, with a voucher.",
    "Dear Sam,\nSorry! It will ship soon, with a voucher for 20 dollars.",
]


def test_open_ended_replies_give_the_most_central_one_and_say_so():
    result = vote(["I can't help with that.", *LETTERS])
    assert (result.answer, result.text, result.method) == (None, LETTERS[2], "central")
    assert "open-ended" in result.notes[0]


def test_one_stray_answer_does_not_beat_open_ended_replies():
    result = vote([*LETTERS, "Final answer: 17"], prompt="Write an apology for order 17.")
    assert (result.answer, result.text) == (None, LETTERS[2])


def test_long_final_answers_that_all_differ_are_open_ended():
    summaries = ["Late", *(letter[10:].replace(". ", "; ") for letter in LETTERS[:3])]
    result = vote([path(summary) for summary in summaries])
    assert (result.answer, result.method, result.winner) == (None, "central", 1)


def test_a_result_pickles_and_turns_into_json():
    result = vote([path("1/3", -0.1), '{"a": [1.5]}', Sample("", tool_calls=[("f", "{")])])
    assert pickle.loads(pickle.dumps(result)) == result
    assert json.loads(result.to_json())["samples"][1]["answer"] == {"a": [1.5]}


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        ([], {}, ValueError, "at least one"),
        ("Answer: 4", {}, TypeError, r"pass \[reply\]"),
        (None, {}, TypeError, "list of replies"),
        ([4], {}, TypeError, "reply's text"),
        (["4"], {"prompt": {"role": "user"}}, TypeError, "list of chat messages"),
        (["4"], {"weighting": "logprob"}, ValueError, "needs logprobs"),
        (["4"], {"weighing": "auto"}, TypeError, "Unknown option"),
    ],
)
def test_bad_input_names_the_fix(samples, options, error, message):
    with pytest.raises(error, match=message):
        vote(samples, **options)


ANSWERS = st.builds(
    path,
    st.sampled_from(["5", "5 km", "5 m", "5.0", "1/2", "0.5", "Paris", "paris"]),
    st.floats(-3, 0),
)
ABSTENTIONS = st.sampled_from(
    [Sample(""), path(9, 0.0, truncated=True), path(9, 0.0, error="failed"), Sample("<think>9")]
)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@seeded
@given(st.lists(ANSWERS | ABSTENTIONS, min_size=1, max_size=12), st.randoms())
def test_the_outcome_ignores_the_order_of_samples(samples, random):
    first, second = vote(samples), vote(random.sample(samples, len(samples)))
    assert set(first.tally) == set(second.tally)
    assert first.tied == second.tied
    if not first.tied:
        assert (first.answer, first.agreement) == (second.answer, second.agreement)
        assert first.confidence == second.confidence


@seeded
@given(ANSWERS, st.lists(ABSTENTIONS, max_size=12), st.randoms())
def test_an_abstention_never_wins(answer, abstentions, random):
    samples = [answer, *abstentions]
    random.shuffle(samples)
    result = vote(samples)
    assert (result.text, result.agreement) == (answer.text, 1 / len(samples))


@pytest.mark.parametrize(
    ("rival", "is_bare"),
    [("4 boxes", True), ("14 boxes", False), ("4 kg", False)],
)
def test_a_count_is_shown_bare_unless_its_noun_tells_answers_apart(rival, is_bare):
    replies = [f"Final answer: {answer}" for answer in ("14 eggs", "14 eggs", rival)]
    answer = vote(replies).answer
    assert answer == ("14" if is_bare else "14 eggs")
