"""Try other constants for the hedged rule, on recorded samples and against a quick minority.

    python benchmarks/fit_hedging.py POOLS [--trials 20000]

Each row changes one constant, and runs the real loop on a virtual clock. The last column is how
often a 45% minority that is 20 times quicker wins.
"""

import argparse
import asyncio
import random
from pathlib import Path
from unittest import mock

from cost import MOST, Rivals, polled, summary
from pools import load, shuffle

import scwrap
from scwrap._evaluation.clock import VirtualTimeLoop

TRIED = {
    "_sampling.collect.SPARE": (3, 7),
    "_voting.hedging.AGAINST": (0.1, 0.5),
    "_voting.hedging.SLOWER": (1.5, 1000),
    "_voting.hedging.STRAGGLER": (2, 1000),
    "_voting.stopping.HEDGED_DISCOUNT": (0.8, 1),
}


def minority_wins(rule, votes=4000, quicker=20, jitter=0.3):
    async def vote(seed):
        chance = random.Random(seed)

        async def draw():
            is_minority, noise = chance.random() < 0.45, chance.lognormvariate(0, jitter)
            await asyncio.sleep(noise * (20 / quicker if is_minority else 20))
            return "I can't help with that." if is_minority else "Final answer: 42"

        return (await scwrap.poll(draw, n=rule)).declined

    async def every():
        return sum([await vote(seed) for seed in range(votes)]) / votes

    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(every())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", type=Path, help="the folder of recorded samples")
    parser.add_argument("--trials", type=int, default=20_000, help="for each family of tasks")
    arguments = parser.parse_args()
    rivals = Rivals(trials := shuffle(load(arguments.pools, MOST), MOST, arguments.trials, seed=1))

    def show(name, rule):
        tokens, latency, _, loss, *_ = summary(rivals, polled(trials, rule))
        print(
            f"{name:28}{tokens:7.2f}{latency:8.2f}{loss:6.2f}{minority_wins(rule):9.1%}", flush=True
        )

    print(f"{'':28} tokens latency  loss minority")
    show("frugal", scwrap.Adaptive(hedge=False))
    show("hedged", scwrap.Adaptive())
    for name, values in TRIED.items():
        for value in values:
            with mock.patch(f"scwrap.{name}", value):
                show(f"{name.rpartition('.')[2]} = {value}", scwrap.Adaptive())
