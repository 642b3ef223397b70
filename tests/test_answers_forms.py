"""Each form of `answer=`."""

import enum
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

import pydantic
import pytest

from scwrap import Sample, vote


class Tone(enum.Enum):
    GOOD = "positive"
    BAD = "negative"


class Priority(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Invoice(pydantic.BaseModel):
    reasoning: str = ""
    total: int


@pytest.mark.parametrize(
    ("answer", "text", "expected"),
    [
        (int, "She ends up with $1,000.00 after 3 weeks of work, so she keeps $1,000.", 1000),
        (int, "The answer is 2.5.", None),
        (int, '{"count": 3}', 3),
        (int, "Final answer: Paris", None),
        (float, "\\boxed{\\frac{1}{4}}", 0.25),
        (float, "\\boxed{\\sqrt{2}}", 2**0.5),
        (float, "1e999", None),
        (bool, "Yes, it is.", True),
        (bool, "The claim is false.", False),
        (bool, "Final answer: no", False),
        (bool, "There is no way to know", None),
        (str, "The answer is 4.", "4"),
        (["Spam", "Not spam"], "This one is not spam.", "Not spam"),
        (["Spam", "Not spam"], "**spam**", "Spam"),
        (["Spam", "Not spam"], "Final answer: phishing", None),
        (["valid", "invalid"], "The argument is invalid.", "invalid"),
        (["valid", "invalid"], "The argument is not valid.", None),
        (["tech_support", "billing"], "Tech support", "tech_support"),
        (["tech_support", "billing"], "I would route this to tech support.", "tech_support"),
        (["billing", "other"], '{"category": "Billing", "urgent": true}', "billing"),
        (["C", "C++", "C#"], "It is written in C++.", "C++"),
        (["A", "B"], "A fair question. I pick B.", "B"),
        (["A", "B"], "It is a hard one", None),
        (["mW", "MW"], "MW", "MW"),
        (range(1, 6), "I give it 4 stars.", 4),
        (range(1, 6), "Score: 9", None),
        (Literal["a", "b"], "Answer: B", "b"),
        (Tone, "Sentiment: Negative", Tone.BAD),
        (Tone, "GOOD", Tone.GOOD),
        (Priority, "Priority: high", Priority.HIGH),
        (Invoice, 'Sure:\n```json\n{"total": "12"}\n```', Invoice(total=12)),
        (Invoice, 'Adding up.\nFinal answer: {"total": 12}', Invoice(total=12)),
        (Invoice, "{'total': 12}", Invoice(total=12)),
        (Invoice, '{"total": "many"}', None),
        (re.compile(r"ID-(\d+)"), "Not ID-1 but ID-007.", "007"),
        (re.compile(r"ID-\d+"), "<think>ID-1</think>None.", None),
        (str.upper, "ok", "OK"),
        (lambda text: 0, "anything", 0),
    ],
)
def test_the_answer_has_the_type_that_was_asked_for(answer, text, expected):
    found = vote([text], answer=answer).answer
    assert (found, type(found)) == (expected, type(expected))


def test_labels_may_be_the_options_of_the_prompt():
    prompt = "Which is a fish?\nA. Whale\nB. Trout"
    assert vote(["Answer: B"], prompt=prompt, answer=["Whale", "Trout"]).answer == "Trout"
    assert vote(["Answer: trout"], prompt=prompt, answer=["A", "B"]).answer == "B"


def test_one_token_may_be_the_start_of_a_label():
    assert vote([Sample("neg", truncated=True)], answer=Tone).answer is Tone.BAD


def test_a_model_votes_without_its_reasoning_from_text_or_a_tool_call():
    samples = ['{"total": 1}', '{"total": 2, "reasoning": "a"}', '{"total": 2, "reasoning": "b"}']
    assert vote(samples, answer=Invoice).answer == Invoice(total=2, reasoning="a")
    as_calls = [Sample("", tool_calls=[("Invoice", text)]) for text in samples]
    assert vote(as_calls, answer=Invoice).answer == Invoice(total=2, reasoning="a")


def test_queries_can_vote_by_what_they_return():
    def run(sql):
        with closing(sqlite3.connect(":memory:")) as database:
            return database.execute(sql).fetchall()

    result = vote(["SELECT 5", "SELEC", "SELECT 2 + 2", "SELECT 4"], answer=run)
    assert (result.answer, result.text) == ([(4,)], "SELECT 2 + 2")
    assert "OperationalError" in result.samples[1].reason


@dataclass
class Point:
    x: list


@pytest.mark.parametrize(
    "make", [lambda n: {"a": [n]}, lambda n: {n}, lambda n: Point([n]), bytearray]
)
def test_unhashable_values_are_grouped_by_equality(make):
    result = vote(["1", "2", "2"], answer=lambda text: make(int(text)))
    assert (result.answer, len(result.tally)) == (make(2), 2)


def test_a_function_that_raises_on_every_sample_raises():
    with pytest.raises(ZeroDivisionError):
        vote(["a", "b", Sample("", error="failed")], answer=lambda text: 1 / 0)


async def later(text):
    return text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answer": "number"}, "re.compile"),
        ({"answer": 3}, "must be int"),
        ({"answer": list[int]}, "must be int"),
        ({"answer": Point}, "Pydantic"),
        ({"answer": []}, "at least one"),
        ({"answer": lambda: 1}, "one argument"),
        ({"answer": Invoice, "fields": ["sum"]}, "reasoning, total"),
        ({"answer": later}, "poll"),
        ({"answer": lambda text: later(text)}, "poll"),
    ],
)
def test_a_bad_answer_option_names_the_fix(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        vote(["4"], **options)
