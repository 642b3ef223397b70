"""Client CPU a sample through scwrap, beside the same request through the bare SDK.

    python benchmarks/overhead.py [--samples 512] [--runs 5]

The server ignores `n`, so that every sample is a request, as it is for the bare SDK. The
bare SDK is timed twice: in a steady flow of single calls, and in gathers of as many as a vote has.
"""

import argparse
import asyncio
import inspect
import json
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product
from operator import attrgetter
from statistics import fmean

import anthropic
import openai
import pydantic
from aiohttp import web
from loopback import in_parallel, scripted, server_process

import scwrap

N = 4
LATENCY = 0.02
STEP = "Each of the 6 boxes holds 14 pens, so we add 14 to the running total once more. "
REPLY = (STEP * 17) + "\nThe answer is 84."  # About 300 tokens.
RECORD = json.dumps({"reasoning": STEP * 17, "total": 84})
QUESTION = "A shop has 6 boxes of 14 pens. How many pens is that?"
CHAT = {"model": "m", "messages": [{"role": "user", "content": QUESTION}], "max_tokens": 500}
RESPONSES = {"model": "m", "input": QUESTION}
LONG = CHAT | {"messages": [{"role": r, "content": STEP * 50} for r in ["user", "assistant"] * 50]}


class Total(pydantic.BaseModel):
    reasoning: str
    total: int


def handler():
    @cache
    def reply(path, stream, logprobs, record):
        body = {"stream": stream, "logprobs": logprobs, "stream_options": {"include_usage": True}}
        return scripted.render(path, [scripted.Say(RECORD if record else REPLY, -0.3)], body)

    async def handle(request):
        if request.path == "/props":
            return web.json_response({})
        body = await request.json()
        record = bool(body.keys() & {"response_format", "text", "output_config"})
        raw = reply(request.path, body.get("stream"), body.get("logprobs"), record)
        await asyncio.sleep(LATENCY)
        headers = {"content-type": "application/json"} | raw.headers
        return web.Response(body=raw.content, headers=headers)

    return handle


GPT, CLAUDE = openai.AsyncOpenAI, anthropic.AsyncAnthropic
ROUTES = {
    "responses.create": (GPT, RESPONSES),
    "responses.create, streamed": (GPT, RESPONSES | {"stream": True}),
    "responses.parse": (GPT, RESPONSES | {"text_format": Total}),
    "chat.completions.parse": (GPT, CHAT | {"response_format": Total}),
    "chat.completions.create, 100,000 tokens": (GPT, LONG),
    "chat.completions.create, sync": (openai.OpenAI, CHAT),
    "completions.create": (GPT, {"model": "m", "prompt": QUESTION}),
    "messages.create": (CLAUDE, CHAT),
    "messages.create, streamed": (CLAUDE, CHAT | {"stream": True}),
    "messages.parse": (CLAUDE, CHAT | {"output_format": Total}),
    "messages.create, 100,000 tokens": (CLAUDE, LONG),
    "messages.create, sync": (anthropic.Anthropic, CHAT),
}


async def cpu(client, route, arguments, jobs, at_once, calls=1):
    """CPU seconds for so many jobs, each of `calls` calls at once."""
    method = attrgetter(route.partition(",")[0])(client)

    async def call():
        if not inspect.iscoroutinefunction(client.close):
            return await asyncio.wrap_future(threads.submit(method, **arguments))
        reply = await method(**arguments)
        return [event async for event in reply] if arguments.get("stream") else reply

    async def job(_):
        await (call() if calls == 1 else asyncio.gather(*(call() for _ in range(calls))))

    start = time.process_time()
    with ThreadPoolExecutor(at_once * calls) as threads:
        await in_parallel(job, range(jobs), at_once)
    return time.process_time() - start


async def compare(url, kind, route, arguments, in_flight, samples, runs):
    """CPU ms a sample: bare and single, bare and gathered, voting. The three take turns."""
    bare = kind(base_url=url, api_key=scripted.KEY)
    # Both sides get logprobs or neither does.
    voting = scwrap.wrap(bare, n=N, weighting="auto" if arguments.get("logprobs") else "majority")
    rows = []
    for size in (max(in_flight, 64), *[max(samples, in_flight)] * runs):  # The first warms up.
        seconds = (
            await cpu(bare, route, arguments, size, in_flight),
            await cpu(bare, route, arguments, size // N, in_flight // N, calls=N),
            await cpu(voting, route, arguments, size // N, in_flight // N),
        )
        rows.append([1000 * each / size for each in seconds])
    if inspect.isawaitable(closing := bare.close()):
        await closing
    # Means, not medians, so that the rare full garbage collections count.
    return [fmean(column) for column in zip(*rows[1:], strict=True)]


async def complete_cpu(model, samples):
    async def call(_):
        await scwrap.complete(QUESTION, model, n=N, weighting="majority")

    await call(0)
    start = time.process_time()
    await in_parallel(call, range(samples // N), 64 // N)
    return 1000 * (time.process_time() - start) / samples


def show(label, single, gathered, ours):
    figures = single, gathered, ours, ours / single, ours / gathered
    print(f"{label:42}", *(f"{figure:8.2f}" for figure in figures), flush=True)


async def main(url, samples, runs):
    print(f"{'CPU ms a sample':42}   single gathered   scwrap  /single  /gather")
    bare = {}

    async def row(label, kind, route, arguments, in_flight):
        size = samples // 4 if arguments.get("stream") else samples
        *bare[label], ours = await compare(url, kind, route, arguments, in_flight, size, runs)
        show(label, *bare[label], ours)

    for stream, logprobs, in_flight in product((False, True), (False, True), (8, 64, 512)):
        label = f"chat{', streamed' * stream}{', logprobs' * logprobs}, {in_flight} in flight"
        arguments = CHAT | {"stream": stream, "logprobs": logprobs}
        await row(label, GPT, "chat.completions.create", arguments, in_flight)
    for route, (kind, arguments) in ROUTES.items():
        await row(route, kind, route, arguments, 64)
    for model, baseline in (
        (scwrap.OpenAIBackend("m", base_url=url), "chat, 64 in flight"),
        (scwrap.AnthropicBackend("m", base_url=url), "messages.create"),
        (scwrap.LlamaCppBackend(url), "chat, streamed, 64 in flight"),
    ):
        ours = await complete_cpu(model, samples * runs)
        show(f"complete, {type(model).__name__}", *bare[baseline], ours)

    for size in (100, 1000, 10_000):
        replies = [f"{STEP * 17}\nThe answer is {i % (size // 4)}." for i in range(size)]
        start = time.process_time()
        scwrap.vote(replies, prompt=QUESTION)
        print(f"vote, {size:,} samples: {1000 * (time.process_time() - start) / size:.3f} ms each")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=512)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DeprecationWarning)
    with server_process(handler) as address:
        asyncio.run(main(address, arguments.samples, arguments.runs))
