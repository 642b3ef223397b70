"""What an adaptive vote makes of each kind of reply."""

import itertools
import json

import pytest

from scwrap import Sample, poll


def drawing(make):
    numbers = itertools.count()

    async def draw():
        return make(next(numbers))

    return draw


def letter(n):
    return f"Dear Sam,\nWe are sorry that order {n} is late. It will ship in {n + 2} days."


def write_file(n):
    arguments = json.dumps({"path": "a.md", "content": f"This is draft number {n}."})
    return Sample("", tool_calls=[("write_file", arguments)])


@pytest.mark.parametrize(
    "make",
    [
        letter,
        write_file,
        lambda n: f"Use this:\n```python\nanswer = {n}\n```",
        lambda n: json.dumps({"topic": "tax", "title": f"Tax tips, part {n}"}),
        lambda n: json.dumps({"summary": f"The firm grew by {n} shops in a good year for all."}),
    ],
    ids=["letter", "call", "code", "record", "summary"],
)
async def test_replies_that_differ_only_in_wording_stop_at_three(make):
    result = await poll(drawing(make))
    assert len(result.samples) == 3


async def test_a_disputed_argument_keeps_the_vote_going():
    result = await poll(drawing(lambda n: Sample("", tool_calls=[("get", f'{{"id": {n % 2}}}')])))
    assert len(result.samples) > 20


async def test_a_median_settles_while_the_scores_still_scatter():
    scores = itertools.cycle("55465")
    result = await poll(drawing(lambda n: next(scores)), aggregate="median")
    assert (result.answer, result.stop_reason) == ("5", "settled")
    assert len(result.samples) <= 10


async def test_an_async_answer_function_is_awaited_and_may_raise():
    async def execute(text):
        return 12 // int(text)

    result = await poll(drawing(["0", "5", "6", "1"].__getitem__), n=4, answer=execute)
    assert (result.answer, result.agreement) == (2, 0.5)
    assert "ZeroDivisionError" in result.samples[0].reason
