"""`complete` and its backends, on a scripted loopback server."""

import asyncio
import logging
import math
import traceback

import anthropic
import openai
import pytest
from scripted import KEY, PROMPT_TOKENS, QUESTION, Provider, Raw, Say, answers, error

import scwrap


@pytest.fixture(params=["openai:m", "anthropic:m", "llamacpp"])
def model_on(request, serve):
    def start(provider):
        url = serve(provider)
        return f"llamacpp:{url}" if request.param == "llamacpp" else request.param

    return start


async def test_every_backend_votes_and_bills(model_on):
    provider = Provider(answers(42, 41, 42, 42, 40))
    result = await scwrap.complete("What is 6 times 7?", model_on(provider), n=5, max_tokens=50)
    assert (result.answer, result.agreement) == ("42", 0.6)
    assert result.usage.output_tokens == sum(sample.tokens for sample in result.samples) == 30
    assert result.usage.input_tokens == PROMPT_TOKENS * len(provider.bodies)
    assert all(body["max_tokens"] == 50 for body in provider.bodies)


async def test_votes_on_one_model_share_their_limits(model_on):
    provider = Provider([Say("Answer: 42", delay=0.02)])
    model = model_on(provider)
    await asyncio.gather(*(scwrap.complete("6 x 7?", model, n=1, concurrency=2) for _ in range(8)))
    assert provider.most_in_flight == 2


async def test_a_key_that_the_server_quotes_back_appears_nowhere(serve, caplog):
    caplog.set_level(logging.DEBUG, "scwrap")
    refusal = error(401, f"Incorrect API key provided: {KEY}")
    url = serve(Provider([refusal]))
    own = scwrap.LlamaCppBackend(url, api_key=KEY), scwrap.OpenAIBackend("m", api_key=KEY)
    for model in ("openai:m", "anthropic:m", *own):
        with pytest.raises(Exception, match="API key") as caught:
            await scwrap.complete("6 x 7?", model)
        shown = traceback.format_exception(caught.value), caught.value, caught.value.body, model
        assert KEY not in repr(shown) + caplog.text
    serve(Provider(["Answer: 42", refusal]))
    result = await scwrap.complete("6 x 7?", "anthropic:m", n=2)
    assert "Incorrect API key" in result.to_json()
    assert KEY not in result.to_json()


async def test_logprobs_weight_the_vote_by_the_papers_formula(serve):
    sure, unsure = Say("Answer: 1", logprob=-0.1), Say("So the answer is 2", logprob=-2)
    serve(Provider([unsure, sure, unsure]))
    result = await scwrap.complete("Pick one.", "openai:m", n=3)
    assert result.weighting == "logprob"
    assert [(e.answer, e.count, e.weight) for e in result.tally] == [
        ("1", 1, pytest.approx(math.exp(-0.1))),
        ("2", 2, pytest.approx(2 * math.exp(-2))),
    ]


async def test_a_string_gets_a_request_for_working_and_messages_go_as_they_are(serve):
    serve(provider := Provider())
    await scwrap.complete("6 x 7?", "openai:m", n=1)
    await scwrap.complete(QUESTION, "openai:m", n=1)
    await scwrap.complete("6 x 7?", "openai:m", n=1, instruction=None)
    await scwrap.complete("6 x 7?", "openai:m", n=1, instruction="Be brief.")
    asked, as_is, bare, replaced = (body["messages"] for body in provider.bodies)
    assert asked[0]["content"].startswith("6 x 7?\n\n")
    assert "step by step" in asked[0]["content"]
    assert as_is == QUESTION
    assert bare == [{"role": "user", "content": "6 x 7?"}]
    assert replaced == [{"role": "user", "content": "6 x 7?\n\nBe brief."}]
    assert provider.bodies[0]["temperature"] == 0.7


async def test_examples_come_as_turns_and_labels_are_named_in_the_request(serve):
    serve(provider := Provider(["Final answer: odd"]))
    result = await scwrap.complete(
        "7?", "openai:m", system="Sort.", examples=[("2?", "even")], answer=["odd", "even"], n=1
    )
    sent = provider.bodies[0]["messages"]
    assert [message["role"] for message in sent] == ["system", "user", "assistant", "user"]
    assert "odd, even" in sent[-1]["content"]
    assert result.answer == "odd"


async def test_claude_is_asked_for_the_answer_line_alone_in_its_own_format(serve):
    serve(provider := Provider())
    result = await scwrap.complete(
        "6 x 7?", "anthropic:m", n=1, system="Be exact.", stop="END", seed=1, temperature=0.5
    )
    [body] = provider.bodies
    assert body.keys() - {"stream"} == {
        "model",
        "messages",
        "max_tokens",
        "system",
        "stop_sequences",
    }
    assert body["system"] == [{"type": "text", "text": "Be exact."}]
    assert "Final answer" in body["messages"][0]["content"]
    assert "step" not in body["messages"][0]["content"]
    assert len([note for note in result.notes if "Anthropic takes no" in note]) == 2


async def test_a_reply_from_claude_that_may_take_long_is_streamed():
    provider = Provider()
    backend = scwrap.AnthropicBackend("m", client=provider.anthropic())
    for max_tokens in (1000, 64_000):
        await scwrap.complete("6 x 7?", backend, n=1, max_tokens=max_tokens)
    assert [body.get("stream") for body in provider.bodies] == [None, True]


async def test_a_reasoning_model_gets_only_what_it_takes(serve):
    def reasoning_model(body):
        if "max_tokens" in body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        for name in {"temperature", "logprobs", "n"} & body.keys():
            return error(400, "Unsupported parameter.", param=name)
        return None

    serve(provider := Provider(rule=reasoning_model))
    first = await scwrap.complete("6 x 7?", "openai:m", max_tokens=50)
    provider.bodies.clear()
    second = await scwrap.complete("6 x 7?", "openai:m", max_tokens=50)
    assert first.agreement == second.agreement == 1
    assert (second.usage.requests, second.usage.failed) == (3, 0)
    assert all(body["max_completion_tokens"] == 50 for body in provider.bodies)
    with pytest.raises(openai.BadRequestError):
        await scwrap.complete("6 x 7?", "openai:m", temperature=0.3)


async def test_logprob_weighting_fails_before_the_bill_where_there_are_none(serve):
    serve(provider := Provider(rule=lambda b: b.get("logprobs") and error(400, "No logprobs.")))
    with pytest.raises(ValueError, match="Anthropic gives no logprobs"):
        await scwrap.complete("6 x 7?", "anthropic:m", weighting="logprob")
    with pytest.raises(openai.BadRequestError, match="No logprobs"):
        await scwrap.complete("6 x 7?", "openai:m", weighting="logprob")
    assert all(body["logprobs"] for body in provider.bodies)


async def test_llamacpp_never_has_more_samples_in_flight_than_slots(serve):
    provider = Provider([Say("Answer: 42", delay=0.02)], slots=4)
    result = await scwrap.complete("6 x 7?", f"llamacpp:{serve(provider)}", n=10, seed=1)
    assert [body["n"] for body in provider.bodies] == [4, 4, 2]
    assert (provider.most_in_flight, len(result.samples)) == (1, 10)
    assert all(body["stream"] for body in provider.bodies)


async def test_seeds_overlap_neither_within_a_vote_nor_between_neighbouring_votes(serve):
    model = f"llamacpp:{serve(provider := Provider())}"
    for seed in (1, 2):
        await scwrap.complete("6 x 7?", model, n=10, seed=seed)
    used = [body["seed"] + i for body in provider.bodies for i in range(body["n"])]
    assert len(set(used)) == 20


async def test_a_backend_takes_your_own_client_even_a_sync_or_wrapped_one():
    provider = Provider()
    for backend in (
        scwrap.OpenAIBackend("m", client=provider.client(openai.OpenAI)),
        scwrap.AnthropicBackend("m", client=scwrap.wrap(provider.anthropic(), n=9)),
    ):
        assert (await scwrap.complete("6 x 7?", backend, n=1)).answer == "42"
    assert len(provider.bodies) == 2


async def test_the_environments_key_is_not_sent_to_a_base_url_that_you_name():
    from aiohttp import web
    from scripted import serving

    seen = []

    async def handle(request):
        seen.append(dict(request.headers))
        return web.json_response({"error": {"message": "no"}}, status=401)

    with serving(handle) as url:
        for kind, refusal in (
            (scwrap.OpenAIBackend, openai.AuthenticationError),
            (scwrap.AnthropicBackend, anthropic.AuthenticationError),
        ):
            with pytest.raises(refusal):
                await scwrap.complete("6 x 7?", kind("m", base_url=url), n=1)
    assert len(seen) == 2
    assert KEY not in str(seen)


async def test_your_own_backend_is_any_object_with_a_sample_method():
    class Echo:
        def __init__(self):
            self.calls = []

        async def sample(self, messages, **params):
            self.calls.append(params)
            return scwrap.Sample("Answer: 42", tokens=2, mean_logprob=-0.5)

    result = await scwrap.complete("6 x 7?", echo := Echo(), seed=1, max_tokens=9)
    assert (result.answer, result.weighting) == ("42", "logprob")
    assert len({call["seed"] for call in echo.calls}) == 3
    assert (echo.calls[0]["temperature"], echo.calls[0]["max_tokens"]) == (0.7, 9)


async def test_a_hosted_tool_makes_the_call_go_once(serve):
    serve(provider := Provider())
    tools = [{"type": "code_execution_20260521", "name": "code_execution"}]
    with pytest.warns(UserWarning, match="went once"):
        result = await scwrap.complete("6 x 7?", "anthropic:m", n=5, tools=tools)
    assert (result.stop_reason, len(provider.bodies)) == ("side_effects", 1)


@pytest.mark.parametrize(
    ("prompt", "model", "message"),
    [
        ("", "openai:m", "prompt is empty"),
        (" \n", "local", "prompt is empty"),
        ([], "openai:m", "prompt is empty"),
        (["one", "two"], "openai:m", "complete_many"),
        (None, "openai:m", "prompt must be"),
        ("6 x 7?", "gpt-6", 'Unknown model .* "openai:NAME"'),
        ("6 x 7?", "openai:", "Unknown model"),
        ("6 x 7?", "llamacpp:", "address of llama-server"),
        ("6 x 7?", "llamacpp:http://127.0.0.1:port", "address of llama-server"),
        ("6 x 7?", object(), "model must be"),
    ],
)
async def test_bad_input_names_the_fix(prompt, model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        await scwrap.complete(prompt, model)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_missing_key_names_its_variable(provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_API_KEY")
    with pytest.raises(ValueError, match=f"Set {provider.upper()}_API_KEY"):
        await scwrap.complete("6 x 7?", f"{provider}:m")


async def test_a_server_that_is_down_is_named(serve):
    with Provider().listening() as url:
        pass
    with pytest.raises(scwrap.BackendError, match=f"Cannot reach llama-server at {url}.* Start it"):
        await scwrap.complete("6 x 7?", "llamacpp:" + url.replace("//", "//me:secret@"))
    async with openai.AsyncOpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
        with pytest.raises(openai.APIConnectionError, match=f"Nothing answers at {url}"):
            await scwrap.complete("6 x 7?", scwrap.OpenAIBackend("m", client=client))


async def test_a_server_that_is_still_loading_says_so(serve):
    provider = Provider()
    provider.answer = lambda *_: Raw(503, {"error": {"code": 503, "message": "Loading model"}})
    with pytest.raises(scwrap.BackendError, match="still loading"):
        await scwrap.complete("6 x 7?", f"llamacpp:{serve(provider)}")


def test_one_model_string_works_in_one_event_loop_after_another(model_on):
    model = model_on(Provider())
    for _ in range(2):
        assert asyncio.run(scwrap.complete("6 x 7?", model, concurrency=1)).answer == "42"
