"""Threads, memory, pickling, and changes under scwrap's feet."""

import asyncio
import pickle
import sqlite3
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx2
import openai
import pydantic
import pytest
from scripted import KEY, Provider, Raw, Say, render
from test_wrap import CHAT, RESPONSES, WINNER

import scwrap


def sync_client(script=(), **options):
    return scwrap.wrap(Provider(script).client(openai.OpenAI), **options)


def leave(_):
    sys.exit(3)


async def leave_later(_):
    sys.exit(3)


@pytest.mark.parametrize("function", [leave, leave_later])
@pytest.mark.parametrize("option", ["on_sample", "answer"])
def test_an_exit_in_a_function_reaches_the_caller_and_other_clients_go_on(option, function):
    with ThreadPoolExecutor(1) as thread:
        call = sync_client(**{option: function}).chat.completions.create
        assert thread.submit(call, **CHAT).exception(20).code == 3
        assert thread.submit(sync_client().chat.completions.create, **CHAT).result(20).choices


def test_a_sync_callers_functions_run_in_the_callers_thread():
    threads = {}

    def seen(name, value):
        threads.setdefault(name, set()).add(threading.current_thread())
        return value

    class Total(pydantic.BaseModel):
        total: int
        note = pydantic.field_validator("total")(lambda value: seen("validator", value))

    database = sqlite3.connect(":memory:")
    queries = sync_client(
        ["SELECT 41", "SELECT 6 * 7", "SELECT 40 + 2"],
        n=3,
        answer=lambda sql: seen("answer", database.execute(sql).fetchone()[0]),
        on_sample=lambda sample: seen("on_sample", None),
        weighting=lambda sample: seen("weighting", 1),
    )
    assert scwrap.result_of(queries.chat.completions.create(**CHAT)).answer == 42
    database.close()
    sync_client(['{"total": 4}']).chat.completions.parse(**CHAT, response_format=Total)
    doubtful = ["Sie kommt morgen zu uns.", "Er bleibt heute im Haus."]
    judged = sync_client(doubtful, n=2, judge=lambda question: seen("judge", "[[1], [2]]"))
    judged.chat.completions.create(**CHAT)
    names = "answer", "on_sample", "weighting", "validator", "judge"
    assert threads == {name: {threading.current_thread()} for name in names}


def test_a_blocking_answer_function_holds_up_no_other_client():
    blocked, other_done = threading.Event(), threading.Event()

    def wait(text):
        blocked.set()
        return other_done.wait(20)

    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(sync_client(n=1, answer=wait).chat.completions.create, **CHAT)
        assert blocked.wait(20)
        sync_client().chat.completions.create(**CHAT)
        other_done.set()
        assert scwrap.result_of(slow.result()).answer is True


async def test_a_draw_that_blocks_from_its_first_call_leaves_the_loop_free():
    timed_out = threading.Event()
    with pytest.raises(TimeoutError):
        await scwrap.poll(lambda: str(timed_out.wait(20)), timeout=0.1)
    timed_out.set()


async def test_a_lambda_may_use_the_running_loop():
    result = await scwrap.poll(lambda: asyncio.get_running_loop().run_in_executor(None, str, 42))
    assert result.agreement == 1


@pytest.mark.parametrize("route", ["chat", "chat, streamed", "responses", "responses, streamed"])
async def test_long_replies_are_weighed_without_keeping_their_logprobs(route):
    say = Say('Some {"token": "text"} \\ ' * 1000 + "\nThe answer is 42.", -0.25)
    path, stream = "/responses" if "responses" in route else "/chat/completions", "," in route
    body = {"logprobs": True, "include": ["message.output_text.logprobs"], "stream": stream}
    content = render(path, [say], body | {"stream_options": {"include_usage": True}}).content

    async def pieces():
        for start in range(0, len(content), 9_999):
            yield content[start : start + 9_999]

    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, content=pieces()))
    http = httpx2.AsyncClient(transport=transport)
    bare = openai.AsyncOpenAI(base_url="https://127.0.0.1:9", api_key=KEY, http_client=http)
    client = scwrap.wrap(bare, n=8, timeout=600 if stream else None)
    resource = client.responses if "responses" in route else client.chat.completions
    arguments = RESPONSES if "responses" in route else CHAT
    await resource.create(**arguments)  # It imports what it needs, and learns that `n` is ignored.
    tracemalloc.start()
    result = scwrap.result_of(await resource.create(**arguments))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.text, result.tally[0].count) == (say.text, 8)
    assert [sample.mean_logprob for sample in result.samples] == [pytest.approx(-0.25)] * 8
    assert peak < 8 * len(content) / 2


async def test_a_long_reply_keeps_the_logprobs_that_the_caller_asked_for():
    client = scwrap.wrap(Provider([Say("word " * 5000 + WINNER, -0.5)]).openai(), n=2)
    for timeout in (None, 600):
        create = scwrap.wrap(client, timeout=timeout).chat.completions.create
        tokens = (await create(**CHAT, logprobs=True)).choices[0].logprobs.content
        assert "".join(token.token for token in tokens) == "word " * 5000 + WINNER


@pytest.mark.parametrize(
    ("typo", "meant"),
    [("concurency", "concurrency"), ("temprature", "temperature"), ("anwser", "answer")],
)
async def test_a_misspelt_option_is_refused_with_the_one_meant(typo, meant):
    for call in (
        lambda: scwrap.complete("6 x 7?", "openai:m", **{typo: 1}),
        lambda: scwrap.complete_many(["6 x 7?"], "openai:m", **{typo: 1}),
        lambda: scwrap.evaluate([("6 x 7?", 42)], "openai:m", **{typo: 1}),
        lambda: scwrap.wrap(Provider().openai(), **{typo: 1}),
    ):
        with pytest.raises(TypeError, match=f"Did you mean '{meant}'"):
            await call()


async def test_a_providers_own_arguments_still_reach_it(serve):
    serve(provider := Provider())
    own = {"do_sample": True, "top_a": 1, "samplers": ["top_k"], "min_tokens": 2, "n_probs": 1}
    await scwrap.complete("6 x 7?", "openai:m", n=1, **own)
    assert own.items() <= provider.bodies[0].items()


async def test_a_key_changed_on_the_original_reaches_every_route():
    client = scwrap.wrap(bare := Provider([Raw(200, {"data": []})]).openai())
    bare.api_key = "another-dummy-key"
    raw = await client.models.with_raw_response.list()
    assert raw.http_request.headers["authorization"] == f"Bearer {client.api_key}"
    assert client.api_key == "another-dummy-key"


@pytest.mark.parametrize("sdk", [openai, anthropic])
@pytest.mark.parametrize("change", ["gone", "other parameters"])
def test_an_sdk_that_has_changed_is_refused_before_any_request(sdk, change, monkeypatch):
    client = getattr(Provider(), sdk.__name__)()
    if change == "gone":
        monkeypatch.delattr(sdk._base_client.AsyncAPIClient, "_process_response")
    else:
        monkeypatch.setattr(type(client), "_process_response", lambda self, reply: None)
    with pytest.raises(RuntimeError, match=rf"_process_response.*{sdk.__name__}>=\d"):
        scwrap.wrap(client)


async def test_a_backend_that_has_been_used_pickles_and_works(serve):
    url = serve(Provider())
    async with openai.AsyncOpenAI(base_url=url, api_key=KEY, default_headers={"a": "b"}) as client:
        for backend in (
            scwrap.OpenAIBackend("m"),
            scwrap.OpenAIBackend("m", client=scwrap.wrap(client)),
            scwrap.AnthropicBackend("m", base_url=url, api_key=KEY),
            scwrap.LlamaCppBackend(url),
        ):
            await scwrap.complete("6 x 7?", backend)
            copy = pickle.loads(pickle.dumps(backend))
            assert (await scwrap.complete("6 x 7?", copy)).answer == "42"
