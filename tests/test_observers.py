"""Reaching a vote from outside, choosing which calls vote, and voting from a plain script."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from scripted import Provider, Say, chat
from test_wrap import CHAT, RESPONSES, SPLIT, done

import scwrap


def echo(body):
    return chat([Say(body["messages"][0]["content"])] * body.get("n", 1), body)


def question(number):
    return {"model": "m", "messages": [{"role": "user", "content": str(number)}]}


async def test_concurrent_tasks_see_only_their_own_votes_and_an_outer_record_sees_all():
    client = scwrap.wrap(Provider(rule=echo).openai())

    async def handle(number):
        with scwrap.record() as votes:
            for _ in range(2):
                await client.chat.completions.create(**question(number))
        return [vote.answer for vote in votes]

    with scwrap.record() as every:
        assert await asyncio.gather(*map(handle, range(9))) == [[str(i)] * 2 for i in range(9)]
    await handle(0)
    assert len(every) == 18


def test_concurrent_threads_on_a_sync_client_see_only_their_own_votes():
    client = scwrap.wrap(Provider(rule=echo).client(openai.OpenAI))

    def handle(number):
        with scwrap.record() as votes:
            client.chat.completions.create(**question(number))
        return [vote.answer for vote in votes]

    with ThreadPoolExecutor(9) as threads:
        assert list(threads.map(handle, range(9))) == [[str(i)] for i in range(9)]


@pytest.mark.filterwarnings("ignore:scwrap. The call went once")
async def test_on_result_is_called_once_a_vote_at_every_entry_point():
    bare, told = Provider().openai(), []
    model, own = scwrap.OpenAIBackend("m", client=bare), {"on_result": told.append}
    with scwrap.record() as votes:
        scwrap.vote(["42"], **own)
        await scwrap.poll(lambda: "42", **own)
        await scwrap.complete("6 x 7?", model, **own)
        await anext(scwrap.complete_many(["6 x 7?"], model, **own))
        await scwrap.evaluate([("6 x 7?", 42)], model, n=3, **own)
        await scwrap.wrap(bare, **own).chat.completions.create(**CHAT, stream=True)
        await scwrap.wrap(bare, **own).responses.create(**RESPONSES, conversation="c")
    assert ([result.answer for result in told], votes) == (["42"] * 7, told)


@pytest.mark.parametrize("kind", [openai.AsyncOpenAI, openai.OpenAI])
async def test_when_leaves_the_other_calls_plain_with_no_warning(kind):
    provider, tools = Provider(), [{"type": "function", "function": {"name": "f"}}]
    client = scwrap.wrap(provider.client(kind), when=lambda request: "tools" in request)
    stream = await done(client.chat.completions.create(**CHAT, stream=True, temperature=0))
    await done(stream.close())
    await done(client.responses.create(**RESPONSES, conversation="c"))
    await done(client.chat.completions.create(**CHAT, tools=tools))
    assert provider.bodies[0] == CHAT | {"stream": True, "temperature": 0}
    assert [body.get("n") for body in provider.bodies] == [None, None, 3]


async def test_complete_sync_works_inside_a_running_loop(serve):
    serve(Provider(SPLIT))
    threads = []
    result = scwrap.complete_sync(
        "6 x 7?", "openai:m", n=5, on_result=lambda _: threads.append(threading.current_thread())
    )
    assert (result.answer, threads) == ("42", [threading.current_thread()])


def test_a_plain_script_votes_and_ends_quietly_without_loading_opentelemetry(serve):
    serve(Provider())
    code = "import scwrap, sys; print(scwrap.complete_sync('6 x 7?', 'openai:m').answer)"
    code += "; print('opentelemetry' in sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (ran.stdout.split(), ran.stderr) == (["42", "False"], "")
