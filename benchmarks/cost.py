"""Tokens, latency and accuracy of scwrap's stopping rule beside the published ones.

    python benchmarks/cost.py POOLS [--plots docs/img]

Recorded samples go through `scwrap.poll` on a virtual clock. Also checks `confidence`.
"""

import argparse
import asyncio
import math
from pathlib import Path

import numpy as np
from pools import (
    ABSTAINED,
    RIGHT,
    Trials,
    by_family,
    load,
    shuffle,
    standings,
    votes,
)

import scwrap
from scwrap._answers.reader import Reader
from scwrap._evaluation.clock import VirtualTimeLoop
from scwrap._sampling.bill import Tokens
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import hold_vote
from scwrap._sampling.source import Source
from scwrap._voting.confidence import confidence

MOST, SHORT = 40, 10
NOT_REASONING = ("llama-3-8b-instruct", "qwen2.5-7b-instruct")
LABEL = 101  # Answers are replayed as plain numbers from here up, so that reading is not scored.
SECONDS = 10  # That a sample of average length takes.
CAUTIONS = (0.7, 0.85, 1.25, 1.5, 2)
THRESHOLDS = (0.8, 0.85, 0.87, 0.89, 0.9, 0.93, 0.95, 0.97, 0.99)
WINDOWS = (2, 3, 4, 5, 6, 8)


class Recording(Source):
    """One trial's samples. Each takes as long as its tokens, and a request as its longest."""

    def __init__(self, answers: list[int], tokens: list[float], unit: float) -> None:
        super().__init__()
        self.answers, self.tokens, self.unit = answers, tokens, unit
        self.asked, self.spent = 0, 0.0

    async def take(self, samples: int) -> list[scwrap.Sample]:
        wave = range(self.asked, self.asked + samples)
        self.asked += samples
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            await asyncio.sleep(SECONDS * max(self.tokens[i] for i in wave))
        finally:
            self.spent += sum(min(self.tokens[i], (clock() - start) / SECONDS) for i in wave)
        sizes = {i: round(self.unit * self.tokens[i]) for i in wave}
        return [
            scwrap.Sample("First we", tokens=sizes[i], truncated=True)
            if self.answers[i] == ABSTAINED
            else scwrap.Sample(f"Final answer: {LABEL + self.answers[i]}", tokens=sizes[i])
            for i in wave
        ]

    async def one(self) -> scwrap.Sample:
        return (await self.take(1))[0]

    def samples_per_request(self) -> int:
        return MOST

    async def draw(self, order):
        order.under_way()
        record = self.bill.begin(order.indices, None)
        try:
            samples = await self.take(len(order.indices))
            record.tokens = Tokens(output=sum(sample.tokens for sample in samples))
        finally:
            self.bill.end(record)
        return samples


def polled(trials: Trials, rule: scwrap.Adaptive, native: bool = False) -> np.ndarray:
    """Each trial's tokens, latency and accuracy, its confidence and whether that came true."""

    async def trial(answers, tokens, favourite, unit):
        recording, clock = Recording(answers, tokens, unit), asyncio.get_running_loop().time
        start = clock()
        if native:  # `poll` asks for one sample at a time, so this goes to the loop behind it.
            result = (await hold_vote(recording, Inbox(Reader(None), {"n": rule}))).result
        else:
            result = await scwrap.poll(recording.one, n=rule)
        top = [int(e.answer) - LABEL for e in result.tally if e.count == result.tally[0].count]
        accuracy = 100 * (RIGHT in top) / max(len(top), 1)
        kept = favourite[answers.index(top[0])] if top else 0
        return recording.spent, (clock() - start) / SECONDS, accuracy, result.confidence, kept

    async def every():
        units = np.take([pool.mean_tokens for pool in trials.pools], trials.pool)
        rows = zip(trials.answers, trials.tokens, trials.favourite, units, strict=True)
        return [await trial(*(part.tolist() for part in row)) for row in rows]

    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return np.transpose(runner.run(every()))


class Rivals:
    """The published rules. Each gives every trial's tokens, latency and accuracy."""

    def __init__(self, trials: Trials) -> None:
        self.trials, self.most = trials, trials.answers.shape[1]
        self.first, self.second, self.accuracy = standings(trials.answers)

    def fixed(self, n: int):
        return self._waves(n, np.ones((len(self.first), 1), bool))

    def asc(self, threshold: float):
        """Aggarwal et al. 2023: one sample at a time until the Beta posterior passes."""
        counts = range(self.most + 1)
        posterior = np.array([[_beta(a, b) for b in counts] for a in counts])
        return self._waves(1, (posterior >= threshold)[self.first[:, 1:], self.second[:, 1:]])

    def esc(self, window: int):
        """Li et al. 2024: concurrent windows until one is unanimous."""
        waves = (self.trials.answers[:, i : i + window] for i in range(0, self.most, window))
        stops = [(wave == wave[:, :1]).all(axis=1) & (wave[:, 0] != ABSTAINED) for wave in waves]
        return self._waves(window, np.transpose(stops))

    def _waves(self, size: int, stops: np.ndarray):
        waves = np.where(stops.any(axis=1), stops.argmax(axis=1) + 1, stops.shape[1])
        drawn = np.minimum(waves * size, self.most)
        tokens = self.trials.tokens * (np.arange(self.most) < drawn[:, None])
        latency = np.maximum.reduceat(tokens, range(0, self.most, size), axis=1).sum(axis=1)
        return tokens.sum(axis=1), latency, self.accuracy[np.arange(len(drawn)), drawn]


def _beta(first: int, second: int) -> float:
    total = first + second + 1
    return sum(math.comb(total, k) for k in range(first + 1)) / 2**total


def summary(rivals: Rivals, outcome, keep=lambda pool: True) -> np.ndarray:
    """Tokens, latency, accuracy, loss, its standard error, and the worst family's loss."""
    trials, (tokens, latency, accuracy, *_) = rivals.trials, outcome
    loss = rivals.accuracy[:, -1] - accuracy
    families = by_family(trials.pools, trials.by_pool(tokens, latency, accuracy, loss), keep)
    error = np.linalg.norm(trials.shares(keep) * loss)
    return np.array([*families.mean(axis=0), error, families[:, 3].max()])


def table(title: str, rivals: Rivals, outcomes: dict, keep=lambda pool: True) -> None:
    print(f"\n{title}\n\n| Rule | Tokens | Latency | Accuracy | Loss | Worst family |")
    print("|---" * 6 + "|")
    for name, outcome in outcomes.items():
        row = "| {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} ± {:.2f} | {:.2f} |"
        print(row.format(name, *summary(rivals, outcome, keep)), flush=True)


def compare(rivals: Rivals) -> dict:
    most, trials = rivals.most, rivals.trials
    return {
        "One call": rivals.fixed(1),
        f"Fixed {most}": rivals.fixed(most),
        "ESC, window 5": rivals.esc(5),
        "ASC 0.95, its default": rivals.asc(0.95),
        "ASC 0.90": rivals.asc(0.90),
        "ASC 0.87": rivals.asc(0.87),
        "scwrap": polled(trials, scwrap.Adaptive(most)),
    }


def stopping(folder: Path, per_family: int) -> dict[str, np.ndarray]:
    """Print the tables, and return each rule's curve as rows of `summary`."""
    rivals = Rivals(trials := shuffle(load(folder, MOST), MOST, per_family, seed=0))
    outcomes = compare(rivals) | {
        "scwrap, frugal": polled(trials, scwrap.Adaptive(hedge=False)),
        "scwrap, native n": polled(trials, scwrap.Adaptive(), native=True),
        "scwrap, eager": polled(trials, scwrap.Adaptive(eager=True)),
    }
    cautious = {c: polled(trials, scwrap.Adaptive(caution=c)) for c in CAUTIONS}
    table("Every pool", rivals, outcomes | {f"caution={c}": o for c, o in cautious.items()})
    if any(pool.model in NOT_REASONING for pool in trials.pools):
        table("Not reasoning models", rivals, outcomes, lambda pool: pool.model in NOT_REASONING)
    if pools := load(folder, SHORT, MOST - 1):
        short = Rivals(shuffle(pools, SHORT, per_family // 10, seed=0))
        table(f"Pools of {SHORT} samples", short, compare(short))
    cautious[1] = outcomes["scwrap"]
    curves = {
        "ESC, by window": map(rivals.esc, WINDOWS),
        "ASC, by threshold": map(rivals.asc, THRESHOLDS),
        "scwrap, by caution": map(cautious.get, sorted(cautious)),
        "scwrap's default": [outcomes["scwrap"]],
        "scwrap, frugal": [outcomes["scwrap, frugal"]],
        "scwrap, eager": [outcomes["scwrap, eager"]],
        f"Fixed {MOST}": [rivals.fixed(MOST)],
    }
    return {name: np.array([summary(rivals, o) for o in curve]) for name, curve in curves.items()}


def reliability(claimed, kept, weight) -> tuple[np.ndarray, np.ndarray, float]:
    """Mean confidence and how often it came true in ten bins, and the calibration error."""
    bins = np.minimum(np.multiply(claimed, 10).astype(int), 9)
    mass, said, true = (np.bincount(bins, weight * x) for x in (1, claimed, kept))
    shown = mass > 0.002 * mass.sum()
    return said[shown] / mass[shown], true[shown] / mass[shown], abs(said - true).sum() / mass.sum()


def calibration(folder: Path, per_family: int) -> dict[str, tuple]:
    """Print the calibration errors, and return some reliability curves."""
    print("\n| Samples drawn | Adaptive | Fixed n, mean | Fixed n, worst |\n" + "|---" * 4 + "|")
    pools = load(folder, MOST)
    plain = [pool for pool in pools if pool.model in NOT_REASONING]
    found = []
    for name, chosen, replace in (
        ("With replacement", pools, True),
        ("Without replacement", pools, False),
        ("With replacement, not reasoning models", plain, True),
    ):
        if not chosen:
            continue
        trials = shuffle(chosen, MOST, per_family, seed=0, replace=replace)
        weight, fixed = trials.shares(), {}
        for n in range(1, MOST + 1):
            counts, kept = zip(*(votes(trials, row, n) for row in range(len(weight))), strict=True)
            fixed[n] = reliability([confidence(c, n) for c in counts], kept, weight)
        adaptive = reliability(*polled(trials, scwrap.Adaptive())[3:], weight)
        errors = [curve[2] for curve in fixed.values()]
        worst = f"{max(errors):.3f} (n={np.argmax(errors) + 1})"
        print(f"| {name} | {adaptive[2]:.3f} | {np.mean(errors):.3f} | {worst} |", flush=True)
        found.append({"Adaptive()": adaptive} | {f"n={n}": fixed[n] for n in (3, 10, MOST)})
    return found[0]


def plot(folder: Path, costs: dict[str, np.ndarray], reliabilities: dict[str, tuple]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True)
    *curves, (full, [full_vote]) = costs.items()
    styles = ("C2s-", "C1^-", "C0o-", "k*", "C5P", "C4D")
    for column, (axis, label) in enumerate(zip(axes, ("Output tokens", "Latency"), strict=True)):
        axis.axhline(full_vote[2], color="grey", linestyle=":", label=full)
        for (name, rows), style in zip(curves, styles, strict=True):
            axis.plot(rows[:, column], rows[:, 2], style, label=name, ms=13 if "*" in style else 5)
        axis.set(xlabel=f"{label}, in units of one call", xlim=0)
        axis.grid(alpha=0.25)
    axes[0].set_ylabel("Accuracy (%)")
    axes[1].legend(loc="lower right")
    figure.savefig(folder / "cost.png", dpi=120)

    figure = Figure(figsize=(5, 4.8), layout="constrained")
    axis = figure.subplots()
    axis.plot([0, 1], [0, 1], ":", color="grey")
    for name, (said, true, _) in reliabilities.items():
        axis.plot(said, true, "o-", label=name, ms=4)
    axis.set(xlabel="confidence", ylabel="How often the larger vote agreed", aspect=1)
    axis.grid(alpha=0.25)
    axis.legend()
    figure.savefig(folder / "reliability.png", dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pools", type=Path, help="the folder of recorded samples")
    parser.add_argument("--trials", type=int, default=50_000, help="for each family of tasks")
    parser.add_argument("--plots", type=Path, help="a folder for cost.png and reliability.png")
    arguments = parser.parse_args()
    if not load(arguments.pools, MOST):
        parser.error(f"no DATASET__MODEL.jsonl.gz in {arguments.pools} has {MOST} samples")
    if arguments.plots:
        arguments.plots.mkdir(parents=True, exist_ok=True)
    costs = stopping(arguments.pools, arguments.trials)
    reliabilities = calibration(arguments.pools, arguments.trials // 5)
    if arguments.plots:
        plot(arguments.plots, costs, reliabilities)
