"""How OpenAI-compatible servers differ, each scripted from its documentation or bug reports."""

import math

import openai
import pytest
from scripted import Provider, Raw, Say, chat, error, sse
from test_wrap import CHAT, CLAUDE, RESPONSES, SPLIT, WINNER, chat_text

import scwrap


def rejects(name, refusal):
    return lambda body: refusal if name in body else None


def reply(*choices):
    """A chat reply with just these choices, whatever was asked."""
    numbered = [{"index": i, "finish_reason": "stop"} | choice for i, choice in enumerate(choices)]
    return Raw(200, {"id": "1", "object": "chat.completion", "choices": numbered})


def saying(content, **rest):
    return {"message": {"role": "assistant", "content": content} | rest}


def chunk(delta, finish=None, **rest):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"id": "1", "object": "chat.completion.chunk", "choices": [choice], **rest}


GEMINI = Raw(400, [{"error": {"code": 400, "message": 'Unknown name "logprobs": no such field.'}}])
FORBIDDEN = {"type": "extra_forbidden", "loc": ["body", "logprobs"], "msg": "Not permitted"}
REFUSALS = {
    "OpenAI, any n": ("n", error(400, "Unsupported parameter.", param="n")),
    "OpenAI, logprobs as 403": ("logprobs", error(403, "You are not allowed to request logprobs")),
    "Groq, n": ("n", error(400, "'n' : number must be at most 1")),
    "Groq, logprobs": ("logprobs", error(400, "`logprobs` is not supported with this model")),
    "DeepSeek, n": ("n", error(400, "Invalid n value (only n = 1 is supported)", param=None)),
    "Gemini, n": ("n", error(400, "Multiple candidates is not enabled for this model")),
    "Gemini, logprobs in an array": ("logprobs", GEMINI),
    "Mistral, logprobs": ("logprobs", error(400, "Logprobs are not enabled", code="3051")),
    "Mistral, 422": ("logprobs", Raw(422, {"message": {"detail": [FORBIDDEN]}})),
    "old llama.cpp, n as 500": ("n", error(500, "Only one completion choice is allowed")),
    "an error that names nothing, n": ("n", Raw(400, b"Bad Request")),
    "an error that names nothing, logprobs": ("logprobs", error(400, "Invalid argument.")),
}


@pytest.mark.parametrize("server", REFUSALS)
async def test_what_a_server_rejects_is_taken_back_noted_and_never_sent_again(server):
    name, refusal = REFUSALS[server]
    provider = Provider(SPLIT, rule=rejects(name, refusal))
    client = scwrap.wrap(provider.openai(), n=5)
    first = scwrap.result_of(await client.chat.completions.create(**CHAT))
    provider.bodies.clear()
    later = scwrap.result_of(await client.with_options().chat.completions.create(**CHAT))
    assert first.agreement == later.agreement == 0.6
    assert (first.usage.failed > 0, later.usage.failed) == (True, 0)
    assert all({"n", "logprobs"} - {name} <= body.keys() for body in provider.bodies)
    assert not any(name in body for body in provider.bodies)
    assert all(any(f" {name}" in note for note in result.notes) for result in (first, later))


async def test_a_lesson_holds_for_one_model_only():
    provider = Provider(rule=lambda b: b["model"] == "m" and rejects("n", error(400, "No n."))(b))
    client = scwrap.wrap(provider.openai(), n=3)
    await client.chat.completions.create(**CHAT)
    await client.chat.completions.create(**CHAT | {"model": "other"})
    assert provider.bodies[-1]["n"] == 3


@pytest.mark.parametrize("status", [400, 403, 422])
async def test_a_rejected_temperature_goes_back_to_the_callers(status):
    provider = Provider(rule=lambda b: b["temperature"] != 0 and error(status, "Bad temperature."))
    client = scwrap.wrap(provider.openai(), n=3)
    result = scwrap.result_of(await client.chat.completions.create(**CHAT, temperature=0))
    assert [body["temperature"] for body in provider.bodies] == [0.7, 0]
    assert "rejects scwrap's temperature" in result.notes[0]


@pytest.mark.parametrize("own", [{"logprobs": True}, {"temperature": 0.3}, {"n": 2}, {"seed": 1}])
async def test_what_the_caller_set_is_never_dropped(own):
    [name] = own
    provider = Provider(rule=rejects(name, error(400, f"'{name}' is not supported.")))
    with pytest.raises(openai.BadRequestError, match=name):
        await scwrap.wrap(provider.openai(), n=3).chat.completions.create(**CHAT, **own)
    assert all(name in body for body in provider.bodies)


async def test_responses_logprobs_can_be_rejected_without_losing_the_callers_include():
    own = ["reasoning.encrypted_content"]
    refusal = error(400, "logprobs are not supported with reasoning models.", param="include")
    provider = Provider(rule=lambda body: body["include"] != own and refusal)
    client = scwrap.wrap(provider.openai(), n=3)
    assert scwrap.result_of(await client.responses.create(**RESPONSES, include=own)).agreement == 1


@pytest.mark.parametrize(
    ("cap", "message", "sent"),
    [
        (8, "Invalid 'n': integer above maximum value. Expected <= 8, got 20.", [20, 8, 8, 4]),
        (4, "n_cmpl cannot be greater than the number of slots", [20, 16, 8, *[4] * 5]),
    ],
)
async def test_a_cap_on_n_is_found_and_kept(cap, message, sent):
    provider = Provider(rule=lambda body: body["n"] > cap and error(400, message))
    client = scwrap.wrap(provider.openai(), n=20, concurrency=1)
    await client.chat.completions.create(**CHAT)
    assert [body["n"] for body in provider.bodies] == sent
    assert scwrap.result_of(await client.chat.completions.create(**CHAT)).usage.failed == 0


async def test_an_ignored_n_is_topped_up_and_then_all_samples_go_at_once():
    """Ollama and OpenRouter."""
    provider = Provider(SPLIT, max_n=1)
    client = scwrap.wrap(provider.openai(), n=5)
    for _ in range(2):
        assert chat_text(await client.chat.completions.create(**CHAT)) == WINNER
    assert [body.get("n") for body in provider.bodies] == [5, *[None] * 9]


async def test_logprobs_refused_beside_tools_are_still_asked_for_without_them():
    """llama.cpp."""
    refusal = error(400, "logprobs is not supported with tools + stream")
    provider = Provider(rule=lambda body: {"tools", "logprobs"} <= body.keys() and refusal)
    client = scwrap.wrap(provider.openai(), n=2)
    tools = [{"type": "function", "function": {"name": "f"}}]
    for extra in ({"tools": tools}, {"tools": tools}, {}):
        await client.chat.completions.create(**CHAT, **extra)
    assert ["logprobs" in body for body in provider.bodies] == [True, False, False, True]


@pytest.mark.parametrize("name", ["stream", "stream_options"])
async def test_a_local_server_may_reject_what_we_add_for_llamacpp(name):
    provider = Provider([Say(WINNER, -1)], rule=rejects(name, error(400, f"Unknown field {name}")))
    client = scwrap.wrap(provider.openai(url="http://127.0.0.1:9"), n=3)
    result = scwrap.result_of(await client.chat.completions.create(**CHAT))
    assert (result.agreement, result.weighting, result.usage.failed) == (1, "logprob", 1)


@pytest.mark.parametrize(("server", "streams"), [("llama.cpp", True), ("uvicorn", False)])
async def test_only_llamacpp_goes_on_being_streamed(server, streams):
    def named(body):
        raw = chat([Say(WINNER)] * 2, body)
        raw.headers["server"] = server
        return raw

    provider = Provider(rule=named)
    client = scwrap.wrap(provider.openai(url="http://127.0.0.1:9"), n=2)
    for _ in range(2):
        await client.chat.completions.create(**CHAT)
    assert [body.get("stream", False) for body in provider.bodies] == [True, streams]


@pytest.mark.parametrize(
    ("logprobs", "weight"),
    [
        pytest.param({"tokens": ["a", "b"], "token_logprobs": [-1, -3]}, -2, id="Together"),
        pytest.param({"token_logprobs": [None, -1], "top_logprobs": None}, -1, id="Fireworks"),
        pytest.param({"content": [{"token": "a", "logprob": -1}]}, -1, id="Ollama"),
        pytest.param({"content": [{"logprob": -9999}, *[{"logprob": 0}] * 19]}, -1, id="sentinel"),
        pytest.param({"content": [{"logprob": x} for x in (-math.inf, math.nan)]}, -20, id="vLLM"),
        pytest.param(None, 0, id="LM Studio"),
        pytest.param({"content": None, "refusal": None}, 0, id="SGLang with a parser"),
    ],
)
async def test_logprobs_are_read_in_every_shape(logprobs, weight):
    provider = Provider([reply(saying("Answer: 42") | {"logprobs": logprobs})])
    response = await scwrap.wrap(provider.openai(), n=1).chat.completions.create(**CHAT)
    assert scwrap.result_of(response).tally[0].weight == pytest.approx(math.exp(weight))


THOUGHT = "Perhaps the answer is 7."
PARTS = [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}]


@pytest.mark.parametrize(
    "choice",
    [
        pytest.param(saying("42", reasoning=THOUGHT), id="vLLM, Ollama, Groq"),
        pytest.param(saying("42", reasoning_content=THOUGHT), id="SGLang, DeepSeek, LM Studio"),
        pytest.param(saying(f"<think>{THOUGHT}</think>42"), id="Fireworks"),
        pytest.param(saying([*PARTS, {"type": "text", "text": "42"}]), id="Mistral"),
        pytest.param(saying("42") | {"finish_reason": "eos"}, id="Together"),
    ],
)
async def test_reasoning_does_not_vote_and_reaches_the_caller(choice):
    client = scwrap.wrap(Provider([reply(choice)]).openai(), n=1)
    response = await client.chat.completions.create(**CHAT)
    assert scwrap.result_of(response).answer == "42"
    assert response.choices[0].message.to_dict(warnings=False) == choice["message"]


async def test_streamed_content_may_change_between_a_list_and_text():
    """Mistral."""
    stream = sse(
        [chunk({"content": PARTS}), chunk({"content": "4"}), chunk({"content": "2"}, "stop")]
    )
    client = scwrap.wrap(Provider([stream]).openai(), n=1)
    assert (
        scwrap.result_of(await client.chat.completions.create(**CHAT, stream=True)).answer == "42"
    )


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        pytest.param({"finish_reason": "model_length"}, "truncated", id="Mistral"),
        pytest.param({"finish_reason": "error"}, "failed", id="Together"),
        pytest.param({"finish_reason": "insufficient_system_resource"}, "failed", id="DeepSeek"),
    ],
)
async def test_a_choice_that_ends_badly_abstains(ending, reason):
    bad = saying("I work it out, and the answer is 7. Then") | ending
    client = scwrap.wrap(Provider([reply(bad, bad, saying(WINNER))]).openai(), n=3)
    response = await client.chat.completions.create(**CHAT)
    assert chat_text(response) == WINNER
    assert reason in scwrap.result_of(response).samples[0].reason


@pytest.mark.parametrize(
    "ending", [{"finish_reason": "content_filter"}, saying(None, refusal="No.")]
)
@pytest.mark.parametrize("refusals", [1, 2])
async def test_a_providers_refusal_takes_a_side(ending, refusals):
    choices = [saying("The address is") | ending] * refusals + [saying(WINNER)] * (3 - refusals)
    client = scwrap.wrap(Provider([reply(*choices[::-1])]).openai(), n=3)
    response = await client.chat.completions.create(**CHAT)
    assert scwrap.result_of(response).declined == (refusals == 2)
    assert (chat_text(response) == WINNER) == (refusals == 1)


async def test_claudes_refusal_takes_a_side():
    refusal = Raw(200, {"type": "message", "content": [], "stop_reason": "refusal"})
    client = scwrap.wrap(Provider([WINNER, refusal, refusal]).anthropic(), n=3)
    assert (await client.messages.create(**CLAUDE)).stop_reason == "refusal"


BEGUN = chunk({"content": "The answer is 7."})
BROKEN = {
    "OpenRouter, an error object": Raw(200, {"error": {"code": 502, "message": "Upstream."}}),
    "OpenRouter, finish error": reply(saying("7") | {"finish_reason": "error"}),
    "DeepSeek, aborted": reply(saying("7") | {"finish_reason": "aborted"}),
    "LM Studio, an error string": Raw(200, {"error": "Unexpected endpoint."}),
    "vLLM, an error event": sse([BEGUN, {"error": {"message": "Engine died."}}], done=True),
    "Groq, an error field": sse([chunk({"content": "7"}, "stop", x_groq={"error": "Busy."})]),
    "Ollama, an empty chunk": sse([BEGUN, chunk({})], done=True),
    "a stream that just ends": sse([BEGUN]),
    "a stream cut inside an event": Raw(200, sse([BEGUN]).body[:-20]),
    "HTML": Raw(200, b"<html>Gateway</html>", {"content-type": "text/html"}),
    "a blank body": Raw(200, b""),
    "no choices": reply(),
    "the wrong JSON": Raw(200, [1, 2]),
}


POOR = {
    "OpenRouter, finish error",
    "DeepSeek, aborted",
    "a stream that just ends",
    "a stream cut inside an event",
    "no choices",
}


@pytest.mark.parametrize("server", BROKEN)
async def test_a_broken_200_is_retried(server):
    broken = BROKEN[server]
    broken.headers["retry-after-ms"] = "1"
    client = scwrap.wrap(Provider([broken, WINNER, WINNER]).openai(), n=2, timeout=60)
    response = await client.chat.completions.create(**CHAT)
    assert (chat_text(response), scwrap.result_of(response).usage.failed) == (WINNER, 1)


@pytest.mark.parametrize("server", sorted(BROKEN.keys() - POOR - {"Ollama, an empty chunk"}))
async def test_an_error_inside_a_200_that_lasts_raises_the_sdks_error(server):
    BROKEN[server].headers["retry-after-ms"] = "1"
    client = scwrap.wrap(Provider([BROKEN[server]]).openai())
    with pytest.raises(openai.APIError):
        await client.chat.completions.create(**CHAT, stream=True)


@pytest.mark.parametrize("server", ["OpenRouter, finish error", "no choices"])
async def test_a_poor_reply_that_lasts_is_returned_as_a_bare_client_returns_it(server):
    BROKEN[server].headers["retry-after-ms"] = "1"
    bare = Provider([BROKEN[server]]).openai()
    response = await scwrap.wrap(bare).chat.completions.create(**CHAT)
    assert response.to_dict() == (await bare.chat.completions.create(**CHAT)).to_dict()
    result = scwrap.result_of(response)
    assert (result.answer, result.agreement, result.stop_reason) == (None, 0, "error")


async def test_responses_commentary_and_failures_do_not_vote():
    def said(text, **rest):
        return {"type": "message", "content": [{"type": "output_text", "text": text}], **rest}

    output = [said("42", phase="final_answer"), said(" The answer is 7.", phase="commentary")]
    failed = Raw(200, {"status": "failed", "output": [said("7")]}, {"retry-after-ms": "1"})
    client = scwrap.wrap(Provider([failed, Raw(200, {"output": output})]).openai(), n=1)
    assert scwrap.result_of(await client.responses.create(**RESPONSES)).answer == "42"


@pytest.mark.parametrize("ending", ["schema_enforcement_failed", "pause_turn"])
async def test_claude_samples_that_end_badly_abstain(ending):
    text = [{"type": "text", "text": "I work it out, and the answer is 7. Then"}]
    bad = Raw(200, {"type": "message", "content": text, "stop_reason": ending})
    client = scwrap.wrap(Provider([bad, bad, WINNER]).anthropic(), n=3)
    assert (await client.messages.create(**CLAUDE)).content[0].text == WINNER


async def test_a_passing_500_that_mentions_a_stream_teaches_nothing():
    provider = Provider([error(500, "The stream broke."), WINNER, WINNER])
    await scwrap.wrap(provider.openai(), n=2, timeout=60).chat.completions.create(**CHAT)
    assert [body["stream"] for body in provider.bodies] == [True, True]


async def test_llamacpp_gets_one_sample_a_request_where_it_cannot_stream():
    """It would report the usage of one choice only."""
    refusal = error(400, "logprobs is not supported with tools + stream", {"server": "llama.cpp"})
    provider = Provider(rule=rejects("stream", refusal))
    client = scwrap.wrap(provider.openai(url="http://127.0.0.1:9"), n=3)
    await client.chat.completions.create(**CHAT, logprobs=True, tools=[{"type": "function"}])
    assert [body.get("n") for body in provider.bodies] == [3, None, None, None]
