"""Whether thresholds, a second model and weights by length do what `eval` says of them.

    python benchmarks/trust.py POOLS {thresholds,pairs,lengths}

Votes are held by `scwrap.complete` on recorded samples, each of which takes a time that goes with
its length.
"""

import argparse
import asyncio
import random
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from pools import ABSTAINED, RIGHT, load

import scwrap
from scwrap._evaluation.clock import VirtualTimeLoop

WAITING, BATCH = scwrap.Adaptive(), scwrap.Adaptive(hedge=False)
LABELS, SPLITS = 200, 200
LIKE = 0.05  # Two models are alike if one sample of each is right this nearly as often.


def samples_of(question):
    return [
        scwrap.Sample("", tokens=int(tokens), error="no answer")
        if answer == ABSTAINED
        else scwrap.Sample(f"Final answer: {answer}", tokens=int(tokens))
        for answer, tokens in zip(*question, strict=True)
    ]


class Recorded:
    def __init__(self, question, chance):
        self.samples = samples_of(question)
        chance.shuffle(self.samples)

    async def sample(self, messages, **params):
        sample = self.samples.pop()
        await asyncio.sleep(sample.tokens / 50)
        return sample


async def votes(pools, runs, **options):
    """By question and run: whether the vote is right, its confidence, its samples, its tokens."""
    chance, found = random.Random(0), []
    for questions in zip(*(pool.questions for pool in pools), strict=True):
        for _ in range(runs):
            models = [Recorded(question, chance) for question in questions]
            result = await scwrap.complete("?", models, **options)
            spent = len(result.samples), result.usage.output_tokens
            found.append((result.answer == str(RIGHT), result.confidence, *spent))
    return np.array(found, float).reshape(-1, runs, 4)


async def evaluate(pool, **options):
    rows = [
        {"question": f"Question {place}?", "gold": RIGHT, "samples": samples_of(question)}
        for place, question in enumerate(pool.questions)
    ]
    return await scwrap.evaluate(rows, **options)


async def thresholds(pools):
    """Label up to half of a pool, and check the threshold on new votes on the other half."""
    totals, chance = defaultdict(list), np.random.default_rng(0)
    for pool in (pool for pool in pools if len(pool.questions) >= 100):
        report, size = await evaluate(pool, runs=1), len(pool.questions)
        rules = [await votes([pool], 10, n=rule) for rule in (WAITING, BATCH)]
        for _ in range(SPLITS):
            labelled, rest = np.split(chance.permutation(size), [min(LABELS, size // 2)])
            own = {rule: [each[i] for i in labelled] for rule, each in report.verdicts.items()}
            for precision in (0.8, 0.9, 0.95):
                threshold = replace(report, verdicts=own).threshold(precision)
                kept = [x[rest][x[rest, :, 1] >= (threshold or 2)] for x in rules]
                broken = [len(x) > 0 and x[:, 0].mean() < precision for x in kept]
                share = len(kept[1]) / rules[1][rest, :, 0].size
                totals[precision].append((threshold is not None, share, *broken, any(broken)))
    print(
        "| Precision | Certified | Accepted, if so | Broken, waiting | Broken, batch | Worst pool |"
    )
    for precision, rows in totals.items():
        certified, share, waiting, batch, _ = np.mean(rows, axis=0)
        worst = np.reshape(rows, (-1, SPLITS, 5))[:, :, 4].mean(axis=1).max()
        figures = certified, share / certified, waiting, batch, worst
        print(f"| {precision} |", " | ".join(f"{x:.1%}" for x in figures), "|")


def auroc(right, confidence):
    good, bad = confidence[right > 0], np.sort(confidence[right == 0])
    below = np.searchsorted(bad, good, "left") + np.searchsorted(bad, good, "right")
    return below.mean() / 2 / len(bad)


async def pairs(pools):
    async def figures(*own):
        runs = max(4, 1200 // len(own[0].questions))
        right, confidence, samples, _ = (await votes(own, runs)).reshape(-1, 4).T
        return np.array([100 * right.mean(), auroc(right, confidence), samples.mean()])

    def one_sample(pool):
        return np.mean([np.mean(answers == RIGHT) for answers, _ in pool.questions])

    pools = [pool for pool in pools if pool.dataset.startswith(("aime", "gpqa", "math500"))]
    alone, gains = {id(pool): await figures(pool) for pool in pools}, defaultdict(list)
    for a, b in combinations(pools, 2):
        is_same_set = (a.dataset, len(a.questions)) == (b.dataset, len(b.questions))
        if is_same_set and abs(one_sample(a) - one_sample(b)) <= LIKE:
            gains[a.family].append(await figures(a, b) - (alone[id(a)] + alone[id(b)]) / 2)
    rows = {f"{name}, {len(each)} pairs": np.mean(each, axis=0) for name, each in gains.items()}
    print("| Pools | Accuracy | AUROC | Samples |")
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print(f"| {name} | {row[0]:+.1f} | {row[1]:+.3f} | {row[2]:+.2f} |")


async def lengths(pools):
    """Take `eval`'s advice from half of a pool, and follow it on the other half."""
    gains, tried, joined = [], 0, {}
    for pool in pools:  # One year of a contest is too small to halve.
        joined.setdefault((pool.family, pool.model), replace(pool, questions=[])).questions.extend(
            pool.questions
        )
    for pool in joined.values():
        halves = [replace(pool, questions=pool.questions[start::2]) for start in (0, 1)]
        for labelled, rest in (halves, halves[::-1]):
            trial = (await evaluate(labelled)).lengths
            tried += trial is not None
            if trial and trial.is_recommended:
                usual = await votes([rest], 20, n=BATCH)
                weighted = await votes([rest], 20, n=BATCH, weighting=trial.weighting)
                before, after = usual.mean(axis=(0, 1)), weighted.mean(axis=(0, 1))
                gains.append((100 * (after[0] - before[0]), after[3] / before[3]))
                print(pool.family, pool.model, trial.weighting, np.round(gains[-1], 2))
    points, tokens = np.mean(gains, axis=0) if gains else (0, 1)
    print(
        f"Recommended {len(gains)} of {tried} times: {points:+.1f} points, {tokens:.2f} of tokens"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    checks = {check.__name__: check for check in (thresholds, pairs, lengths)}
    parser.add_argument("check", choices=checks)
    given = parser.parse_args()
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        runner.run(checks[given.check](load(given.pools, at_least=40)))


if __name__ == "__main__":
    main()
