"""What the proxy adds to a request, beside a rival proxy, at 1, 64 and 512 callers.

    python benchmarks/proxy.py [--optillm PATH_TO_ITS_COMMAND] [--litellm PATH_TO_ITS_COMMAND]

The upstream answers in 20 ms with 300 tokens, and honours `n`. Each proxy is timed passing a call
through, and where it can, taking a majority of three. Every request has a key of its own.
"""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from statistics import median

import aiohttp
import psutil
from aiohttp import web
from loopback import in_parallel, scripted, server_process
from overhead import CHAT, LATENCY, REPLY

OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}


def handler():
    @cache
    def reply(n, stream):
        says = [scripted.Say(f"Path {i}. {REPLY}") for i in range(n)]
        return scripted.chat(says, {"stream": stream, "stream_options": {"include_usage": True}})

    async def handle(request):
        body = await request.json()
        await asyncio.sleep(LATENCY)
        raw = reply(body.get("n") or 1, body.get("stream"))
        return web.Response(
            body=raw.content, headers={"content-type": "application/json"} | raw.headers
        )

    return handle


@contextmanager
def started(command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | OFFLINE | {"OPENAI_API_KEY": scripted.KEY}
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield psutil.Process(process.pid), f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


async def load(url, body, headers, requests, callers):
    """The median seconds of a request, and the number that failed."""
    seconds, failed = [], 0
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:

        async def call(_):
            nonlocal failed
            own = headers | {"authorization": f"Bearer sk-{os.urandom(8).hex()}"}
            start = time.perf_counter()
            try:
                async with http.post(f"{url}/v1/chat/completions", json=body, headers=own) as reply:
                    is_right = reply.status == 200 and b"84" in await reply.read()
            except aiohttp.ClientError:
                is_right = False
            failed += not is_right
            seconds.append(time.perf_counter() - start)

        await in_parallel(call, range(requests), callers)
    return median(seconds), failed


def main(upstream, arguments):
    ours = [sys.executable, "-m", "scwrap", "serve", "--upstream", f"{upstream}/v1", "-n", "3"]
    rows = {
        "scwrap, passing": (ours, CHAT, {"x-scwrap-n": "off"}),
        "scwrap, voting": (ours, CHAT, {}),
    }
    if arguments.optillm:
        theirs = [arguments.optillm, "--base-url", f"{upstream}/v1", "--log", "error"]
        rows["optillm, passing"] = theirs, CHAT | {"model": "none-m"}, {}
        rows["optillm, voting"] = theirs, CHAT | {"model": "majority_voting-m", "k": 3}, {}
    if arguments.litellm:
        theirs = [arguments.litellm, "--model", "openai/m", "--api_base", f"{upstream}/v1"]
        rows["LiteLLM, passing"] = [*theirs, "--telemetry", "False"], CHAT, {}
    print(f"{'':20} callers  CPU, ms  added, ms  MB  failed")
    for name, (command, body, headers) in rows.items():
        with started(command) as (process, url):
            asyncio.run(load(url, body, headers, 20, 1))
            for callers, requests in ((1, 150), (64, 640), (512, 1536)):
                direct, _ = asyncio.run(load(upstream, CHAT, {}, requests, callers))
                before = sum(process.cpu_times()[:2])
                seconds, failed = asyncio.run(load(url, body, headers, requests, callers))
                cpu = 1000 * (sum(process.cpu_times()[:2]) - before) / requests
                memory = process.memory_info().rss / 1e6
                added = 1000 * (seconds - direct)
                print(
                    f"{name:20}{callers:8}{cpu:9.2f}{added:11.1f}{memory:5.0f}{failed:7}",
                    flush=True,
                )
    with started(ours) as (process, url):
        for done in range(2_500, 12_500, 2_500):
            asyncio.run(load(url, CHAT, {}, 2_500, 64))
            print(
                f"scwrap after {done:,} keys: {process.memory_info().rss / 1e6:.0f} MB", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--optillm", help="its command, in an environment of its own")
    parser.add_argument("--litellm", help="its command, in an environment of its own")
    with server_process(handler) as address:
        main(address, parser.parse_args())
