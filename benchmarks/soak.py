"""Many votes at once against a server that fails a fifth of its requests.

    python benchmarks/soak.py [--votes 10000] [--at-once 200] [--rate-limit 9000]

Half the votes go through a wrapped AsyncOpenAI and half through a wrapped AsyncAnthropic, streamed
and not. Then votes are cancelled at random moments, and last, 10,000 samples wait on a rate limit.
"""

import argparse
import asyncio
import gc
import json
import random
import re
import threading
import time
from bisect import bisect_right
from collections import Counter, defaultdict

import anthropic
import httpx
import openai
import psutil
from aiohttp import web
from loopback import in_parallel, scripted, server_process

import scwrap

FAULTS = ("429", "500", "reset", "stall", "cut stream", "garbage")
FAULT_RATE = 0.2
SLIP_RATE = 0.1  # Samples with a wrong answer, each of its own.
THROTTLE = 100


class FaultyServer:
    """Adds two numbers, and keeps a log for each API key."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.open = defaultdict(set)
        self.logs = defaultdict(lambda: {"arrivals": [], "most_open": 0, "served": Counter()})

    async def report(self):
        return web.json_response({k: log | {"open": self.count(k)} for k, log in self.logs.items()})

    def count(self, key):
        return sum(not transport.is_closing() for transport in self.open[key])

    async def handle(self, request):
        if request.path == "/log":
            return await self.report()
        key = request.headers.get("x-api-key") or request.headers["authorization"].split()[1]
        log, transport = self.logs[key], request.transport
        log["arrivals"].append(time.monotonic())
        body = await request.json()
        await asyncio.sleep(0.002)  # A hang-up sent before this request is seen before it counts.
        self.open[key].add(transport)
        log["most_open"] = max(log["most_open"], self.count(key))
        try:
            await asyncio.sleep(self.random.uniform(0.005, 0.05))
            return await self.answer(request, body, log["served"])
        finally:
            self.open[key].discard(transport)

    async def answer(self, request, body, served):
        right = sum(map(int, re.findall(r"\d+", body["messages"][0]["content"])))
        says = [
            scripted.Say(f"Adding them up, the answer is {right + self.slip()}.", logprob=-0.3)
            for _ in range(body.get("n", 1))
        ]
        raw = scripted.render(request.path, says, body)
        fault = self.random.choice(FAULTS) if self.random.random() < FAULT_RATE else None
        served[fault or "replies"] += 1
        if fault in ("429", "500"):
            raw = scripted.error(int(fault), headers={"retry-after-ms": "20"})
        elif fault == "reset":
            request.transport.abort()
        elif fault == "stall":
            await asyncio.sleep(3600)
        elif fault == "cut stream":
            raw.body = raw.content[: len(raw.content) // 2]
        elif fault == "garbage":
            raw.body = self.random.randbytes(200)
        else:
            served["input"] += scripted.PROMPT_TOKENS
            served["output"] += sum(say.tokens for say in says)
        return web.Response(status=raw.status, body=raw.content, headers=raw.headers)

    def slip(self):
        return self.random.randrange(1, 10**9) if self.random.random() < SLIP_RATE else 0


def handler(seed):
    return FaultyServer(seed).handle


def clients(url, phase, timeout, /, **options):
    kinds = {"openai": openai.AsyncOpenAI, "anthropic": anthropic.AsyncAnthropic}
    return [
        scwrap.wrap(kind(base_url=url, api_key=f"{phase}-{name}", timeout=timeout), **options)
        for name, kind in kinds.items()
    ]


async def ask(pair, number):
    gpt, claude = pair
    create = (gpt.chat.completions if number % 2 else claude.messages).create
    question = [{"role": "user", "content": f"What is {number} plus 7?"}]
    reply = await create(model="m", messages=question, max_tokens=50, stream=number % 4 < 2)
    if number % 4 < 2:
        [event async for event in reply]
    return scwrap.result_of(reply)


async def server_log(url, phase):
    async with httpx.AsyncClient() as http:
        logs = (await http.get(f"{url}/log")).json()
    return [log for key, log in logs.items() if key.startswith(phase)]


def busiest_minute(arrivals):
    return max(bisect_right(arrivals, start + 60) - i for i, start in enumerate(arrivals))


def footprint():
    gc.collect()
    return {"objects": len(gc.get_objects()), "MB": round(psutil.Process().memory_info().rss / 1e6)}


async def voting(url, votes, at_once, concurrency, rate_limit, timeout):
    limits = {"concurrency": concurrency, "rate_limit": rate_limit}
    # With no spare samples to cancel, the bill can be checked to the token.
    pair = clients(url, "voting", timeout, n=scwrap.Adaptive(hedge=False), **limits)
    totals = Counter()

    async def vote(number):
        result = await ask(pair, number)
        is_right, gave_up = result.answer == str(number + 7), result.stop_reason == "error"
        totals["right"] += is_right
        totals["gave up"] += gave_up
        totals["wrong, and did not give up"] += not (is_right or gave_up)
        totals["input"] += result.usage.input_tokens
        totals["output"] += result.usage.output_tokens
        totals["requests"] += result.usage.requests

    async with pair[0], pair[1]:
        await in_parallel(vote, range(votes // 5), at_once)
        early = footprint()
        await in_parallel(vote, range(votes // 5, votes), at_once)
        late = footprint()
    logs = await server_log(url, "voting")
    served = sum((Counter(log["served"]) for log in logs), Counter())
    return {
        **{name: totals.pop(name) for name in ("right", "gave up", "wrong, and did not give up")},
        "billed": dict(totals),
        "served": {
            "input": served.pop("input"),
            "output": served.pop("output"),
            "requests": sum(len(log["arrivals"]) for log in logs),
        },
        "outcomes": dict(served),
        "most open at once": max(log["most_open"] for log in logs),
        "busiest minute": max(busiest_minute(log["arrivals"]) for log in logs),
        "after a fifth": early,
        "at the end": late,
    }


async def cancelling(url, votes, at_once, concurrency, seed):
    pair, chance = clients(url, "cancelling", 3600, concurrency=concurrency), random.Random(seed)
    outcomes = Counter()

    async def vote(number):
        task = asyncio.create_task(ask(pair, number))
        await asyncio.wait([task], timeout=chance.uniform(0, 0.3))
        task.cancel()
        await asyncio.wait([task])
        outcomes["cancelled" if task.cancelled() else "ended"] += 1

    async with pair[0], pair[1]:
        await in_parallel(vote, range(votes), at_once)
        await asyncio.sleep(0.5)
        # Before the clients close, which would hide a request that was left running.
        left = sum(log["open"] for log in await server_log(url, "cancelling"))
    return {**outcomes, "requests still open": left}


async def throttled(url, seconds):
    """10,000 samples in 200 votes, behind a limit that admits 100 requests."""
    pair = clients(url, "throttled", 3600, n=50, rate_limit=THROTTLE, timeout=seconds)
    votes, lags, stage = [], defaultdict(float), "starting"

    async def watch():
        while True:
            start = time.perf_counter()
            await asyncio.sleep(0.001)
            lags[stage] = max(lags[stage], round(1000 * (time.perf_counter() - start), 1))

    async with pair[0], pair[1]:
        watcher = asyncio.create_task(watch())
        deadline = time.perf_counter() + seconds
        for number in range(200):
            votes.append(asyncio.create_task(ask(pair, 2 * number)))
            await asyncio.sleep(0.001)
        stage = "waiting"
        await asyncio.sleep(deadline - time.perf_counter())
        stage = "timing out"
        await asyncio.gather(*votes, return_exceptions=True)
        await asyncio.sleep(0.01)  # So that it records the last stretch too.
        watcher.cancel()
    [log] = await server_log(url, "throttled")
    return {"requests": len(log["arrivals"]), "worst lag, ms": lags}


def soak(votes=10_000, at_once=200, concurrency=100, rate_limit=9000, timeout=3, seed=0):
    async def phases(url):
        report = {
            "voting": await voting(url, votes, at_once, concurrency, rate_limit, timeout),
            "cancelling": await cancelling(url, votes // 5, at_once, concurrency, seed),
            "throttled": await throttled(url, timeout),
        }
        await asyncio.sleep(0.1)
        port = int(url.rpartition(":")[2])
        sockets = [
            c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == port
        ]
        return report | {"left": {"tasks": len(asyncio.all_tasks()) - 1, "sockets": len(sockets)}}

    threads = set(threading.enumerate())
    with server_process(handler, seed) as url:
        report = asyncio.run(phases(url))
    report["left"]["threads"] = len(set(threading.enumerate()) - threads)
    return report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag in ("--votes", "--at-once", "--concurrency", "--rate-limit", "--seed"):
        parser.add_argument(flag, type=int, default=argparse.SUPPRESS)
    print(json.dumps(soak(**vars(parser.parse_args())), indent=2))
