"""Votes on JSON records and on tool calls."""

import json

import pytest

from scwrap import Sample, vote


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
    values = [1, True, "1", [1, 2], [2, 1], None, 2**53 + 1, 2**53, "a", "A", {}, []]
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
    assert "free text" in result.notes[0]


def test_the_action_is_chosen_before_its_arguments():
    reads = [calls(("read", {"path": name})) for name in "abbc"]
    result = vote([calls(("ls", {}))] * 3 + reads)
    assert result.answer == [{"name": "read", "arguments": {"path": "b"}}]


def test_replying_in_text_is_an_action():
    texts = ["Which city do you mean?", "Which city is it?", "I can't tell which city you mean."]
    result = vote([calls(("weather", {}))] * 2 + texts)
    assert (result.answer, result.text in texts, result.agreement) == (None, True, 0.6)
    assert vote([calls(("weather", {}))] * 2 + ["Answer: 4"]).answer[0]["name"] == "weather"
