"""Whether the side that most samples take wins, under default settings.

    python benchmarks/votes.py tests/data/sides.jsonl tests/data/groups.jsonl [TRAFFIC_FOLDER]

A `sides` row has six replies that mean one thing and three that mean another. It holds if the six
win in each of several orders, and `agreement` shows the dissent. "Returned" is how often an
adaptive vote returns the minority when a quarter of its samples are of it.

A `groups` row says which replies must vote together, apart or not at all.

Traffic is recorded replies that each have a verdict. "Once" is a random reply's score, "voted" is
the winner's, and AUROC is how well `agreement` tells the better winners from the worse.
"""

import asyncio
import random
import sys
from itertools import combinations
from pathlib import Path
from statistics import fmean, median

from answers import rows

import scwrap

MINORITY_SHARE = 0.25
TRIALS = 200


def as_sample(reply):
    if isinstance(reply, str):
        return scwrap.Sample(reply)
    calls = [(call["name"], call["arguments"]) for call in reply.get("tool_calls", ())]
    return scwrap.Sample(reply.get("text", ""), tool_calls=calls)


def majority_wins(row, orders=6):
    rng = random.Random(row["id"])
    majorities = [row["majority"]] * orders + [[rng.choice(row["majority"])] * 6]
    for majority in majorities:
        replies = rng.sample(majority + row["minority"], 9)
        result = scwrap.vote(map(as_sample, replies), prompt=row["prompt"])
        if replies[result.winner] in row["minority"] or result.agreement > 0.9:
            return False
    return True


async def adaptive_votes(row, trials=TRIALS):
    """How often the minority is returned, and the mean number of samples."""
    rng, outcomes = random.Random(row["id"]), []
    for _ in range(trials):
        drawn = []

        async def draw(drawn=drawn):
            drawn.append("minority" if rng.random() < MINORITY_SHARE else "majority")
            return as_sample(rng.choice(row[drawn[-1]]))

        result = await scwrap.poll(draw, prompt=row["prompt"])
        outcomes.append((drawn[result.winner] == "minority", len(drawn)))
    return tuple(map(fmean, zip(*outcomes, strict=True)))


def groups_hold(row):
    samples, prompt = row["samples"], row["prompt"]
    group_of = {place: number for number, group in enumerate(row["groups"]) for place in group}
    for pair in combinations(group_of, 2):
        tally = scwrap.vote([samples[place] for place in pair], prompt=prompt).tally
        if any(entry.count == 2 for entry in tally) != (group_of[pair[0]] == group_of[pair[1]]):
            return False
    result = scwrap.vote(samples, prompt=prompt)
    wins = row["winner"] is None or group_of.get(result.winner) == group_of[row["winner"]]
    return wins and all(result.samples[place].reason for place in row["abstain"])


def report_scenarios(path):
    scenarios = rows(path)
    if "groups" in scenarios[0]:
        print(f"{path.name}: {fmean(map(groups_hold, scenarios)):.0%} of {len(scenarios)} hold")
        return
    returned, drawn = zip(*(asyncio.run(adaptive_votes(row)) for row in scenarios), strict=True)
    print(
        f"{path.name}: {fmean(map(majority_wins, scenarios)):.0%} of {len(scenarios)} hold; the "
        f"minority is returned {fmean(returned):.0%} of the time (at worst {max(returned):.0%}), "
        f"after {fmean(drawn):.1f} samples"
    )


def report_traffic(path):
    rng, questions = random.Random(0), rows(path)
    once, outcomes = [], []
    for question in questions * max(1, 1000 // len(questions)):
        replies = rng.sample(question["samples"], len(question["samples"]))
        scores = [float(reply.get("correct", reply.get("score"))) for reply in replies]
        result = scwrap.vote(map(as_sample, replies), prompt=question["question"])
        once.append(fmean(scores))
        outcomes.append((scores[result.winner], result.agreement))
    voted = [score for score, _ in outcomes]
    cut = 1 if set(voted) <= {0, 1} else median(voted)
    better = [agreement for score, agreement in outcomes if score >= cut]
    worse = [agreement for score, agreement in outcomes if score < cut]
    auroc = fmean((a > b) + (a == b) / 2 for a in better for b in worse)
    print(f"{path.name}: once {fmean(once):.1%}, voted {fmean(voted):.1%}, AUROC {auroc:.2f}")


if __name__ == "__main__":
    for given in map(Path, sys.argv[1:]):
        for each in sorted(given.glob("*.jsonl.gz")) if given.is_dir() else [given]:
            (report_traffic if given.is_dir() else report_scenarios)(each)
