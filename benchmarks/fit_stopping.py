"""Fit the constants of the stopping rule and of `confidence` to recorded samples.

    python benchmarks/fit_stopping.py POOLS

The rule is replayed in numpy, a wave at a time, which draws the same samples as the real loop.
benchmarks/cost.py measures the result through `scwrap.poll`.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from pools import Trials, by_family, load, shuffle, standings, votes

from scwrap._options import FIRST_WAVE
from scwrap._voting.confidence import confidence
from scwrap._voting.stopping import FEW, needed_lead

MOST = 40
# What the default may spend, in units of one call. Latency is that of whole waves.
TOKENS, LATENCY = 7.39, 3.75
FLOORS, PRIORS = (0, 0.25, 0.5, 0.75, 1), (2, 3, 4, 6, 10)
SCALES = np.arange(2, 6, 0.01).round(2)


def wave_sizes(constants: tuple[float, float, float]) -> np.ndarray:
    """By samples drawn and the top two counts, how many to draw next; 0 stops the vote."""
    drawn, first, second = np.indices((MOST + 1,) * 3)
    sizes = MOST - drawn
    for more in reversed(range(MOST)):
        total, lead = np.minimum(drawn + more, MOST), first + more - second
        needed = needed_lead(first + more + second, total, MOST, *constants)
        sizes[((lead >= needed) | (lead > MOST - total)) & (more < sizes)] = more
    return np.where(first, sizes, np.minimum(sizes, np.maximum(FEW - drawn, 0)))


class Replay:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.first, self.second, self.accuracy = standings(trials.answers)

    def __call__(self, constants: tuple[float, float, float]) -> np.ndarray:
        """Tokens, latency and loss in each pool."""
        sizes = wave_sizes(constants)
        rows = live = np.arange(len(self.first))
        drawn, tokens, latency = np.zeros_like(rows), np.zeros(len(rows)), np.zeros(len(rows))
        while len(live):
            at = drawn[live]
            size = sizes[at, self.first[live, at], self.second[live, at]]
            live, at, size = live[size > 0], at[size > 0], size[size > 0]
            steps = np.arange(size.max(initial=1))[:, None]
            wave = self.trials.tokens[live, np.minimum(at + steps, MOST - 1)] * (steps < size)
            tokens[live] += wave.sum(axis=0)
            latency[live] += wave.max(axis=0)
            drawn[live] += size
        loss = self.accuracy[:, MOST] - self.accuracy[rows, drawn]
        return self.trials.by_pool(tokens, latency, loss)


def candidates(trials: Trials) -> dict[tuple[float, float, float], np.ndarray]:
    """For each shape of rule, the most cautious scale that keeps to the spending limits."""
    replay, found = Replay(trials), {}
    for floor, prior in product(FLOORS, PRIORS):
        # A first wave that agrees has to end the vote, however large `max` is. Two samples
        # must not, unless `max` is tiny.
        scales = [
            float(scale)
            for scale in SCALES
            if needed_lead(FIRST_WAVE, FIRST_WAVE, np.inf, floor, scale, prior) <= FIRST_WAVE
            and needed_lead(2, 2, FEW, floor, scale, prior) > 2
        ]
        best = None
        while scales:
            middle = len(scales) // 2
            constants = (floor, scales[middle], prior)
            table = replay(constants)
            tokens, latency, _ = by_family(trials.pools, table).mean(axis=0)
            if tokens <= TOKENS and latency <= LATENCY:
                best, scales = {constants: table}, scales[middle + 1 :]
            else:
                scales = scales[:middle]
        found |= best or {}
    return found


def fit_rule(trials: Trials) -> None:
    pools, found = trials.pools, candidates(trials)

    def choose(keep):
        def badness(constants):
            loss = by_family(pools, found[constants], keep)[:, 2]
            return loss.mean() + loss.max()

        return min(found, key=badness)

    def show(name, table):
        families = by_family(pools, table)
        tokens, latency, loss = families.mean(axis=0)
        worst = families[:, 2].max()
        print(
            f"{name:28} tokens {tokens:.2f}  latency {latency:.2f}  loss {loss:.3f} ({worst:.2f})"
        )

    best = choose(lambda pool: True)
    print("FLOOR = {}, SCALE = {}, PRIOR = {}".format(*best))
    show("fitted on every pool", found[best])
    # Spending needs no labels, so it is always measured on every pool.
    for unit in ("family", "model"):
        held = [getattr(pool, unit) for pool in pools]
        if len(set(held)) > 1:
            picks = [choose(lambda p, u=unit, out=out: getattr(p, u) != out) for out in held]
            show(f"each {unit} left out", [found[pick][i] for i, pick in enumerate(picks)])


def fit_confidence(trials: Trials) -> None:
    """Least log loss over votes of every size, weighted towards the small ones."""
    seen = defaultdict(lambda: np.zeros(2))
    for row, weight in enumerate(trials.shares()):
        for drawn in (1, 2, 3, 4, 6, 10, 20, MOST):
            counts, kept = votes(trials, row, drawn)
            if counts:
                seen[counts, drawn] += weight / drawn * np.array([kept, 1 - kept])
    kept, lost = np.transpose(list(seen.values()))

    def log_loss(constants):
        sharpness, unseen = constants
        chance = np.array([confidence(*vote, sharpness=sharpness, unseen=unseen) for vote in seen])
        return -kept @ np.log(chance) - lost @ np.log(np.maximum(1 - chance, 1e-9))

    best = min(product(np.arange(2.5, 4.1, 0.1), np.arange(2, 8.1, 0.5)), key=log_loss)
    print("SHARPNESS = {:.1f}, UNSEEN = {:.1f}".format(*best))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", type=Path, help="the folder of recorded samples")
    parser.add_argument("--trials", type=int, default=400_000, help="for each family of tasks")
    arguments = parser.parse_args()
    if not (recorded := load(arguments.pools, MOST)):
        parser.error(f"no DATASET__MODEL.jsonl.gz in {arguments.pools} has {MOST} samples")
    fit_rule(shuffle(recorded, MOST, arguments.trials, seed=1))
    fit_confidence(shuffle(recorded, MOST, arguments.trials // 20, seed=1, replace=True))
