"""What scwrap adds to a request must not break it, and what a server repeats must not vote."""

import asyncio
import json
import random

import anthropic
import httpx2
import openai
import pydantic
import pytest
from scripted import KEY, PROMPT_TOKENS, QUESTION, Provider, Raw, Say, answers, chat, error, sse
from test_servers import chunk, rejects, reply, saying
from test_wrap import CHAT, CLAUDE, RESPONSES, SPLIT, WINNER

import scwrap

LOCAL = "http://127.0.0.1:9"
WORKING = "First I take six groups of seven, then I add the groups one at a time, with care. " * 2


def on(handle, url="https://127.0.0.1:9", **settings):
    """A client whose server sees each request's headers as well as its body."""

    def respond(request):
        raw = handle(json.loads(request.content), request.headers)
        headers = {"content-type": "application/json"} | raw.headers
        return httpx2.Response(raw.status, headers=headers, content=raw.content)

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    return openai.AsyncOpenAI(base_url=url, api_key=KEY, http_client=http, **settings)


async def vote(client, **arguments):
    return scwrap.result_of(await client.chat.completions.create(**CHAT | arguments))


GATEWAYS = {
    "cf-aig-cache-status": ("cf-aig-skip-cache", "true"),
    "X-OpenRouter-Cache-Status": ("X-OpenRouter-Cache", "false"),
}


def gateway(provider, status, bypass):
    cache = {}

    def handle(body, headers):
        key = json.dumps(body, sort_keys=True)
        is_hit = key in cache and not (bypass and headers.get(bypass[0]) == bypass[1])
        raw = cache[key] if is_hit else provider.answer("/chat/completions", key)
        cache.setdefault(key, raw)
        return Raw(200, raw.body, {status: "HIT" if is_hit else "MISS"})

    return on(handle)


@pytest.mark.parametrize("max_n", [1, 128])
@pytest.mark.parametrize("status", GATEWAYS)
async def test_samples_get_past_a_gateways_cache(status, max_n):
    provider = Provider(answers(41, 42, 42, 41, *[42] * 30), max_n=max_n)
    result = await vote(scwrap.wrap(gateway(provider, status, GATEWAYS[status])))
    texts = [sample.text for sample in result.samples]
    assert (result.answer, len(set(texts))) == ("42", len(texts))


async def test_copies_count_once_where_the_cache_cannot_be_passed():
    client = gateway(Provider(SPLIT, max_n=1), "cf-aig-cache-status", None)
    result = await vote(scwrap.wrap(client, n=9))
    assert [entry.count for entry in result.tally] == [1, 1]  # With `n` in the body, and without.
    assert (result.stop_reason, result.confidence < 0.7) == ("copies", True)
    assert any("Copies count once" in note for note in result.notes)


async def test_short_replies_that_agree_behind_a_gateway_all_count():
    status = "cf-aig-cache-status"
    client = scwrap.wrap(gateway(Provider(["42"], max_n=1), status, GATEWAYS[status]), n=5)
    assert [(await vote(client)).tally[0].count for _ in range(3)] == [5, 5, 5]


def greedy_by_default(text, max_n):
    return Provider(
        [f"{text}{say.text}" for say in answers(42, 42, 42, 42, 42, 42)],
        rule=lambda b: (
            not b.get("temperature")
            and chat([Say(f"{text}The answer is 41.")] * min(b.get("n", 1), max_n), b)
        ),
        max_n=max_n,
    )


@pytest.mark.parametrize("max_n", [1, 128])
async def test_a_server_that_is_greedy_by_default_gets_a_temperature(max_n):
    provider = greedy_by_default(WORKING, max_n)
    client = scwrap.wrap(provider.openai())
    first = await vote(client)
    provider.bodies.clear()
    assert (first.answer, first.tally[1].count, (await vote(client)).agreement) == ("42", 1, 1)
    assert {body["temperature"] for body in provider.bodies} == {0.7}


async def test_short_replies_show_a_greedy_server_after_a_few_votes():
    client = scwrap.wrap(greedy_by_default("", 128).openai())
    assert [(await vote(client)).answer for _ in range(5)] == [*["41"] * 4, "42"]
    mlx = scwrap.wrap(greedy_by_default("", 128).openai())
    assert (await vote(mlx, model="mlx-community/Qwen3-4B-4bit")).answer == "42"


async def test_a_server_that_varies_is_sent_no_temperature():
    provider = Provider([*SPLIT, *[WORKING + WINNER] * 99])
    client = scwrap.wrap(provider.openai(), n=5)
    assert [len((await vote(client)).samples) for _ in range(5)] == [5] * 5
    assert not any("temperature" in body for body in provider.bodies)


async def test_greedy_samples_count_once():
    provider = Provider([WINNER], rule=lambda b: b["temperature"] and error(400, "Bad temperature"))
    result = await vote(scwrap.wrap(provider.openai()), temperature=0)
    assert (result.tally[0].count, result.agreement, result.stop_reason) == (1, 1, "copies")


async def test_each_sample_has_its_own_seed_and_idempotency_key():
    seen = []

    def handle(body, headers):
        seen.append((body["random_seed"], headers["idempotency-key"], headers["x-idempotency-key"]))
        return chat([Say(WINNER)], body)

    client = scwrap.wrap(on(handle, default_headers={"x-idempotency-key": "k"}), n=4)
    await vote(client, extra_body={"random_seed": 7}, extra_headers={"Idempotency-Key": "k"})
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [4, 4, 4]
    await vote(
        scwrap.wrap(client, n=1),
        extra_body={"random_seed": 7},
        extra_headers={"Idempotency-Key": "k"},
    )
    assert seen[-1] == (7, "k", "k")


@pytest.mark.parametrize("failures", [1, 2])
async def test_an_ordinary_500_teaches_nothing_whatever_it_says(failures):
    fault = error(500, "An error occurred. Please include the request ID. n, logprobs, stream.")
    provider = Provider([*[fault] * failures, *[Say(WINNER, -1)] * 20])
    client = scwrap.wrap(provider.openai(), n=3)
    await vote(client)
    assert ((await vote(client)).weighting, provider.bodies[-1]["n"]) == ("logprob", 3)


async def test_only_what_an_experiment_shows_is_learned():
    provider = Provider([Say(WINNER, -1)], rule=rejects("n", error(400, "Check your logprobs.")))
    client = scwrap.wrap(provider.openai(), n=3)
    for _ in range(2):
        await vote(client)
    result = await vote(client)
    assert (result.weighting, result.usage.failed) == ("logprob", 0)


async def test_a_bad_request_that_names_an_addition_teaches_nothing():
    provider = Provider(rule=rejects("stop", error(400, "No temperature, logprobs or n for you.")))
    client = scwrap.wrap(provider.openai())
    with pytest.raises(openai.BadRequestError):
        await vote(client, temperature=0, stop="x")
    await vote(client, temperature=0)
    assert provider.bodies[-1] == CHAT | {"temperature": 0.7, "logprobs": True, "n": 3}


BAD_GENERATION = error(
    400,
    "Failed to call a function.",
    code="tool_use_failed",
    failed_generation='<function=weather>{"unit": "temperature", "n": 1}',
)
UNLABELLED = error(400, 'Could not parse: <function=weather>{"unit": "temperature"}')


@pytest.mark.parametrize(
    ("fault", "concurrency"), [(BAD_GENERATION, 1), (BAD_GENERATION, None), (UNLABELLED, None)]
)
async def test_one_bad_generation_abstains(fault, concurrency):
    provider = Provider([fault, *[Say(WINNER, delay=0.01)] * 30], rule=lambda body: None)
    bare = provider.openai(url="https://openrouter.ai/api/v1")  # In memory: nothing is sent there.
    client = scwrap.wrap(bare, n=3, concurrency=concurrency)
    results = [await vote(client, temperature=0) for _ in range(2)]
    assert [round(result.agreement, 2) for result in results] == [0.67, 1]
    assert {body["temperature"] for body in provider.bodies} == {0.7}


async def test_if_every_sampled_generation_is_bad_the_callers_own_request_is_tried():
    provider = Provider([WINNER], rule=lambda body: body["temperature"] and BAD_GENERATION)
    assert (await vote(scwrap.wrap(provider.openai()), temperature=0)).answer == "42"


async def test_a_404_for_an_addition_takes_it_back():
    missing = error(404, "No endpoints found that can handle the requested parameters.")
    client = scwrap.wrap(Provider(rule=rejects("logprobs", missing)).openai(), n=3)
    assert [(await vote(client)).usage.failed for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("n", [40, scwrap.Adaptive()])
async def test_a_bad_request_is_sent_a_few_times_however_many_samples_are_wanted(n):
    provider = Provider([error(400)])
    with pytest.raises(openai.BadRequestError):
        await vote(scwrap.wrap(provider.openai(), n=n), temperature=0)
    assert len(provider.bodies) == 4
    assert provider.bodies[-1] == CHAT | {"temperature": 0}


@pytest.mark.parametrize("message", ["'n' is not supported.", "Bad request."])
async def test_a_model_that_rejects_n_answers_in_one_round(message):
    provider = Provider([Say(WINNER, delay=0.3)], rule=rejects("n", error(400, message)))
    await vote(scwrap.wrap(provider.openai(), n=5))
    assert provider.most_in_flight == 5


def call(arguments=None, name=None, **rest):
    function = {"name": name, "arguments": arguments}
    return {"function": {k: v for k, v in function.items() if v is not None}, **rest}


SIGNED = {"extra_content": {"google": {"thought_signature": "signed"}}}
OSLO, ROME = '{"city": "Oslo"}', '{"city": "Rome"}'
CALL_STREAMS = {
    "all at index 0": [call(OSLO, "f", id="a", index=0), call(ROME, "f", id="b", index=0)],
    "all at index 0, in pieces": [
        *(call("", "f", id="a", index=0), call(OSLO[:5], index=0), call(OSLO[5:], index=0)),
        *(call("", "f", id="b", index=0), call(ROME, index=0)),
    ],
    "all at index 0, with no ids": [call(OSLO, "f", index=0), call(ROME, "f", index=0)],
    "no index": [call(OSLO, "f", id="a"), call(ROME[:4], "f", id="b"), call(ROME[4:])],
    "a signature of its own": [
        call(OSLO, "f", id="a", index=0),
        SIGNED,
        call(ROME, "f", id="b", index=1),
    ],
    "a signature at a new index": [
        call(OSLO, "f", id="a", index=0),
        SIGNED | {"index": 1},
        call(ROME, "f", id="b", index=1),
    ],
    "an index that moves": [
        *(call("", "f", id="a", index=0), call(OSLO[:5], index=1), call(OSLO[5:], index=2)),
        *(call("", "f", id="b", index=3), call(ROME, index=4, id="b")),
    ],
    "interleaved": [
        *(call("", "f", id="a", index=0), call("", "f", id="b", index=1)),
        *(call(OSLO[:5], index=0), call(ROME, index=1), call(OSLO[5:], index=0)),
    ],
    "the name and id in every piece": [
        *(call(OSLO[:5], "f", id="a", index=0), call(OSLO[5:], "f", id="a", index=0)),
        call(ROME, "f", id="b", index=1),
    ],
    "a new id for every piece": [
        *(call(OSLO[:5], "f", id="a", index=0), call(OSLO[5:], id="x", index=0)),
        call(ROME, "f", id="b", index=1),
    ],
}
USAGE = {"usage": {"prompt_tokens": 5, "completion_tokens": 9, "total_tokens": 14}}


@pytest.mark.parametrize("piece", [64_000, 1], ids=["at once", "piece by piece"])
@pytest.mark.parametrize("server", CALL_STREAMS)
async def test_streamed_calls_come_out_whole(server, piece, monkeypatch):
    for module in ("_backends.incoming", "_backends.transport", "_wrap.transport"):
        monkeypatch.setattr(f"scwrap.{module}.PIECE", piece)
    parts = [chunk({"tool_calls": [part]}) for part in CALL_STREAMS[server]]
    provider = Provider([sse([*parts, chunk({}, "tool_calls", **USAGE)], done=True)])
    response = await scwrap.wrap(provider.openai(), n=2, timeout=60).chat.completions.create(**CHAT)
    calls = response.choices[0].message.tool_calls
    assert [(c.function.name, c.function.arguments) for c in calls] == [("f", OSLO), ("f", ROME)]
    assert [c.id for c in calls] in (["a", "b"], [None, None])
    assert ("signed" in calls[0].to_json(warnings=False)) == ("signature" in server)
    assert scwrap.result_of(response).agreement == 1


async def test_azures_filter_chunks_change_nothing():
    blank = {"id": "", "model": "", "object": "", "created": 0}
    verdict = {"index": 0, "finish_reason": None, "content_filter_results": {"hate": "safe"}}
    own = {"model": "gpt", "created": 5}
    stream = [
        blank | {"choices": [], "prompt_filter_results": []},
        chunk({"content": "42"}, **own),
        blank | {"choices": [verdict]},
        chunk({}, "stop", **own, **USAGE),
        blank | {"choices": [verdict | {"finish_reason": ""}]},
    ]
    client = scwrap.wrap(Provider([sse(stream, done=True)]).openai(), n=2, timeout=60)
    response = await client.chat.completions.create(**CHAT)
    assert (response.id, response.model, response.created) == ("1", "gpt", 5)
    assert (response.object, response.choices[0].finish_reason) == ("chat.completion", "stop")
    assert response.choices[0].content_filter_results == {"hate": "safe"}


async def test_togethers_logprobs_of_one_number_a_chunk_are_kept():
    stream = [chunk({"content": "4"}), chunk({"content": "2"}, "eos", **USAGE)]
    for each, logprob in zip(stream, (-1.0, -3.0), strict=True):
        each["choices"][0]["logprobs"] = logprob
    result = await vote(scwrap.wrap(Provider([sse(stream)]).openai(), n=2, timeout=60))
    assert [sample.mean_logprob for sample in result.samples] == [-2, -2]


async def test_a_claude_fallback_in_mid_stream_gives_what_the_sdk_gives():
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": 3, "output_tokens": 1}
    opening = {"id": "1", "type": "message", "role": "assistant", "model": "big", "content": []}
    signatures = [{"type": "signature_delta", "signature": s} for s in ("old", "new")]
    hop = {"type": "fallback", "from": {"model": "big"}, "to": {"model": "small"}}
    stream = [
        {"type": "message_start", "message": opening | {"usage": usage}},
        *block(0, {"type": "thinking", "thinking": "", "signature": ""}, *signatures),
        *block(1, hop),
        *block(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": "42"}),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    bare = Provider([sse(stream)]).anthropic()
    async with bare.beta.messages.stream(**CLAUDE) as events:
        expected = await events.get_final_message()
    message = await scwrap.wrap(bare, n=2, timeout=60).beta.messages.create(**CLAUDE)
    assert message.to_dict() | {"usage": 0} == expected.to_dict() | {"usage": 0}
    assert message.model == scwrap.result_of(message).samples[0].model == "small"


@pytest.mark.parametrize("max_retries", [0, 2])
async def test_a_server_whose_streams_break_still_answers_and_is_soon_not_streamed(max_retries):
    cut = sse([chunk({"content": "The answer"})])
    cut.headers["retry-after-ms"] = "1"
    provider = Provider(rule=rejects("stream", cut))
    client = scwrap.wrap(provider.openai(max_retries=max_retries), n=3, timeout=60)
    results = [await vote(client) for _ in range(4)]
    assert ({result.agreement for result in results}, results[-1].usage.failed) == ({1}, 0)


async def test_a_stream_of_ours_that_has_no_usage_still_gives_the_caller_one():
    provider = Provider(rule=lambda body: chat([Say(WINNER)] * 3, body | {"stream_options": {}}))
    client = scwrap.wrap(provider.openai(), timeout=60)
    first, second = [await client.chat.completions.create(**CHAT) for _ in range(2)]
    assert first.usage.total_tokens > 0
    assert any("estimated" in note for note in scwrap.result_of(first).notes)
    assert (second.usage.prompt_tokens, "stream" in provider.bodies[-1]) == (PROMPT_TOKENS, False)


@pytest.mark.parametrize("ending", ["repetition", "content_filter: RECITATION"])
async def test_an_unknown_ending_never_beats_a_normal_one_but_may_be_the_servers_normal(ending):
    def odd(answer):
        return saying(f"The answer is {answer}.") | {"finish_reason": ending}

    mixed = scwrap.wrap(Provider([reply(odd(7), odd(7), saying(WINNER))]).openai(), n=3)
    result = await vote(mixed)
    assert (result.answer, result.samples[0].reason) == ("42", f"ended with {ending!r}")
    alike = scwrap.wrap(Provider([reply(odd(7), odd(42), odd(42))]).openai(), n=3)
    assert (await vote(alike)).answer == "42"


async def test_a_search_for_tools_that_the_client_runs_is_an_action():
    search = {"type": "tool_search_call", "execution": "client", "arguments": {"goal": "refunds"}}
    found = Raw(200, {"id": "1", "status": "completed", "output": [search]})
    client = scwrap.wrap(Provider(["I would guess 42.", found, found]).openai(), n=3)
    assert (await client.responses.create(**RESPONSES)).output[0].type == "tool_search_call"


async def test_a_402_with_a_time_to_wait_is_retried():
    busy = error(402, code="in_flight_budget_exhausted", headers={"retry-after": "0.01"})
    result = await vote(scwrap.wrap(Provider([busy, *[WINNER] * 3]).openai()))
    assert (result.agreement, result.usage.requests) == (1, 2)


@pytest.mark.parametrize("fault", [error(504), error(503), error(500), httpx2.ReadTimeout("slow")])
@pytest.mark.parametrize(("n", "wave"), [(scwrap.Adaptive(), 3), (40, 40)])
@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
async def test_a_vote_that_only_fails_costs_its_first_waves_retries(sdk, n, wave, fault, no_waits):
    provider = Provider([fault])
    client = scwrap.wrap(getattr(provider, sdk)(), n=n)
    with pytest.raises((openai.APIError, anthropic.APIError)):
        await (client.messages if sdk == "anthropic" else client.chat.completions).create(**CLAUDE)
    assert 3 <= sum(body.get("n", 1) for body in provider.bodies) <= 3 * wave


async def test_an_outage_in_mid_vote_ends_it_with_what_it_has():
    provider = Provider(answers(1, 2), rule=lambda _: len(provider.bodies) > 3 and error(503))
    result = scwrap.result_of(await scwrap.wrap(provider.anthropic()).messages.create(**CLAUDE))
    assert (result.answer, result.stop_reason) == ("1", "error")
    assert len(provider.bodies) <= 3 + 7 * 3  # One wave more, and its retries.


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
async def test_a_wait_of_a_day_raises_at_once_and_holds_up_no_later_call(sdk):
    provider = Provider([error(429, headers={"retry-after": "86400"}), WINNER])
    client = scwrap.wrap(getattr(provider, sdk)(), n=1)
    create = (client.messages if sdk == "anthropic" else client.chat.completions).create
    async with asyncio.timeout(20):
        with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)):
            await create(**CLAUDE)
        await create(**CLAUDE)


async def test_n_is_not_sent_with_a_prompt_that_may_overflow_a_small_llama_server():
    full = error(400, "It exceeds the context size.", {"server": "llama.cpp"})
    provider = Provider([full])
    client = scwrap.wrap(provider.openai(url=LOCAL))
    for _ in range(2):
        with pytest.raises(openai.BadRequestError):
            await vote(client, messages=[{"role": "user", "content": "1 " * 300}])
    assert not any("n" in body for body in provider.bodies)


@pytest.mark.parametrize(
    "extra", [{"extra_body": {"plugins": [{"id": "web"}]}}, {"model": "m:online"}]
)
async def test_openrouters_search_goes_once(extra):
    provider = Provider()
    with pytest.warns(UserWarning, match="billed"):
        result = await vote(scwrap.wrap(provider.openai()), **extra)
    with pytest.warns(UserWarning, match="billed"):
        model = scwrap.OpenAIBackend(extra.get("model", "m"), client=provider.openai())
        await scwrap.complete("Any news?", model, extra_body=extra.get("extra_body"))
    assert (result.stop_reason, [b.get("n") for b in provider.bodies]) == (
        "billed_tools",
        [None] * 2,
    )


async def test_reasoning_tokens_outside_the_completion_are_counted():
    raw = reply(saying("42"))
    raw.body["usage"] = {
        "prompt_tokens": 10,
        "completion_tokens": 4,
        "total_tokens": 1014,
        "completion_tokens_details": {"reasoning_tokens": 1000},
    }
    usage = (await vote(scwrap.wrap(Provider([raw]).openai(), n=2))).usage
    assert (usage.output_tokens, usage.reasoning_tokens, usage.total_tokens) == (2008, 2000, 2028)


DOUBTFUL = ["Sie kommt morgen zu uns.", "Er bleibt heute im Haus.", "Nach dem Regen war es kalt."]


@pytest.mark.parametrize("whose", ["same", "another"])
async def test_the_judge_is_inside_the_limits_and_the_bill(whose):
    def judge(body):
        return Say("[[1], [2, 3]]", delay=0.01) if "<reply" in str(body) else None

    provider = Provider([Say(text, delay=0.01) for text in DOUBTFUL], rule=judge)
    other = scwrap.AnthropicBackend("j", client=provider.anthropic())
    own = "same" if whose == "same" else other
    client = scwrap.wrap(provider.openai(), n=3, concurrency=1, judge=own)
    responses = await asyncio.gather(*(client.chat.completions.create(**CHAT) for _ in range(4)))
    assert (provider.most_in_flight, len(provider.bodies)) == (1, 8)
    for response in responses:
        assert response.usage.total_tokens == scwrap.result_of(response).usage.total_tokens
        assert response.usage.prompt_tokens == 2 * PROMPT_TOKENS


async def test_a_system_message_in_mid_conversation_stays_there():
    provider, late = Provider(), {"role": "system", "content": "Now be brief."}
    messages = [{"role": "system", "content": "Be kind."}, *QUESTION, late, *QUESTION]
    model = scwrap.AnthropicBackend("m", client=provider.anthropic())
    await scwrap.complete(messages, model, n=1, examples=[("1?", "1")])
    assert provider.bodies[0]["system"] == [{"type": "text", "text": "Be kind."}]
    assert provider.bodies[0]["messages"][2:] == messages[1:]


class Total(pydantic.BaseModel):
    total: int


@pytest.mark.parametrize("keyword", ["answer", "response_format"])
@pytest.mark.parametrize("model", ["openai:m", "anthropic:m", "llamacpp:"])
async def test_a_pydantic_model_becomes_structured_output(model, keyword, serve):
    url = serve(provider := Provider(['{"total": 42}']))
    model += url * model.endswith(":")
    result = await scwrap.complete("6 x 7?", model, **{keyword: Total})
    body = provider.bodies[0]
    shape = body["output_config"]["format"] if "output_config" in body else body["response_format"]
    assert list(shape.get("json_schema", shape)["schema"]["properties"]) == ["total"]
    assert result.answer == Total(total=42)


async def test_structured_output_for_answer_is_taken_back_where_it_is_refused(serve):
    serve(Provider(['Final answer: {"total": 42}'], rule=rejects("response_format", error(400))))
    assert (await scwrap.complete("6 x 7?", "openai:m", answer=Total)).answer == Total(total=42)


async def test_a_sample_knows_its_model_and_a_backend_can_report_input_tokens():
    class Own:
        async def sample(self, messages, **params):
            return scwrap.Sample("42", tokens=1, input_tokens=50, model="mine")

    own = await scwrap.complete("6 x 7?", Own())
    assert (own.usage.input_tokens, own.samples[0].model) == (150, "mine")
    assert (await vote(scwrap.wrap(Provider().openai()), model="big")).samples[0].model == "big"


async def test_crashes_by_chance_never_take_back_what_has_worked():
    chance = random.Random(0)
    provider = Provider([Say(WINNER, -1)], rule=lambda _: chance.random() < 0.3 and error(500))
    client = scwrap.wrap(provider.openai(), n=3)
    await asyncio.gather(*(vote(client) for _ in range(200)), return_exceptions=True)
    provider.rule = lambda _: None
    result = await vote(client)
    assert (result.weighting, result.usage.requests) == ("logprob", 1)
