"""Peak memory and CPU time of a batch, beside `asyncio.gather` over `scwrap.complete`.

    python benchmarks/batches.py [--sizes 10000 100000]

The model is a function that answers at once, so what is measured is scwrap's own work. Every
vote settles at three samples. Each figure comes from a process of its own. Linux and macOS only.
"""

import argparse
import asyncio
import contextlib
import io
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import scwrap
from scwrap._cli import batch

WORKING = "Each box holds 14 pens, so we add 14 to the running total once more. " * 5


class Instant:
    calls = 0

    async def sample(self, messages, **params):
        self.calls += 1
        await asyncio.sleep(0)
        return f"{WORKING}Call {self.calls}.\nFinal answer: 84"


def prompts(size):
    return (f"Shop {i} has 6 boxes of 14 pens. How many pens is that?" for i in range(size))


async def gathered(model, size, folder):
    """The baseline: the loop that one would write by hand, under the same limits."""
    room = asyncio.Semaphore(64)

    async def one(prompt):
        async with room:
            return (await scwrap.complete(prompt, model, concurrency=64)).answer

    assert set(await asyncio.gather(*map(one, prompts(size)))) == {"84"}


async def many(model, size, folder):
    async for _, result in scwrap.complete_many(prompts(size), model):
        assert result.answer == "84"


async def command(model, size, folder):
    parser = argparse.ArgumentParser()
    batch.register(parser.add_subparsers())
    arguments = parser.parse_args(
        ["batch", f"{folder}/in.csv", "--model", "", "--out", f"{folder}/out.csv"]
    )
    arguments.model = model
    with contextlib.redirect_stderr(io.StringIO()):
        assert await batch.run(arguments) == 0


WAYS = {
    "gather over complete": gathered,
    "complete_many": many,
    "scwrap batch": command,
    "scwrap batch, resumed": command,
}


def measure(name, size, folder):
    model, start = Instant(), time.process_time()
    asyncio.run(WAYS[name](model, size, folder))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        time.process_time() - start,
        peak / (1e6 if sys.platform == "darwin" else 1e3),
        model.calls,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    print("| Prompts | Way | Samples drawn | Peak MB | CPU s | CPU against gather |")
    print("|--:|---|--:|--:|--:|--:|")
    spawn = multiprocessing.get_context("spawn")
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "in.csv").open("w") as file:
                file.write("question\n")
                file.writelines(f"{prompt}\n" for prompt in prompts(size))
            baseline = None
            for name in WAYS:
                with ProcessPoolExecutor(1, spawn) as process:
                    seconds, peak, calls = process.submit(measure, name, size, folder).result()
                baseline = baseline or seconds
                figures = f"{calls:,} | {peak:.0f} | {seconds:.1f} | {seconds / baseline:.2f}"
                print(f"| {size:,} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
