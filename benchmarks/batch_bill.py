"""The bill and the accuracy of `provider_batch`, beside a live run on the same recorded samples.

    python benchmarks/batch_bill.py POOLS [--trials 5000]

Both runs go through OpenAI's SDK to a scripted service on loopback, and are priced as gpt-4o-mini.
A prompt has 200 tokens. Each family of tasks counts equally, and has about so many trials.
"""

import argparse
import asyncio
import json
import re
from pathlib import Path

import numpy as np
from loopback import scripted
from pools import ABSTAINED, RIGHT, load, shuffle
from scripted_batches import BatchProvider

import scwrap


class Replaying(BatchProvider):
    def __init__(self, trials):
        super().__init__(looks=0)
        self.trials, self.drawn = trials, np.zeros(len(trials.answers), int)

    def answer(self, path, content):
        body, trials = json.loads(content), self.trials
        row = int(re.match(r"Trial (\d+)", body["messages"][-1]["content"])[1])
        places = range(self.drawn[row], self.drawn[row] + body.get("n", 1))
        self.drawn[row] = places.stop
        says = [
            scripted.Say(
                f"Path {place}. Final answer: {trials.answers[row, place]}",
                cut=trials.answers[row, place] == ABSTAINED,
                length=round(1000 * trials.tokens[row, place]) + 1,
                prompt=(200, 0, 0),
            )
            for place in places
        ]
        return scripted.render(path, says, body)


async def run(trials, *, provider_batch):
    """The mean cost, accuracy and samples."""
    found = np.zeros((len(trials.answers), 3))
    with Replaying(trials).listening() as url:
        model = scwrap.OpenAIBackend("gpt-4o-mini", base_url=f"{url}/v1", api_key=scripted.KEY)
        prompts = [f"Trial {row}: how many?" for row in range(len(found))]
        async for row, x in scwrap.complete_many(prompts, model, provider_batch=provider_batch):
            found[row] = x.usage.cost, 100 * (x.answer == str(RIGHT)), len(x.samples)
    return trials.shares() @ found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=Path)
    parser.add_argument("--trials", type=int, default=5000)
    given = parser.parse_args()
    trials = shuffle(load(given.pools, at_least=40), 40, given.trials, seed=0)
    live, batch = (asyncio.run(run(trials, provider_batch=x)) for x in (False, True))
    print("| Run | Bill | Accuracy | Samples |")
    for name, (cost, accuracy, samples) in (("Live", live), ("Provider batches", batch)):
        print(f"| {name} | {cost / live[0]:.3f} | {accuracy:.2f} | {samples:.2f} |")


if __name__ == "__main__":
    main()
