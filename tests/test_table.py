"""`complete_table` on pandas, Polars and Arrow."""

import re

import narwhals
import pandas
import polars
import pyarrow
import pydantic
import pytest
from scripted import Provider, Say, error

import scwrap

KINDS = pytest.mark.parametrize("kind", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
QUESTIONS = {"question": [f"What is {i}?" for i in range(5)], "answer": list("vwxyz")}


def number_in(body):
    return int(re.search(r"\d+", body["messages"][-1]["content"])[0])


def echo(body):
    return Say(f"The answer is {number_in(body)}.", delay=0.05 * (number_in(body) == 0))


@pytest.fixture
def provider(serve):
    serve(provider := Provider(rule=echo, max_n=1))
    return provider


def answered(table, **options):
    return scwrap.complete_table(table, "openai:m", **{"n": 2, "progress": False} | options)


def column(table, name):
    return narwhals.from_native(table).to_arrow()[name].to_pylist()


@KINDS
def test_the_same_kind_comes_back_in_order_with_typed_answers(provider, kind):
    provider.rule = lambda body: error(400, "Too long.") if number_in(body) == 3 else echo(body)
    result = answered(table := kind(QUESTIONS), answer=int)
    assert type(result) is type(table) and table.shape == (5, 2)
    assert column(result, "answer") == list("vwxyz")
    assert column(result, "scwrap_answer") == [0, 1, 2, None, 4]
    assert narwhals.from_native(result).schema["scwrap_answer"] == narwhals.Int64
    assert column(result, "agreement") == [1, 1, 1, None, 1]
    assert ["Too long" in (x or "") for x in column(result, "error")] == [0, 0, 0, 1, 0]


@KINDS
def test_an_empty_table_gains_the_columns(provider, kind):
    result = answered(narwhals.from_native(kind(QUESTIONS)).head(0).to_native())
    assert result.shape == (0, 7)


def test_pandas_keeps_its_index_and_a_missing_question_fails_alone(provider):
    table = pandas.DataFrame({"text": ["Is it 1?", None, "Is it 3?"], 7: 0}, index=["b", "a", "b"])
    result = answered(table, answer=int)
    assert result[["text", 7]].equals(table)
    assert result["answer"].tolist() == [1, pandas.NA, 3]
    assert "Row 1: 'text' is empty" in result["error"].iloc[1]


@KINDS
def test_options_and_templates_are_sent(provider, kind):
    table = kind({"x": ["1"], "y": ["cork"], "choices": [["slate", "pine"]]})
    answered(table, template="Like {y} {x}?", instruction=None)
    assert provider.bodies[0]["messages"][0]["content"] == "Like cork 1?\n(A) slate\n(B) pine"


class Person(pydantic.BaseModel):
    name: str


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (pandas.DataFrame, Person(name="Ada")),
        (polars.DataFrame, {"name": "Ada"}),
        (pyarrow.table, {"name": "Ada"}),
    ],
)
def test_a_record_is_an_object_or_a_struct(provider, kind, cell):
    provider.rule = lambda body: Say('{"name": "Ada"}')
    result = answered(kind({"text": ["Who?"]}), answer=Person)
    assert narwhals.from_native(result)["answer"].to_list() == [cell]


@KINDS
def test_answers_of_mixed_types_are_all_kept(provider, kind):
    replies = ['{"a": 1}', "The answer is 4.", "[1, 2]", "\ud83d", "The answer is yes."]
    provider.rule = lambda body: Say(replies[number_in(body)])
    result = narwhals.from_native(answered(kind(QUESTIONS)))
    assert [str(x).replace("'", '"') for x in result["scwrap_answer"].to_list()[:3]] == [
        '{"a": 1}',
        "4",
        "[1, 2]",
    ]


async def test_it_works_where_a_loop_is_running_and_resumes_for_free(provider, tmp_path, capsys):
    first = answered(pandas.DataFrame(QUESTIONS), save=tmp_path / "s.jsonl", progress=True)
    assert "5/5" in capsys.readouterr().err
    assert answered(pandas.DataFrame(QUESTIONS), save=tmp_path / "s.jsonl").equals(first)
    assert len(provider.bodies) == 10


def test_what_was_paid_for_is_returned_when_the_run_stops(provider):
    provider.rule = lambda body: error(401) if number_in(body) > 2 else echo(body)
    with pytest.warns(UserWarning, match="stopped early"):
        result = answered(polars.DataFrame(QUESTIONS), concurrency=1, answer=int)
    assert result["scwrap_answer"].to_list() == [0, 1, 2, None, None]
    assert result["error"].null_count() == 3


def test_mistakes_are_named_before_any_request(provider):
    with pytest.raises(ValueError, match="no question column is among 'x'"):
        answered(polars.DataFrame({"x": [1]}))
    with pytest.raises(TypeError, match="Collect a lazy one"):
        answered(polars.LazyFrame(QUESTIONS))
    with pytest.raises(TypeError, match="complete_table"):
        scwrap.complete_many(pandas.DataFrame(QUESTIONS), "openai:m")
    assert not provider.bodies
