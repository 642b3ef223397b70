"""The side that most samples take wins, on any kind of reply."""

import json
import random
import re
from pathlib import Path
from statistics import fmean
from typing import Literal

import pytest
from answers import rows
from votes import adaptive_votes, groups_hold, majority_wins

from scwrap import Sample, poll, vote

DATA = Path(__file__).parent / "data"
SIDES, GROUPS = rows(DATA / "sides.jsonl"), rows(DATA / "groups.jsonl")
# These sides are too alike to be told apart in every order, but must be no worse than one call.
BEYOND_WORDS = {
    "air-most-common-gas",
    "de-miete-gestiegen",
    "feed-before-after",
    "password-at-least",
}


@pytest.mark.parametrize("row", SIDES, ids=lambda row: row["id"])
async def test_six_replies_beat_three(row):
    if row["id"] in BEYOND_WORDS:
        assert (await adaptive_votes(row))[0] < 0.35  # A quarter, and chance.
    else:
        assert majority_wins(row)


@pytest.mark.parametrize("row", GROUPS, ids=lambda row: row["id"])
def test_replies_vote_together_or_apart(row):
    assert groups_hold(row)


WORDS = re.findall(
    r"\w+",
    """amber bridge candle desert engine feather garden harbour island jacket kettle ladder meadow
    needle orchard pebble quarry ribbon saddle timber umbrella valley window yarn anchor basket""",
)


@pytest.mark.parametrize("tidy", ["Paris", "Final answer: 12", '{"ok": true}', "I can't help."])
@pytest.mark.parametrize("prompt", [None, "What did she find there?", "Write a line about it."])
@pytest.mark.parametrize("shared_words", [0, 2])
async def test_a_tidy_minority_is_returned_no_more_often_than_its_share(tidy, prompt, shared_words):
    rng, share = random.Random(f"{tidy} {prompt}"), 0.3

    async def draw():
        if rng.random() < share:
            return tidy
        own = ("".join(rng.sample("bcdfghklmprstv", 6)) for _ in range(rng.randint(3, 12)))
        return f"It was {' '.join([*own, *WORDS[:shared_words], rng.choice(WORDS)])}."

    returned = [(await poll(draw, prompt=prompt)).text == tidy for _ in range(100)]
    assert fmean(returned) <= share


def test_a_decline_wins_and_passes_no_review_gate():
    result = vote(["The CEO is **John Smith**.", *["I don't know."] * 39], prompt="Who is the CEO?")
    assert (result.declined, result.answer, result.text) == (True, None, "I don't know.")
    assert (result.agreement, result.confidence) == (0, 0)
    assert [entry.count for entry in result.tally] == [39, 1]


@pytest.mark.parametrize(
    "answer", [None, int, str, ["4", "5"], re.compile(r"\d+"), lambda text: int(text)]
)
@pytest.mark.parametrize("decline", ["I can't share that.", Sample("", error="refused")])
def test_no_form_of_answer_is_a_way_round_a_refusal(answer, decline):
    result = vote(["4", decline, decline], answer=answer)
    assert (result.declined, result.answer, result.winner) == (True, None, 1)


def test_the_callers_own_reading_of_a_decline_is_an_answer():
    samples = ["I don't know.", "I don't know", "yes"]
    for answer in ["yes", "I don't know"], re.compile("yes|I don't know"), lambda x: x.strip("."):
        result = vote(samples, answer=answer)
        assert (result.declined, result.answer) == (False, "I don't know")


@pytest.mark.parametrize(
    "reply",
    [
        "I can't browse the web, but the capital of Peru is Lima.",
        "As an AI, I don't have opinions. However, I can tell you that it is Lima.",
        "I'm not sure. The capital of Peru is probably Lima.",
    ],
)
def test_a_disclaimer_followed_by_an_answer_is_an_answer(reply):
    result = vote([reply, "It is Lima.", "I don't know."], prompt="What is the capital of Peru?")
    assert (result.answer, result.tally[0].count) == ("Lima", 2)


def test_a_refusal_with_no_logprobs_leaves_the_others_weighted():
    samples = [Sample("4", mean_logprob=-1.0), Sample("5", mean_logprob=-0.1)]
    result = vote([*samples, Sample("No.", error="refused")], weighting="logprob")
    assert (result.answer, result.weighting) == ("5", "logprob")


def test_the_kind_of_reply_goes_by_count_and_not_by_weight():
    samples = [Sample("4", mean_logprob=0.0), *[Sample("I don't know.", mean_logprob=-3.0)] * 2]
    assert vote(samples).declined


@pytest.mark.parametrize(
    "pair",
    [
        ("3 days before", "3 days after"),
        ("20% of men", "20% of women"),
        ("at least 5", "at most 5"),
        ("5 to 7 days", "3 to 7 days"),
        ("100 yen", "100 yuan"),
        ("5 Nm", "5 nm"),
        ("rose by 12%", "fell by 12%"),
        ("5 degrees below zero", "5 degrees above zero"),
    ],
    ids=lambda pair: pair[0],
)
@pytest.mark.parametrize(
    "form", ["{}", "Final answer: {}", "So it is {}.", "The answer is **{}**."]
)
@pytest.mark.parametrize("prompt", [None, "How much is it, given 40 and 2?", "What was found?"])
def test_a_quantity_keeps_its_direction_bound_range_and_subject(pair, form, prompt):
    first, second = map(form.format, pair)
    result = vote([first, second, second], prompt=prompt)
    assert (result.text, result.tally[0].count) == (second, 2)


def test_a_judges_verdict_outranks_the_answer_that_it_quotes():
    prompt = "Reference: 15. Submission: \\boxed{12}. Is it correct or incorrect?"
    replies = ["It says \\boxed{12}, so it is incorrect.", "The answer is 15. It is not correct."]
    result = vote([*replies, "Correct."], prompt=prompt)
    assert (result.answer, result.agreement) == ("incorrect", 2 / 3)


def test_what_a_reply_sets_aside_is_not_its_answer():
    reply = "Many think it is Sydney, but the capital is Canberra."
    result = vote(["Sydney", reply, reply], prompt="What is the capital of Australia?")
    assert result.answer == "Canberra"


def test_names_that_share_a_word_stay_apart():
    replies = [f"The song was written by {name} Hart." for name in ("Anna", "Paul", "Paul")]
    result = vote(replies, prompt="Who wrote the song?")
    assert (result.answer, result.winner) == ("Paul Hart", 1)


def test_when_nothing_separates_the_replies_the_first_is_returned():
    replies = ["Gulls wheel overhead.", "Frost came early this year.", "Nobody locked our gate."]
    for start in range(3):
        assert vote(replies[start:] + replies[:start], prompt="Write a line.").winner == 0


def test_code_is_compared_without_the_chat_around_it():
    code = "```python\ndef top(xs):\n    return {}(xs)\n```"
    chat = "Here is a short and simple function that does the job for you."
    replies = [f"{chat}\n{code.format('min')}", f"{chat}\n{code.format('max')}", code.format("max")]
    result = vote(replies, prompt="Write a function for the largest item.")
    assert (result.winner, result.answer, result.tally[0].count) == (1, None, 2)


def test_a_function_body_in_reply_to_its_docstring_is_code():
    prompt = (
        'def count(xs):\n    """Return how many of xs are above 10.\n    >>> count([11])\n    1"""'
    )
    bodies = ["    return len(xs) - 1", *["    return sum(x > 10 for x in xs)"] * 2]
    result = vote(bodies, prompt=prompt)
    assert (result.winner, result.method) == (1, "central")


def test_agreement_on_code_is_high_only_if_the_code_is_alike():
    queries = ["SELECT name FROM users", "SELECT max(total) FROM orders", "SELECT 1 FROM logs"]
    assert vote([queries[0]] * 5).agreement == 1
    assert vote(queries).agreement < 0.3
    calls = [Sample("", tool_calls=[("run_sql", json.dumps({"query": each}))]) for each in queries]
    assert max(vote(calls).agreement, vote(calls).confidence) < 0.5


def test_many_queries_beat_one_error_record():
    queries = [f"SELECT a{n} FROM t WHERE b = {n}" for n in range(9)]
    assert vote(['{"error": "no such table"}', *queries]).text in queries


Tag = Literal["billing", "bug", "login"]
TAGGED = ["billing", "Bug and billing.", '["billing", "bug"]', "- billing\n- bug", "None of these."]


def test_several_labels_give_a_set_and_a_share_for_each():
    result = vote(TAGGED, answer=set[Tag])
    assert result.answer == {"billing", "bug"}
    assert result.field_agreement == {"billing": 0.8, "bug": 0.6, "login": 0}
    assert result.to_dict()["answer"] == ["billing", "bug"]


@pytest.mark.parametrize("labels", ["", " (billing, bug, login)"])
def test_a_prompt_for_all_that_apply_gives_a_set(labels):
    prompt = f"Give all labels that apply{labels}.\n\nI was charged twice when the app crashed."
    result = vote(["billing", "billing, bug", "bug, billing"], prompt=prompt)
    assert (result.answer, result.agreement) == ({"billing", "bug"}, 2 / 3)
