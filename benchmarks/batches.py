"""Rows a second and peak memory for each way of answering a table.

    python benchmarks/batches.py [--sizes 10000 100000] [--ways ...] [--baseline CHECKOUT]

The model is a function that answers at once, so what is measured is scwrap's own work. The ways
over HTTP, and provider batches, use OpenAI's SDK and a scripted service on loopback. Every vote
settles at three samples. Each figure comes from a process of its own, with its start-up. For Ray,
memory and CPU are those of the whole cluster. With --baseline, another checkout of scwrap answers
the CSV file too. Linux only.
"""

import argparse
import asyncio
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import psutil

import scwrap
from scwrap._cli import batch

sys.path.append(str(Path(__file__).parents[1] / "tests"))

WORKING = "Each box holds 14 pens, so we add 14 to the running total once more. " * 5


def reply(number):
    return f"{WORKING}Call {number}.\nFinal answer: 84"


class Instant:
    calls = 0

    async def sample(self, messages, **params):
        self.calls += 1
        number = self.calls
        await asyncio.sleep(0)
        return reply(number)


def prompts(size):
    return (f"Shop {i} has 6 boxes of 14 pens. How many pens is that?" for i in range(size))


def command(source, out, model, *flags):
    parser = argparse.ArgumentParser()
    batch.register(parser.add_subparsers())
    arguments = parser.parse_args(["batch", source, "--model", "", "--out", out, *flags])
    arguments.model = model
    with contextlib.redirect_stderr(io.StringIO()):
        assert asyncio.run(batch.run(arguments)) == 0


def many(size):
    async def run():
        async for _, result in scwrap.complete_many(prompts(size), Instant()):
            assert result.answer == "84"

    asyncio.run(run())


def frame(size):
    import pandas

    table = pandas.DataFrame({"question": prompts(size)})
    assert set(scwrap.complete_table(table, Instant(), progress=False)["answer"]) == {"84"}


def over_http(out, *flags):
    url = f"{os.environ['SERVICE']}/v1"
    command("in.csv", out, scwrap.OpenAIBackend("gpt-4o-mini", base_url=url, api_key="x"), *flags)


def on_ray(size, workers):
    from local_ray import local_ray

    with local_ray() as ray:
        rows = ray.data.read_parquet("in.parquet")
        assert scwrap.complete_table(rows, Instant(), workers=workers).materialize().count() == size


WAYS = {
    "baseline": lambda size: command("in.csv", "baseline.csv", Instant()),
    "CSV": lambda size: command("in.csv", "out.csv", Instant()),
    "CSV, resumed": lambda size: command("in.csv", "out.csv", Instant()),
    "Parquet": lambda size: command("in.parquet", "out.parquet", Instant()),
    "complete_many": many,
    "data frame": frame,
    "baseline, over HTTP": lambda size: over_http("baseline-http.csv"),
    "CSV, over HTTP": lambda size: over_http("http.csv"),
    "provider batches": lambda size: over_http("batches.csv", "--provider-batch"),
    "Ray, 1 worker": lambda size: on_ray(size, 1),
    "Ray, 2 workers": lambda size: on_ray(size, 2),
}


def service():
    from scripted import Say
    from scripted_batches import BatchProvider

    provider = BatchProvider(looks=0)
    provider.script = (Say(reply(number)) for number in count())
    return provider.handle


def measure(way, size, folder, environment):
    """Seconds, seconds of CPU and peak megabytes, over a process and all that it starts."""
    start, cpu, peak = time.perf_counter(), {}, 0
    arguments = [sys.executable, Path(__file__).resolve(), "--one", way, "--sizes", str(size)]
    process = psutil.Popen(arguments, cwd=folder, env=os.environ | environment)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(psutil.Error):
            if children := process.children(recursive=True):
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in (process, *children)}
                peak = max(peak, sum(x.memory_full_info().pss for x in (process, *children)) / 1e6)
                time.sleep(1)
            peak = max(peak, process.memory_info().rss / 1e6)
        time.sleep(0.05)
    if ended[1]:
        raise subprocess.CalledProcessError(ended[1], way)
    own = ended[2].ru_utime + ended[2].ru_stime
    return time.perf_counter() - start, max(own, sum(cpu.values())), peak


def compare(sizes, ways, baseline):
    import pandas
    from loopback import server_process

    print("| Rows | Way | Rows a second | Rows a second of CPU | Against the first | Peak MB |")
    print("|--:|---|--:|--:|--:|--:|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder, server_process(service) as url:
            table = pandas.DataFrame({"question": prompts(size)})
            table.to_csv(f"{folder}/in.csv", index=False)
            table.to_parquet(f"{folder}/in.parquet")
            first = None
            for way in ways:
                environment = {"SERVICE": url}
                if way.startswith("baseline"):
                    if baseline is None:
                        continue
                    environment["PYTHONPATH"] = baseline
                seconds, cpu, peak = measure(way, size, folder, environment)
                first = first or cpu
                rates = f"{size / seconds:,.0f} | {size / cpu:,.0f} | {first / cpu:.2f}"
                print(f"| {size:,} | {way} | {rates} | {peak:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--baseline", type=os.path.abspath)
    parser.add_argument("--one", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        WAYS[given.one](given.sizes[0])
    else:
        compare(given.sizes, given.ways, given.baseline)


if __name__ == "__main__":
    main()
