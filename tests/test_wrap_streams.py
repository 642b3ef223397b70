"""A stream votes first, then replays the winner as the SDK would have streamed it."""

import json

import openai
import pytest
from scripted import Provider, Say
from test_wrap import CHAT, CLAUDE, RESPONSES, ROUTES, SPLIT, WINNER, Total, client_for, done

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

CALLS = [("look_up", '{"city": "Oslo"}'), ("look_up", '{"city": "Rome"}')]
RICH = Say("Let me look.", logprob=-0.5, calls=CALLS, thinking="Two cities.")
OTHER = Say("Let me guess.", calls=[("guess", "{}")])


async def events_of(stream):
    return [e async for e in stream] if hasattr(stream, "__aiter__") else list(stream)


def without_usage(value):
    if isinstance(value, dict):
        return {key: without_usage(item) for key, item in value.items() if key != "usage"}
    return value


@pytest.mark.parametrize("prefix", ["Async", ""])
@pytest.mark.parametrize("route", ROUTES)
async def test_the_replay_is_the_winners_own_stream(route, prefix):
    name, resource, arguments, _ = ROUTES[route]
    winner, loser = (Say(WINNER, -0.5), Say("Answer: 1")) if route == "legacy" else (RICH, OTHER)
    bare = client_for(Provider([winner]), name, prefix)
    client = scwrap.wrap(client_for(Provider([loser, winner, winner]), name, prefix), n=3)
    plain = await done(resource(bare).create(**arguments, stream=True))
    voted = await done(resource(client).create(**arguments, stream=True))
    assert type(voted) is type(plain)
    assert scwrap.result_of(voted).tally[0].count == 2
    expected, replayed = await events_of(plain), await events_of(voted)
    assert list(map(type, replayed)) == list(map(type, expected))
    assert [without_usage(e.model_dump()) for e in replayed] == [
        without_usage(e.model_dump()) for e in expected
    ]


async def test_the_stream_helpers_give_the_winner_and_the_whole_bill():
    provider = Provider(SPLIT)
    gpt, claude = scwrap.wrap(provider.openai(), n=5), scwrap.wrap(provider.anthropic(), n=5)
    async with gpt.chat.completions.stream(**CHAT, stream_options={"include_usage": True}) as chat:
        final = await chat.get_final_completion()
    assert (final.choices[0].message.content, final.usage.completion_tokens) == (WINNER, 30)
    async with gpt.responses.stream(**RESPONSES) as responses:
        final = await responses.get_final_response()
    assert (final.output_text, final.usage.total_tokens) == (WINNER, 80)
    for resource in (claude.messages, claude.beta.messages):
        async with resource.stream(**CLAUDE) as messages:
            assert "".join([text async for text in messages.text_stream]) == WINNER
            usage = (await messages.get_final_message()).usage
        assert (usage.input_tokens, usage.cache_read_input_tokens) == (40, 10)
        assert usage.output_tokens == 30
    assert {scwrap.result_of(s).answer for s in (chat, responses, messages)} == {"42"}


def test_a_sync_stream_helper_parses_the_winner():
    script = [json.dumps({"total": total}) for total in (1, 42, 42)]
    client = scwrap.wrap(Provider(script).client(openai.OpenAI), n=3)
    with client.chat.completions.stream(**CHAT, response_format=Total) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == Total(total=42)


async def test_a_streamed_n_gets_that_many_choices():
    client = scwrap.wrap(Provider(SPLIT, max_n=2).openai(), n=5)
    async with client.chat.completions.stream(**CHAT, n=3) as stream:
        choices = (await stream.get_final_completion()).choices
    assert [choice.message.content[:6] for choice in choices] == ["Path 1", "Path 0", "Path 2"]


async def test_a_stream_that_must_go_once_still_has_a_result():
    provider = Provider()
    with pytest.warns(UserWarning, match="`conversation`"):
        stream = await scwrap.wrap(provider.openai()).responses.create(
            **RESPONSES, conversation="conv_1", stream=True
        )
    assert (await events_of(stream))[-1].type == "response.completed"
    assert (scwrap.result_of(stream).stop_reason, len(provider.bodies)) == ("side_effects", 1)


@pytest.mark.parametrize("route", ["chat", "responses", "legacy", "messages"])
async def test_streaming_inside_makes_no_difference_to_the_response(route):
    name, resource, arguments, _ = ROUTES[route]
    provider = Provider([Say(WINNER, -0.5) if route == "legacy" else RICH])
    client = scwrap.wrap(client_for(provider, name), n=2)
    whole = await resource(client).create(**arguments)
    streamed = await resource(scwrap.wrap(client, timeout=60)).create(**arguments)
    assert (provider.bodies[0].get("stream"), provider.bodies[-1]["stream"]) == (None, True)
    assert streamed.model_dump() == whole.model_dump()
