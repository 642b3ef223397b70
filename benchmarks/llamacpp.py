"""A vote on a real llama-server, beside `asyncio.gather` over as many plain calls.

    python benchmarks/llamacpp.py [--model local:FILE_OR_HUB_ID] [--runs 5]

Also times how soon the slots are free once a vote is cancelled. Run nothing else meanwhile.
"""

import argparse
import asyncio
import random
import time
from statistics import median

import httpx
import openai

import scwrap

EXAMPLES = 8  # As in the paper.
MAX_TOKENS = 96
THINGS = ("pears", "stamps", "marbles", "books", "tulips", "buttons", "tickets", "shells")


def problem(chance):
    had, got, lost = (chance.randint(10, 40), chance.randint(10, 40), chance.randint(2, 9))
    thing = chance.choice(THINGS)
    question = (
        f"A shop has {had} {thing}. It buys {got} more and then sells {lost}. "
        f"How many {thing} does it have now?"
    )
    working = (
        f"It starts with {had}. After buying, it has {had} + {got} = {had + got}. After selling, "
        f"it has {had + got} - {lost} = {had + got - lost}. The answer is {had + got - lost}."
    )
    return [{"role": "user", "content": question}, {"role": "assistant", "content": working}]


def examples(chance):
    return [turn for _ in range(EXAMPLES) for turn in problem(chance)]


async def timed(work):
    start = time.perf_counter()
    value = await work
    return time.perf_counter() - start, value


async def race(backend, client, n, prompts):
    """Seconds for a vote, then for as many plain calls on another prompt of the same make."""
    ours, result = await timed(scwrap.complete(next(prompts), backend, n=n, max_tokens=MAX_TOKENS))
    plain = {"model": "m", "messages": next(prompts), "temperature": 0.7, "max_tokens": MAX_TOKENS}
    calls = (client.chat.completions.create(**plain) for _ in result.samples)
    theirs, replies = await timed(asyncio.gather(*calls))
    return len(result.samples), replies[0].usage.prompt_tokens, theirs, ours, theirs / ours


async def slots_freed(server, call):
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {server.api_key}"}) as http:

        async def until_busy(wanted):
            while True:
                slots = (await http.get(f"{server.url}/slots")).json()
                if sum(slot["is_processing"] for slot in slots) == wanted:
                    return
                await asyncio.sleep(0.01)

        vote = asyncio.create_task(call)
        await until_busy(4)
        await asyncio.sleep(1)
        vote.cancel()
        return (await timed(until_busy(0)))[0]


async def main(server, runs):
    chance = random.Random(0)
    backend = scwrap.LlamaCppBackend(server.url, api_key=server.api_key)
    async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key=server.api_key) as client:
        story = {"messages": [{"role": "user", "content": "Tell a story."}], "max_tokens": 3000}
        endless = {"extra_body": {"ignore_eos": True}}
        for name, call in {
            "backend": scwrap.complete(story["messages"], backend, n=4, **endless),
            "wrap": scwrap.wrap(client, n=4).chat.completions.create(model="m", **story, **endless),
        }.items():
            print(f"Slots free after cancelling, {name}: {await slots_freed(server, call):.2f} s")

        known = examples(chance)
        new = iter(lambda: examples(chance) + problem(chance)[:1], None)
        cached = iter(lambda: known + problem(chance)[:1], None)
        print(f"{'Medians':28}samples  prompt  gather    vote   ratio")
        for label, n, prompts in (
            ("new examples, n=4", 4, new),
            ("new examples, n=8", 8, new),
            ("new examples, default n", scwrap.Adaptive(), new),
            ("cached examples, n=4", 4, cached),
        ):
            if prompts is cached:
                await race(backend, client, n, prompts)
            rows = [await race(backend, client, n, prompts) for _ in range(runs)]
            print(
                f"{label:27}", *(f"{median(x):7.2f}" for x in zip(*rows, strict=True)), flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="local:HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    asyncio.run(main(scwrap.local_server(arguments.model), arguments.runs))
