"""Memory and event loop lag of a vote on 40 replies of 32,000 tokens, with logprobs and without.

    python benchmarks/long_replies.py [--tokens 32000]

Each row runs in a process of its own, against a loopback server in another.
"""

import argparse
import asyncio
import multiprocessing
import resource
import time
from functools import cache

import openai
from aiohttp import web
from loopback import scripted, server_process

import scwrap

N = 40
CHAT = {"model": "m", "messages": scripted.QUESTION}
RESPONSES = {"model": "m", "input": "What is 6 times 7?"}
# name: (the resource, its arguments, wrap's options, the largest n that the server honours)
ROWS = {
    "chat, one request": ("chat", CHAT, {}, N),
    "chat, 40 requests": ("chat", CHAT, {}, 1),
    "chat, streamed by scwrap": ("chat", CHAT, {"timeout": 600}, 1),
    "chat, streamed by the caller": ("chat", CHAT | {"stream": True}, {}, 1),
    "responses": ("responses", RESPONSES, {}, 1),
    "responses, streamed by scwrap": ("responses", RESPONSES, {"timeout": 600}, 1),
}


def handler(tokens):
    @cache
    def reply(path, n, stream, logprobs, size):
        body = {"stream": stream, "logprobs": logprobs, "stream_options": {"include_usage": True}}
        body["include"] = ["message.output_text.logprobs"] * logprobs
        text = "so we add seven more " * (size // 5) + "\nThe answer is 42."
        return scripted.render(path, [scripted.Say(text, -0.3)] * n, body).content

    async def handle(request):
        body = await request.json()
        n = min(body.get("n", 1), int(request.headers["largest-n"]))
        logprobs = bool(body.get("logprobs") or body.get("include"))
        size = 5 if body["model"] == "short" else tokens
        return web.Response(body=reply(request.path, n, body.get("stream"), logprobs, size))

    return handle


async def measure(url, row, weighting):
    route, arguments, options, largest_n = ROWS[row]
    headers = {"largest-n": str(largest_n)}
    bare = openai.AsyncOpenAI(base_url=url, api_key=scripted.KEY, default_headers=headers)
    client = scwrap.wrap(bare, n=N, weighting=weighting, **options)
    create = (client.chat.completions if route == "chat" else client.responses).create
    await create(**arguments | {"model": "short"})  # It loads what it needs, and meets the server.
    lag = 0.0

    async def watch():
        nonlocal lag
        while True:
            start = time.perf_counter()
            await asyncio.sleep(0.001)
            lag = max(lag, time.perf_counter() - start)

    watcher, start = asyncio.create_task(watch()), time.process_time()
    result = scwrap.result_of(await create(**arguments, temperature=1))
    await asyncio.sleep(0.01)
    watcher.cancel()
    await bare.close()
    assert result.tally[0].count == N
    assert result.weighting == ("logprob" if weighting == "auto" else weighting)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"{peak:8.0f} {lag:7.2f} {time.process_time() - start:7.1f}"


def run(*arguments):
    return asyncio.run(measure(*arguments))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tokens", type=int, default=32_000)
    print(f"{'':32}{'with logprobs':^24}{'without':^24}\n{'':32}" + " peak MB  lag, s  CPU, s" * 2)
    with server_process(handler, parser.parse_args().tokens) as address:
        for name in ROWS:
            figures = ""
            for way in ("auto", "majority"):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    figures += pool.apply(run, (address, name, way))
            print(f"{name:32}{figures}", flush=True)
