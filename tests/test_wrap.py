"""The drop-in promise, through the real SDKs."""

import asyncio
import copy
import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pydantic
import pytest
from scripted import KEY, PROMPT_TOKENS, QUESTION, Provider, Raw, Say, answers

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

CHAT = {"model": "m", "messages": QUESTION}
CLAUDE = CHAT | {"max_tokens": 100}
RESPONSES = {"model": "m", "input": "What is 6 times 7?"}
LEGACY = {"model": "m", "prompt": "Q: What is 6 times 7?\nA:"}
SPLIT = answers(41, 42, 42, 40, 42)
WINNER = "Path 1. The answer is 42."


def chat_text(response):
    return response.choices[0].message.content


def claude_text(response):
    return response.content[0].text


ROUTES = {
    "chat": ("OpenAI", lambda c: c.chat.completions, CHAT, chat_text),
    "azure": ("AzureOpenAI", lambda c: c.chat.completions, CHAT, chat_text),
    "responses": ("OpenAI", lambda c: c.responses, RESPONSES, lambda r: r.output_text),
    "beta responses": (
        "OpenAI",
        lambda c: c.beta.responses,
        RESPONSES,
        lambda r: r.output[0].content[0].text,
    ),
    "legacy": ("OpenAI", lambda c: c.completions, LEGACY, lambda r: r.choices[0].text),
    "messages": ("Anthropic", lambda c: c.messages, CLAUDE, claude_text),
    "beta messages": ("Anthropic", lambda c: c.beta.messages, CLAUDE, claude_text),
}


async def done(value):
    return await value if hasattr(value, "__await__") else value


def client_for(provider, name, prefix="Async"):
    sdk = anthropic if name == "Anthropic" else openai
    settings = {"api_version": "2026-01-01"} if "Azure" in name else {}
    return provider.client(getattr(sdk, prefix + name), **settings)


@pytest.mark.parametrize("prefix", ["Async", ""], ids=["async", "sync in a running loop"])
@pytest.mark.parametrize("route", ROUTES)
async def test_every_route_returns_the_winner_in_the_sdks_own_type(route, prefix):
    name, resource, arguments, text_of = ROUTES[route]
    bare = client_for(Provider([WINNER]), name, prefix)
    plain = await done(resource(bare).create(**arguments))
    provider = Provider(SPLIT)
    client = scwrap.wrap(client_for(provider, name, prefix), n=5, concurrency=1)
    response = await done(resource(client).create(**arguments))
    result = scwrap.result_of(response)

    assert type(response) is type(plain)
    assert (text_of(response), result.answer, result.agreement) == (WINNER, "42", 0.6)
    assert response.to_dict() | {"usage": None} == plain.to_dict() | {"usage": None}
    usage = response.usage.to_dict()
    assert usage.get("completion_tokens", usage.get("output_tokens")) == 30
    assert result.usage.input_tokens == PROMPT_TOKENS * len(provider.bodies)
    assert scwrap.result_of(copy.deepcopy(response)) == result


@pytest.mark.parametrize("route", ROUTES)
async def test_raw_and_streaming_responses_vote(route):
    name, resource, arguments, text_of = ROUTES[route]
    client = scwrap.wrap(client_for(Provider(SPLIT), name), n=5)
    for raw in (
        await resource(client).with_raw_response.create(**arguments),
        await resource(client.with_raw_response).create(**arguments),
    ):
        assert (raw.status_code, raw.headers["x-request-id"]) == (200, "req_1")
        parsed = await done(raw.parse())
        assert text_of(parsed) == WINNER
        assert scwrap.result_of(raw) is scwrap.result_of(parsed)
    async with resource(client).with_streaming_response.create(**arguments) as raw:
        assert WINNER in await raw.text()
        assert text_of(await raw.parse()) == WINNER
        assert scwrap.result_of(raw).answer == "42"


async def test_arguments_reach_the_provider_unchanged_and_are_not_mutated():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": "How many?"}, image]}]
    arguments = {"model": "m", "messages": messages, "temperature": 0.2, "stop": None}
    extra = {"novel": {"a": [1]}}
    before = copy.deepcopy((arguments, extra))
    provider = Provider()
    await scwrap.wrap(provider.openai(), n=4).chat.completions.create(**arguments, extra_body=extra)
    assert provider.bodies == [arguments | extra | {"n": 4, "logprobs": True}]
    assert (arguments, extra) == before


@pytest.mark.parametrize(
    ("given", "options", "sent"),
    [
        ({}, {}, None),
        ({"temperature": 0}, {}, 0.7),
        ({"extra_body": {"temperature": 0}}, {}, 0.7),
        ({"temperature": 0}, {"n": 1}, 0),
        ({}, {"temperature": 0.9}, 0.9),
        ({"temperature": 0}, {"temperature": 0.9}, 0.9),
        ({"temperature": 0.2}, {"temperature": 0.9}, 0.2),
    ],
)
async def test_only_a_zero_or_missing_temperature_is_replaced(given, options, sent):
    provider = Provider()
    await scwrap.wrap(provider.openai(), **options).chat.completions.create(**CHAT, **given)
    assert provider.bodies[0].get("temperature") == sent


async def test_a_seed_becomes_distinct_repeatable_seeds():
    provider = Provider(max_n=1)
    client = scwrap.wrap(provider.openai(), n=5)
    for _ in range(2):
        await client.chat.completions.create(**CHAT, seed=7)
    seeds = [body["seed"] for body in provider.bodies]
    assert len(set(seeds[:5])) == 5
    assert set(seeds[:5]) == set(seeds[5:])


async def test_anthropic_is_sent_nothing_but_the_callers_request():
    provider = Provider()
    client = scwrap.wrap(provider.anthropic(), n=3, temperature=0.5)
    await client.messages.create(**CLAUDE)
    assert provider.bodies == [CLAUDE] * 3


async def test_generators_are_read_once():
    provider = Provider(max_n=1)
    for client, resource in (
        (provider.openai(), lambda c: c.chat.completions),
        (provider.anthropic(), lambda c: c.messages),
    ):
        await resource(scwrap.wrap(client, n=3)).create(**CLAUDE | {"messages": iter(QUESTION)})
    assert [body["messages"] for body in provider.bodies] == [QUESTION] * 6


async def test_logprobs_weight_the_vote_but_show_only_if_the_caller_asked():
    script = [Say("Answer: 41", logprob=-3), Say("Answer: 41", -3), Say("Answer: 42", -0.1)]
    client = scwrap.wrap(Provider(script).openai(), n=3)
    hidden = await client.chat.completions.create(**CHAT)
    shown = await client.chat.completions.create(**CHAT, logprobs=True)
    response = await client.responses.create(**RESPONSES)
    legacy = await client.completions.create(**LEGACY)
    assert {scwrap.result_of(r).answer for r in (hidden, shown, response, legacy)} == {"42"}
    assert hidden.choices[0].logprobs is legacy.choices[0].logprobs is None
    assert response.output[0].content[0].logprobs == []
    assert [token.logprob for token in shown.choices[0].logprobs.content] == [-0.1, -0.1]


async def test_usage_is_the_whole_bill_or_on_request_the_winners():
    client = scwrap.wrap(Provider(SPLIT, max_n=3).openai(), n=5)
    whole = (await client.chat.completions.create(**CHAT)).usage
    own = (await scwrap.wrap(client, usage="winner").chat.completions.create(**CHAT)).usage
    assert (whole.prompt_tokens, whole.completion_tokens, whole.total_tokens) == (20, 30, 50)
    assert whole.prompt_tokens_details.cached_tokens == 4
    assert (own.prompt_tokens, own.completion_tokens, own.total_tokens) == (10, 6, 16)


async def test_a_response_dumps_pickles_and_goes_back_as_history():
    provider = Provider(SPLIT)
    client = scwrap.wrap(provider.openai(), n=5)
    response = await client.chat.completions.create(**CHAT)
    assert "scwrap" not in response.model_dump_json()
    assert scwrap.result_of(pickle.loads(pickle.dumps(response))).answer == "42"
    history = [*QUESTION, response.choices[0].message, *QUESTION]
    await client.chat.completions.create(model="m", messages=history)
    assert provider.bodies[-1]["messages"][1] == {"role": "assistant", "content": WINNER}


@pytest.mark.parametrize("n", [1, 5, scwrap.Adaptive(), scwrap.Adaptive(max=2)])
async def test_a_callers_own_n_gets_that_many_choices_with_the_winner_first(n):
    client = scwrap.wrap(Provider(answers(41, 42, 42, 42, 42, 42)).openai(), n=n)
    response = await client.chat.completions.create(**CHAT, n=4)
    assert [choice.index for choice in response.choices] == [0, 1, 2, 3]
    assert chat_text(response) == WINNER
    assert len({choice.message.content for choice in response.choices}) == 4


async def test_when_no_sample_has_an_answer_the_caller_still_gets_a_real_one():
    client = scwrap.wrap(Provider([Say("First we multiply six by", cut=True)]).openai())
    response = await client.chat.completions.create(**CHAT)
    result = scwrap.result_of(response)
    assert response.choices[0].finish_reason == "length"
    assert (result.answer, result.stop_reason, len(result.samples)) == (None, "no_answers", 5)


async def test_a_one_token_classifier_votes():
    script = [Say(label, cut=True) for label in ("spam", "ham", "spam", "spam", "spam")]
    client = scwrap.wrap(Provider(script).openai())
    messages = [{"role": "user", "content": "Is this spam or ham? WIN BIG"}]
    response = await client.chat.completions.create(model="m", messages=messages, max_tokens=1)
    assert chat_text(response) == scwrap.result_of(response).answer == "spam"


@pytest.mark.parametrize("name", ["OpenAI", "Anthropic"])
async def test_a_split_vote_on_a_long_context_stops_at_three_samples(name, monkeypatch):
    monkeypatch.setattr("scripted.PROMPT_TOKENS", 100_001)
    _, resource, arguments, _ = ROUTES["chat" if name == "OpenAI" else "messages"]
    client = scwrap.wrap(client_for(Provider(answers(1, 2)), name))
    result = scwrap.result_of(await resource(client).create(**arguments))
    assert (result.stop_reason, len(result.samples)) == ("input_budget", 3)


@pytest.mark.parametrize("route", ["chat", "responses", "messages"])
async def test_tool_calls_vote_on_the_action_and_stop_early(route):
    def write(i):
        notes = f"Dear team, here is draft {i} of the notes from the meeting that we held. " * 3
        return Say(calls=[("write_file", json.dumps({"path": "a.txt", "text": notes}))])

    name, resource, arguments, _ = ROUTES[route]
    script = [*[Say(calls=[("list_files", "{}")])] * 2, *map(write, range(13))]
    client = scwrap.wrap(client_for(Provider(script), name))
    split = await resource(scwrap.wrap(client, n=10)).create(**arguments)
    assert "write_file" in split.to_json()
    assert len(scwrap.result_of(await resource(client).create(**arguments)).samples) == 3


class Total(pydantic.BaseModel):
    total: int = pydantic.Field(gt=0)


PARSERS = {
    "chat": ("response_format", lambda r: r.choices[0].message.parsed),
    "responses": ("text_format", lambda r: r.output_parsed),
    "messages": ("output_format", lambda r: r.parsed_output),
    "beta messages": ("output_format", lambda r: r.parsed_output),
}


@pytest.mark.parametrize("prefix", ["Async", ""])
@pytest.mark.parametrize("route", PARSERS)
async def test_parse_survives_samples_that_are_cut_off_or_invalid(route, prefix):
    name, resource, arguments, _ = ROUTES[route]
    keyword, parsed_of = PARSERS[route]
    script = [Say('{"total": 4', cut=True), *['{"total": -1}'] * 3, '{"total": 42}']
    client = scwrap.wrap(client_for(Provider(script), name, prefix), n=5)
    response = await done(resource(client).parse(**arguments, **{keyword: Total}))
    assert parsed_of(response) == Total(total=42)
    assert scwrap.result_of(response).agreement == 0.2


async def test_parse_raises_the_sdks_own_error_when_no_sample_parses():
    client = scwrap.wrap(Provider([Say('{"total": 4', cut=True)]).openai(), n=3)
    with pytest.raises(openai.LengthFinishReasonError):
        await client.chat.completions.parse(**CHAT, response_format=Total)


async def test_copies_and_context_managers_keep_voting_and_the_original_does_not():
    provider = Provider(max_n=1)
    bare = provider.openai()
    await bare.chat.completions.create(**CHAT)
    client = scwrap.wrap(bare, n=3)
    assert isinstance(client, openai.AsyncOpenAI)
    assert scwrap.unwrap(client) is scwrap.unwrap(bare) is bare
    async with client as entered:
        for each in (entered, client.copy(), client.with_options(timeout=5).copy()):
            response = await each.chat.completions.create(**CHAT)
            assert len(scwrap.result_of(response).samples) == 3
        with pytest.raises(ValueError, match="carries no vote"):
            scwrap.result_of(await bare.chat.completions.create(**CHAT))
    assert (len(provider.bodies), bare.is_closed()) == (11, True)


async def test_wrapping_again_changes_options_and_shares_limits():
    provider = Provider([Say("Answer: 42", delay=0.01)])
    first = scwrap.wrap(provider.anthropic(), n=4, concurrency=2)
    second = scwrap.wrap(first, n=3).with_options(timeout=9)
    await asyncio.gather(*(client.messages.create(**CLAUDE) for client in (first, second)))
    assert (len(provider.bodies), provider.most_in_flight) == (7, 2)


async def test_settings_changed_on_a_wrapped_client_take_effect():
    client = scwrap.wrap(Provider().openai(), n=2)
    client.api_key = "another-dummy-key"
    raw = await client.chat.completions.with_raw_response.create(**CHAT)
    assert raw.http_request.headers["authorization"] == "Bearer another-dummy-key"


async def test_a_library_that_patches_a_wrapped_client_leaves_the_original_alone():
    provider = Provider()
    client = scwrap.wrap(bare := provider.anthropic(), n=2)
    post = client.post
    client.post = lambda *args, **kwargs: post(*args, **kwargs)
    await client.messages.create(**CLAUDE)
    await bare.messages.create(**CLAUDE)
    assert len(provider.bodies) == 3


async def test_everything_else_passes_through_once():
    provider = Provider([Raw(200, {"data": [{"embedding": [1.0]}], "input_tokens": 5})])
    client = scwrap.wrap(provider.openai())
    assert (await client.embeddings.create(model="m", input="x")).data[0].embedding == [1.0]
    await client.models.list()
    assert (await scwrap.wrap(provider.anthropic()).messages.count_tokens(**CHAT)).input_tokens == 5
    assert len(provider.bodies) == 3


@pytest.mark.parametrize(
    ("route", "extra", "reason"),
    [
        ("responses", {"conversation": "conv_1"}, "side_effects"),
        ("responses", {"extra_body": {"background": True}}, "side_effects"),
        ("responses", {"tools": [{"type": "mcp", "server_label": "x"}]}, "side_effects"),
        ("responses", {"tools": [{"type": "code_interpreter", "container": "c"}]}, "side_effects"),
        ("responses", {"tools": [{"type": "not_invented_yet"}]}, "side_effects"),
        (
            "responses",
            {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
            "side_effects",
        ),
        ("responses", {"tools": [{"type": "web_search"}]}, "billed_tools"),
        ("responses", {"prompt": {"id": "pmpt_1"}}, "billed_tools"),
        ("chat", {"web_search_options": {}}, "billed_tools"),
        ("legacy", {"prompt": ["one", "two"]}, "not_votable"),
        ("messages", {"container": "container_1"}, "side_effects"),
        ("messages", {"tools": [{"type": "web_search_20250305", "name": "w"}]}, "billed_tools"),
        ("messages", {"max_tokens": 0}, "not_votable"),
        ("beta messages", {"mcp_servers": [{"type": "url", "name": "x"}]}, "side_effects"),
    ],
)
async def test_a_call_that_must_not_be_repeated_goes_once_and_says_why(route, extra, reason):
    name, resource, arguments, _ = ROUTES[route]
    provider = Provider()
    bare = client_for(provider, name)
    with pytest.warns(UserWarning, match="went once") as caught:
        response = await resource(scwrap.wrap(bare, n=5)).create(**arguments | extra)
    await resource(bare).create(**arguments | extra)
    sent, as_bare = provider.bodies
    result = scwrap.result_of(response)
    assert (sent, result.stop_reason, result.usage.requests) == (as_bare, reason, 1)
    assert result.text == "Path 0. The answer is 42."
    assert [w.filename for w in caught if w.category is UserWarning] == [__file__]


async def test_billed_tools_can_be_opted_into_but_tools_that_act_cannot():
    provider = Provider()
    client = scwrap.wrap(provider.openai(), n=3, billed_tools=True)
    await client.responses.create(**RESPONSES, tools=[{"type": "web_search"}])
    with pytest.warns(UserWarning, match="mcp tool"):
        await client.responses.create(**RESPONSES, tools=[{"type": "web_search"}, {"type": "mcp"}])
    assert len(provider.bodies) == 4


async def test_tools_that_the_caller_runs_are_voted_on():
    provider = Provider()
    tools = [{"type": "bash_20250124", "name": "bash"}, {"name": "own", "input_schema": {}}]
    await scwrap.wrap(provider.anthropic(), n=3).messages.create(**CLAUDE, tools=tools)
    assert len(provider.bodies) == 3


async def test_a_batch_job_is_not_voted_on_and_says_so():
    client = scwrap.wrap(Provider([Raw(200, {"id": "batch_1"})]).anthropic())
    with pytest.warns(UserWarning, match="a batch"):
        await client.messages.batches.create(requests=[{"custom_id": "1", "params": CLAUDE}])


async def test_cached_prompts_wait_for_the_first_response_to_begin():
    def cache(body):
        arrivals.append(provider.in_flight)

    arrivals, provider = [], Provider([Say("Answer: 42", thinking="Hm.", delay=0.02)], rule=cache)
    system = [{"type": "text", "text": "Long rules.", "cache_control": {"type": "ephemeral"}}]
    client = scwrap.wrap(provider.anthropic(), n=4)
    response = await client.messages.create(**CLAUDE, system=system)
    assert arrivals == [0, 0, 1, 2]
    plain = await scwrap.unwrap(client).messages.create(**CLAUDE)
    assert response.content == plain.content


def test_sync_clients_share_limits_across_threads():
    provider = Provider([Say("Answer: 42", delay=0.01)])
    client = scwrap.wrap(provider.client(anthropic.Anthropic), n=3, concurrency=2)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: client.messages.create(**CLAUDE), range(4)))
    assert (len(provider.bodies), provider.most_in_flight) == (12, 2)


def test_a_sync_call_that_outlasts_the_timeout_is_abandoned_counted_and_keeps_its_place():
    provider = Provider([Say("Answer: 42"), Say("Answer: 41", delay=0.6)])
    client = scwrap.wrap(provider.client(anthropic.Anthropic), n=2, concurrency=1)
    result = scwrap.result_of(scwrap.wrap(client, timeout=0.3).messages.create(**CLAUDE))
    assert (result.answer, result.stop_reason, result.usage.cancelled) == ("42", "timeout", 1)
    scwrap.wrap(client, n=1).messages.create(**CLAUDE)
    assert provider.most_in_flight == 1


def test_a_callback_on_a_sync_client_can_call_a_sync_client():
    inner = scwrap.wrap(Provider().client(openai.OpenAI), n=2)
    seen = []

    def on_sample(sample):
        seen.append(chat_text(inner.chat.completions.create(**CHAT)))

    outer = scwrap.wrap(inner, on_sample=on_sample)
    call = threading.Thread(target=lambda: outer.chat.completions.create(**CHAT), daemon=True)
    call.start()
    call.join(10)
    assert len(seen) == 2


def test_mistakes_show_when_wrapping():
    client = openai.OpenAI(base_url="http://127.0.0.1:9", api_key=KEY)
    with pytest.raises(TypeError, match=r"scwrap\.poll"):
        scwrap.wrap(object())
    with pytest.raises(ValueError, match="n must be"):
        scwrap.wrap(client, n=0)
    with pytest.raises(ValueError, match="Unknown model"):
        scwrap.wrap(client, judge="gpt")
    with pytest.raises(TypeError, match="answer"):
        scwrap.wrap(client, answer=3)
