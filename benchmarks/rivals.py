"""scwrap, its_hub and DSPy against one loopback server that replays recorded samples.

    pip install . aiohttp "its-hub[lm]==1.2.0" dspy==3.5.1   # in an environment of their own
    python benchmarks/rivals.py POOL.jsonl.gz [--votes 300]

Every library gets the same samples in the same order, with a budget of 40. The server honours `n`,
bills 700 tokens for each request's prompt, and takes time in proportion to a sample's length.
"""

import argparse
import asyncio
import gzip
import json
import os
import random
import re
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import httpx
import openai
from aiohttp import web
from loopback import in_parallel, scripted, server_process

import scwrap

BUDGET = 40
PROMPT_TOKENS = 700
CALL_SECONDS = 0.25  # For a sample of average length.
RIGHT = "100"
FEW_SHOT = "Q: What is two and two?\nA: Two and two make four. The answer is 4.\n\n" * 32


def trials(path, votes):
    """Each vote's samples as (answer, tokens). Plain numbers stand in, so reading is not tested."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if len(row["samples"]) >= BUDGET]
    chance = random.Random(0)
    chance.shuffle(rows)
    for number in range(votes):
        row = rows[number % len(rows)]
        names, samples = {str(row["gold"]): RIGHT}, []
        for place, sample in enumerate(chance.sample(row["samples"], BUDGET)):
            answer = place if sample["answer"] is None else str(sample["answer"])
            samples.append((names.setdefault(answer, str(101 + len(names))), sample["tokens"]))
        yield samples


def handler(recorded):
    pace = CALL_SECONDS / fmean(tokens for samples in recorded for _, tokens in samples)
    drawn, bills = Counter(), defaultdict(Counter)

    async def handle(request):
        if request.path == "/bills":
            return web.json_response(bills)
        body = await request.json()
        vote = body["model"], int(re.search(r"Question (\d+)", str(body["messages"]))[1])
        first = drawn[vote]
        drawn[vote] += body.get("n") or 1
        samples = recorded[vote[1]][first : drawn[vote]]
        bill, start = bills[body["model"]], time.monotonic()
        bill.update(requests=1, input=PROMPT_TOKENS)
        try:
            await asyncio.sleep(pace * max(tokens for _, tokens in samples))
        finally:  # A cancelled request pays for the time that it ran.
            made = (time.monotonic() - start) / pace
            bill["output"] += sum(min(tokens, made) for _, tokens in samples)
        form = "<answer>\n{}\n</answer>" if body["model"] == "dspy" else "Final answer: {}"
        raw = scripted.chat([scripted.Say(form.format(answer)) for answer, _ in samples], body)
        headers = {"content-type": "application/json"} | raw.headers
        return web.Response(body=raw.content, headers=headers)

    return handle


def ours(url, name, n):
    client = scwrap.wrap(openai.AsyncOpenAI(base_url=url, api_key=scripted.KEY), n=n)

    async def ask(prompt):
        messages = [{"role": "user", "content": prompt}]
        response = await client.chat.completions.create(model=name, messages=messages)
        return response.choices[0].message.content

    return ask, client.close


def its_hub(url, name, algorithm):
    import its_hub

    model = its_hub.OpenAICompatibleLanguageModel(url, scripted.KEY, name)

    async def ask(prompt):
        # Its default orchestrator leaks places from one vote to the next, and then hangs.
        voter = getattr(its_hub, algorithm)(orchestrator=its_hub.LMOrchestrator(-1))
        return (await voter.ainfer(model, prompt, BUDGET))["content"]

    return ask, model.close


def dspy(url, name, at_once):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or it downloads a price list.
    import dspy

    settings = {"api_base": url, "api_key": scripted.KEY, "model_type": "chat", "cache": False}
    dspy.configure(lm=dspy.LM(f"openai/{name}", temperature=0.7, **settings), disable_history=True)
    predict, threads = dspy.Predict("question -> answer", n=BUDGET), ThreadPoolExecutor(at_once)

    async def ask(prompt):
        job = threads.submit(lambda: dspy.majority(predict(question=prompt)).answer)
        return await asyncio.wrap_future(job)

    return ask, lambda: asyncio.to_thread(threads.shutdown)


# Votes at once: few enough that no library is short of CPU.
LIBRARIES = {
    "scwrap": (ours, scwrap.Adaptive(), 8),
    "scwrap-eager": (ours, scwrap.Adaptive(eager=True), 8),
    "its_hub-fixed": (its_hub, "SelfConsistency", 2),
    "its_hub-Beta": (its_hub, "BetaSelfConsistency", 2),
    "dspy": (dspy, 32, 32),
}


async def measure(url, name, votes):
    connect, setting, at_once = LIBRARIES[name]
    ask, close = connect(url, name, setting)
    rows = []

    async def vote(number):
        start = time.perf_counter()
        reply = await ask(f"{FEW_SHOT}Q: Question {number}. What is the number?\nA:")
        rows.append((reply.split()[-1] == RIGHT, time.perf_counter() - start))

    await in_parallel(vote, range(votes), at_once)
    await close()
    async with httpx.AsyncClient() as http:
        bill = (await http.get(f"{url}/bills")).json()[name]
    right, seconds = map(fmean, zip(*rows, strict=True))
    requests, read, written = (bill[key] / votes for key in ("requests", "input", "output"))
    print(
        f"{name:14}{100 * right:9.1f}{requests:9.1f}{read:9.0f}{written:9.0f}"
        f"{read + written:9.0f}{seconds:9.2f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pool")
    parser.add_argument("--votes", type=int, default=300)
    arguments = parser.parse_args()
    with server_process(handler, list(trials(arguments.pool, arguments.votes))) as address:
        print(f"{'Means a vote':14} accuracy requests    input   output    total  seconds")
        for library in LIBRARIES:
            asyncio.run(measure(address, library, arguments.votes))
