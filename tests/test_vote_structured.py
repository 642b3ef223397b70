"""Votes on JSON records and on tool calls."""

import json

import pytest
from scripted import QUESTION, Provider, Say

from scwrap import Sample, result_of, vote, wrap


def records(*values):
    return [json.dumps(value) for value in values]


def calls(*pairs):
    return Sample("", tool_calls=[(name, json.dumps(arguments)) for name, arguments in pairs])


def test_json_is_compared_by_value_however_it_is_wrapped():
    result = vote(
        [
            '{"a": 1, "b": [true, null]}',
            'Here you go:\n```json\n{"b": [true, null], "a": 1.0}\n```\nAnything else?',
            "{'a': 1, 'b': [True, None],}",
            'Result: {"a": 1e0, "b": [true, null]}',
        ]
    )
    assert (result.answer, result.agreement) == ({"a": 1, "b": [True, None]}, 1)


def test_json_values_of_different_type_or_order_stay_apart():
    values = [1, True, [1, 2], [2, 1], None, 2**53 + 1, 2**53, "a", "3.1", "3.10", "C", "C++"]
    assert len(vote(records(*({"x": value} for value in values))).tally) == len(values)


def test_reasoning_and_confidence_do_not_split_the_vote():
    samples = records(
        {"label": "ham", "reasoning": "a", "confidence": 0.9},
        {"label": "spam", "reasoning": "b", "confidence": 0.8},
        {"label": "spam", "my_view": "It offers a prize that nobody ever entered to win."},
    )
    result = vote(samples)
    assert (result.answer, result.field_agreement) == (json.loads(samples[1]), {"label": 2 / 3})


def test_a_long_field_that_is_not_prose_still_counts():
    query = "SELECT name FROM users WHERE age > {} ORDER BY name"
    assert len(vote(records(*({"sql": query.format(n), "db": "x"} for n in (1, 2)))).tally) == 2


def test_fields_names_what_counts_at_any_depth():
    samples = records(
        *({"id": n, "items": [{"price": p, "row": n}]} for n, p in enumerate([1, 2, 2]))
    )
    result = vote([*samples, '{"id": 9}'], fields=["items.price"])
    assert (result.winner, result.field_agreement) == (1, {"items.0.price": 0.5})
    assert result.samples[3].reason == "has none of the fields items.price"


def test_when_no_two_records_agree_the_real_one_nearest_the_rest_wins():
    samples = records(
        {"net": 10, "tax": 3, "total": 14},
        {"net": 11, "tax": 2, "total": 13},
        {"net": 10, "tax": 2, "total": 12},
        {"net": 10, "tax": 2, "total": 15, "tip": 3},
    )
    result = vote(samples)
    assert (result.answer, result.method) == ({"net": 10, "tax": 2, "total": 12}, "fields")
    assert result.field_agreement == {"net": 0.75, "tax": 0.75, "total": 0.25}


def test_a_reply_in_text_does_not_disturb_a_vote_by_fields():
    samples = records({"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 3, "b": 2})
    assert vote(["Sure", *samples]).answer == {"a": 1, "b": 2}


def test_records_of_one_field_are_weighed_like_any_answer():
    samples = [Sample('{"n": 1}', mean_logprob=-0.9), Sample('{"n": 2}', mean_logprob=-0.1)]
    assert (vote(samples).answer, vote(samples).method) == ({"n": 2}, "vote")


def test_calls_are_compared_by_name_and_parsed_arguments_in_any_order():
    rome, oslo = (
        ("weather", {"city": "Rome", "days": 2}),
        ("weather", {"days": 2.0, "city": "Oslo"}),
    )
    result = vote([calls(rome), calls(rome, oslo), calls(oslo, rome), calls(rome, rome)])
    assert [entry.count for entry in result.tally] == [2, 1, 1]
    assert result.answer[0] == {"name": "weather", "arguments": {"city": "Rome", "days": 2}}


@pytest.mark.parametrize("arguments", ['{"city": "Ro', "[1]", "{'a': 1}", '{"a": NaN}'])
def test_malformed_arguments_abstain(arguments):
    result = vote([Sample("", tool_calls=[("f", arguments)])] * 3 + [calls(("g", {}))])
    assert (result.winner, result.samples[0].reason) == (3, "malformed arguments to f")


def test_calls_worded_differently_beat_identical_ones_and_the_central_one_is_taken():
    texts = [f"The tests pass now, take {n}" for n in range(7)] + ["The tests pass now"]
    writes = [calls(("write_file", {"path": "a.md", "content": text})) for text in texts]
    result = vote([calls(("list_files", {}))] * 2 + writes)
    assert (result.answer[0]["name"], result.agreement) == ("write_file", 0.8)


def test_the_action_is_chosen_before_its_arguments():
    reads = [calls(("read", {"path": name})) for name in "abbc"]
    result = vote([calls(("ls", {}))] * 3 + reads)
    assert result.answer == [{"name": "read", "arguments": {"path": "b"}}]


def test_replying_in_text_is_an_action():
    texts = ["Which city do you mean?", "Which city is it?", "I can't tell which city you mean."]
    result = vote([calls(("weather", {}))] * 2 + texts)
    assert (result.answer, result.text in texts) == (None, True)
    assert vote([calls(("weather", {}))] * 2 + ["Answer: 4"]).answer[0]["name"] == "weather"


def test_a_verdict_is_settled_before_the_words_beside_it():
    issues = [
        "Wrong date",
        "It cites the wrong year",
        "Off by a year",
        "Misdated",
        "Bad year given",
    ]
    fails = records(*({"grade": "fail", "issue": issue} for issue in issues))
    result = vote(records({"grade": "pass", "issue": None}) * 2 + fails)
    assert (result.answer["grade"], result.agreement) == ("fail", 5 / 7)


def test_a_verdict_is_not_outvoted_by_the_fields_that_explain_it():
    clean = dict.fromkeys(["flagged", "hate", "spam", "threat"], False)
    flagged = [clean | {"flagged": True, kind: True} for kind in ("hate", "spam", "threat")]
    assert vote(records(*[clean] * 3, *flagged * 2)).answer["flagged"]


@pytest.mark.parametrize("name", ["working_days", "analysis", "summary", "notes"])
def test_a_closed_field_counts_whatever_its_name(name):
    result = vote(records(*({"team": "ops", name: days} for days in (5, 20, 20, 20, 20))))
    assert (result.answer[name], result.agreement) == (20, 0.8)


def test_confidence_counts_only_if_it_is_named():
    samples = records(*({"label": "ham", "confidence": each} for each in (0.5, 0.9, 0.9)))
    assert vote(samples).agreement == 1
    assert vote(samples, fields=["label", "confidence"]).agreement == 2 / 3


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Acme Ltd.", "ACME LTD", True),
        (["red", "blue"], ["Blue", "Red"], True),
        ("", None, True),
        ("1,250.00", 1250, True),
        ("aB3x", "Ab3X", False),
        ("docs/README.md", "docs/readme.md", False),
        ("192.168.11.12", "192.168.111.2", False),
        ("02134", "2134", False),
    ],
)
def test_values_are_the_same_if_a_person_would_say_so(first, second, same):
    assert (vote(records({"x": first, "n": 1}, {"x": second, "n": 1})).agreement == 1) == same


@pytest.mark.parametrize(("name", "prompt"), [("ranking", None), ("ids", "Rank the documents.")])
def test_a_ranking_keeps_its_order(name, prompt):
    result = vote(records({name: ["b", "a"]}, *[{name: ["a", "b"]}] * 2), prompt=prompt)
    assert (result.winner, result.agreement) == (1, 2 / 3)


def test_the_median_of_a_rubric_is_the_real_sample_nearest_the_medians():
    scores = [(1, 1), (1, 1), (6, 9), (7, 7), (8, 6), (9, 8), (10, 10)]
    result = vote(records(*({"style": a, "facts": b} for a, b in scores)), aggregate="median")
    assert (result.answer, result.method) == ({"style": 7, "facts": 7}, "median")


def test_fields_names_the_arguments_that_count():
    refunds = [calls(("refund", {"order": "A1", "code": code})) for code in "xyz"]
    assert vote(refunds).agreement == 1 / 3
    assert vote(refunds, fields=["order"]).agreement == 1
    assert vote(refunds, fields=["refund.order"]).agreement == 1


@pytest.mark.parametrize("options", [{"fields": ["order"]}, {"answer": int}])
def test_one_call_does_not_beat_replies_that_would_not_make_it(options):
    questions = ["Which order do you mean?", "Could you give me the order?"]
    assert vote([calls(("cancel", {"order": 1})), *questions], **options).text in questions


def test_a_real_call_stands_in_for_copies_leaked_as_text():
    leaked = '<tool_call>{"name": "get", "arguments": {"id": 1}}</tool_call>'
    result = vote([leaked] * 3 + [calls(("get", {"id": 1}))] * 2)
    assert (result.winner, result.agreement) == (3, 1)


@pytest.mark.parametrize(
    "text",
    [
        'Action: get\nAction Input: {"id": 1}',
        '[TOOL_CALLS][{"name": "get", "arguments": {"id": 1}}]',
        '[TOOL_CALLS]get[ARGS]{"id": 1}',
        '<function=get>{"id": 1}</function>',
        '<invoke name="get"><parameter name="id">1</parameter></invoke>',
        "<tool_call>get\n<arg_key>id</arg_key>\n<arg_value>1</arg_value>\n</tool_call>",
        '<|channel|>commentary to=functions.get <|constrain|>json<|message|>{"id": 1}<|call|>',
        'function<｜tool▁sep｜>get\n```json\n{"id": 1}\n```<｜tool▁call▁end｜>',
        "[get(id=1)]",
    ],
)
def test_a_call_written_as_text_is_an_action(text):
    assert vote([text]).answer == [{"name": "get", "arguments": {"id": 1}}]


PARAMETERS = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "unit": {"enum": ["degrees celsius", "degrees fahrenheit"], "default": "degrees celsius"},
    },
    "required": ["city"],
}


async def with_tools(*wanted):
    script = [Say(calls=[(name, json.dumps(arguments))]) for name, arguments in wanted]
    client = wrap(Provider(script).openai(), n=len(script))
    tool = {"type": "function", "function": {"name": "weather", "parameters": PARAMETERS}}
    response = await client.chat.completions.create(model="m", messages=QUESTION, tools=[tool])
    return result_of(response)


@pytest.mark.parametrize(
    ("call", "reason"),
    [(("forecast", {"city": "Oslo"}), "not offered"), (("weather", {}), "'city' is a required")],
)
async def test_a_call_that_the_tools_do_not_allow_abstains(call, reason):
    result = await with_tools(call, call, ("weather", {"city": "Rome"}))
    assert (result.winner, reason in result.samples[0].reason) == (2, True)


async def test_a_default_that_is_spelt_out_splits_nothing_and_an_enum_counts():
    units = [{"unit": "degrees fahrenheit"}, {"unit": "degrees celsius"}, {}]
    result = await with_tools(*(("weather", {"city": "Oslo"} | unit) for unit in units))
    assert (result.winner, result.agreement) == (1, 2 / 3)


async def test_a_record_that_breaks_the_requests_schema_abstains():
    client = wrap(Provider(['{"town": "Oslo"}'] * 2 + ['{"city": "Rome"}']).openai(), n=3)
    shape = {"type": "json_schema", "json_schema": {"name": "place", "schema": PARAMETERS}}
    reply = await client.chat.completions.create(
        model="m", messages=QUESTION, response_format=shape
    )
    assert result_of(reply).answer == {"city": "Rome"}
