"""All three backends and `wrap` against a real llama-server, which speaks every format."""

import asyncio
import math

import anthropic
import httpx
import openai
import pytest
from conftest import TEST_MODEL

import scwrap
from scwrap._local import Server
from scwrap._local.install import llama_server
from scwrap._local.models import locate

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

CAPITAL = [{"role": "user", "content": "What is the capital of France? Answer in one sentence."}]
STORY = [{"role": "user", "content": "Tell me a story."}]
CITIES = ["Paris", "Lyon", "London"]
ENDLESS = {"max_tokens": 3000, "extra_body": {"ignore_eos": True}}


@pytest.fixture
async def gpt(llama):
    async with openai.AsyncOpenAI(base_url=f"{llama.url}/v1", api_key=llama.api_key) as client:
        yield client


@pytest.fixture
async def claude(llama):
    async with anthropic.AsyncAnthropic(base_url=llama.url, api_key=llama.api_key) as client:
        yield client


@pytest.fixture
def backends(llama, gpt, claude):
    return {
        "llamacpp": scwrap.LlamaCppBackend(llama.url, api_key=llama.api_key),
        "openai": scwrap.OpenAIBackend("m", client=gpt),
        "anthropic": scwrap.AnthropicBackend("m", client=claude),
    }


async def busy_slots_become(llama, wanted):
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {llama.api_key}"}) as http:
        async with asyncio.timeout(60):
            while True:
                slots = (await http.get(f"{llama.url}/slots", timeout=60)).json()
                if sum(slot["is_processing"] for slot in slots) == wanted:
                    return
                await asyncio.sleep(0.05)


@pytest.mark.parametrize("name", ["llamacpp", "openai", "anthropic"])
async def test_each_backend_votes_on_real_samples(name, backends):
    result = await scwrap.complete(CAPITAL, backends[name], n=6, max_tokens=40, answer=CITIES)
    assert (result.answer, len(result.samples)) == ("Paris", 6)
    assert result.weighting == ("majority" if name == "anthropic" else "logprob")
    if name != "anthropic":
        votes = [sample for sample in result.samples if sample.answer == "Paris"]
        assert result.tally[0].weight == pytest.approx(sum(math.exp(s.mean_logprob) for s in votes))


@pytest.mark.parametrize("name", ["llamacpp", "openai"])
async def test_usage_counts_every_choice_and_the_prompt_once_a_request(name, backends, gpt):
    short = {"max_tokens": 5, "extra_body": {"ignore_eos": True}}
    one = await gpt.chat.completions.create(model="m", messages=STORY, **short)
    result = await scwrap.complete(STORY, backends[name], n=4, **short)
    usage = result.usage
    assert (usage.input_tokens, usage.output_tokens) == (one.usage.prompt_tokens, 20)


async def test_seeded_votes_repeat_and_neighbouring_seeds_share_no_samples(backends):
    async def texts(seed):
        wild = {"temperature": 5, "top_p": 1, "min_p": 0, "max_tokens": 6}
        result = await scwrap.complete(STORY, backends["llamacpp"], n=6, seed=seed, **wild)
        return {sample.text for sample in result.samples}

    first, again, neighbour = await texts(1), await texts(1), await texts(2)
    assert len(first) == 6
    assert first & again  # Batching moves the arithmetic a little, so not all need repeat.
    assert not first & neighbour


async def test_wrapped_clients_vote_on_every_real_route(gpt, claude):
    gpt, claude = (scwrap.wrap(client, n=5, answer=CITIES) for client in (gpt, claude))
    chat = await gpt.chat.completions.create(model="m", messages=CAPITAL, max_tokens=40)
    response = await gpt.responses.create(model="m", input=CAPITAL, max_output_tokens=40)
    legacy = await gpt.completions.create(
        model="m", prompt="Italy: Rome\nSpain: Madrid\nFrance:", max_tokens=1, temperature=0.2
    )
    async with claude.messages.stream(model="m", messages=CAPITAL, max_tokens=40) as stream:
        streamed = await stream.get_final_text()
    texts = chat.choices[0].message.content, response.output_text, legacy.choices[0].text, streamed
    for text, reply in zip(texts, (chat, response, legacy, stream), strict=True):
        result = scwrap.result_of(reply)
        assert (result.answer, result.text, len(result.samples)) == ("Paris", text, 5)


async def test_tools_work_although_the_server_refuses_logprobs_beside_them(gpt):
    tools = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
    response = await scwrap.wrap(gpt, n=2).chat.completions.create(
        model="m", messages=CAPITAL, tools=tools, max_tokens=4
    )
    assert any("logprobs" in note for note in scwrap.result_of(response).notes)


@pytest.mark.parametrize("through", ["backend", "wrap"])
async def test_cancelling_frees_the_slots(through, llama, backends, gpt):
    if through == "backend":
        call = scwrap.complete(STORY, backends["llamacpp"], n=4, **ENDLESS)
    else:
        call = scwrap.wrap(gpt, n=4).chat.completions.create(model="m", messages=STORY, **ENDLESS)
    vote = asyncio.create_task(call)
    await busy_slots_become(llama, 4)
    vote.cancel()
    await asyncio.gather(vote, return_exceptions=True)
    await busy_slots_become(llama, 0)  # Left alone, they would take minutes.


async def test_a_prompt_longer_than_the_context_names_both_sizes_and_the_fix(backends):
    with pytest.raises(scwrap.BackendError, match=r"context of \d+ tokens.* takes \d+.* Shorten"):
        await scwrap.complete("word " * 20_000, backends["llamacpp"])


async def test_a_prompt_that_is_too_long_leaves_the_server_running(llama, backends, gpt):
    """Asked for several samples of one, llama-server aborts."""
    messages = [{"role": "user", "content": "1 " * 3000}]
    for _ in range(3):
        with pytest.raises(scwrap.BackendError, match="context"):
            await scwrap.complete(messages, backends["llamacpp"], n=4)
        with pytest.raises(openai.BadRequestError, match="context"):
            await scwrap.wrap(gpt, n=4).chat.completions.create(model="m", messages=messages)
    assert (await scwrap.complete(STORY, backends["llamacpp"], max_tokens=1)).usage.failed == 0


@pytest.mark.parametrize("name", ["llamacpp", "openai"])
async def test_a_long_prompt_that_fits_is_shared_by_its_samples(name, backends):
    await scwrap.complete(STORY, backends[name], n=1, max_tokens=1)  # It shows what the server is.
    messages = [{"role": "user", "content": "information " * 400}]
    assert (await scwrap.complete(messages, backends[name], n=4, max_tokens=1)).usage.requests == 1


async def test_a_short_prompt_that_overflows_a_small_context_is_an_ordinary_error(monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_CTX_SIZE", "1024")  # 256 tokens for each of four slots.
    small = Server(llama_server(), locate(TEST_MODEL)())
    try:
        async with openai.AsyncOpenAI(base_url=f"{small.url}/v1", api_key=small.api_key) as bare:
            create = scwrap.wrap(bare).chat.completions.create
            for _ in range(3):
                with pytest.raises(openai.BadRequestError, match="context"):
                    await create(model="m", messages=[{"role": "user", "content": "1 " * 140}])
            assert (await create(model="m", messages=STORY, max_tokens=1)).choices
    finally:
        small.stop()


async def test_a_stream_of_ours_leaves_no_dead_connection_for_the_next_call(gpt):
    """llama-server hangs up after a stream, but only says so if it is asked to."""
    create = scwrap.wrap(gpt, n=2).chat.completions.with_raw_response.create
    raw = await create(model="m", messages=STORY, max_tokens=1)
    assert raw.http_request.headers["connection"] == "close"


async def test_a_missing_key_names_the_fix(llama):
    with pytest.raises(scwrap.BackendError, match="api_key="):
        await scwrap.complete("Hello?", f"llamacpp:{llama.url}")


@pytest.mark.parametrize("through", ["backend", "wrap", "wrap, once it knows the server"])
async def test_a_vote_reads_its_prompt_once(through, backends, gpt):
    messages = [{"role": "user", "content": f"{through}: " + "Count the words here. " * 180}]
    if through == "backend":
        result = await scwrap.complete(messages, backends["llamacpp"], n=4, max_tokens=2)
    else:
        create = scwrap.wrap(gpt, n=4).chat.completions.create
        if "knows" in through:
            await create(model="m", messages=STORY, max_tokens=1)
        result = scwrap.result_of(await create(model="m", messages=messages, max_tokens=2))
    usage = result.usage
    assert usage.input_tokens - usage.cached_tokens < 1.05 * usage.input_tokens / usage.requests
    assert usage.requests == (2 if through == "wrap" else 1)
