"""What a vote costs in money and time, as a multiple of one call, on a simulated provider.

    python benchmarks/bill.py [--calls 200]

tests/billing.py states the provider's rules. The clock is virtual and the replies are made up, so
this measures scheduling and billing, not accuracy. One call asks for the prompt cache itself where
that makes it cheaper, which is in a conversation. its_hub is left out if it is not installed.
"""

import argparse
import asyncio
import json
import random
from importlib.util import find_spec
from statistics import fmean

import anthropic
import openai
from loopback import scripted

import scwrap
from scwrap._evaluation.clock import VirtualTimeLoop

from billing import Billing  # isort: skip  # `loopback` puts it on the path.

WORDS = [
    "amber",
    "brisk",
    "clear",
    "dusty",
    "even",
    "fresh",
    "grey",
    "hollow",
    "idle",
    "lean",
    "mild",
    "neat",
    "pale",
    "rough",
]
THINGS = [
    "barn",
    "cellar",
    "dock",
    "ferry",
    "gate",
    "hedge",
    "inn",
    "kiln",
    "lane",
    "mill",
    "pier",
    "quay",
    "road",
    "shed",
]
TOOL = {"type": "object", "properties": {"amount": {"type": "number"}, "why": {"type": "string"}}}


def prose(chance, tokens):
    pairs = (
        f"A {chance.choice(WORDS)} {chance.choice(THINGS)} came into view." for _ in range(999)
    )
    return " ".join(next(pairs) for _ in range(tokens // 8))


def figure(chance):
    total = 42 if chance.random() < 0.8 else chance.choice([40, 41, 44])
    return scripted.Say(f"I add them up.\nFinal answer: {total}")


def action(chance):
    why = f"The {chance.choice(THINGS)} was {chance.choice(WORDS)}."
    arguments = {"amount": 30 if chance.random() < 0.95 else 35, "why": why}
    return scripted.Say(calls=[("refund", json.dumps(arguments))])


def letter(chance):
    return scripted.Say(f"Thank you for your letter. {prose(chance, 40)}")


def title(chance):
    return scripted.Say(" ".join(chance.sample(WORDS, 2) + chance.sample(THINGS, 2)).title())


# name: (the question, the context's tokens, a reply's mean tokens, turns, a reply)
WORK = {
    "short question": ("What is the total?", 100, 300, 1, figure),
    "long context": ("What is the total?", 7900, 200, 1, figure),
    "agent, 5 turns": ("Settle this complaint.", 4000, 80, 5, action),
    "chat, 5 turns": ("Write a friendly reply.", 4000, 150, 5, letter),
    "title": ("Give this chat a short title.", 1500, 8, 1, title),
}
ROUTES = ("messages", "responses", "chat")


async def call(client, route, turns, has_tools, **more):
    if route == "messages":
        more |= {"tools": [{"name": "refund", "input_schema": TOOL}]} if has_tools else {}
        return await client.messages.create(model="m", max_tokens=2000, messages=turns, **more)
    tool = {"name": "refund", "parameters": TOOL}
    if route == "responses":
        tools = {"tools": [{"type": "function", **tool}]} if has_tools else {}
        return await client.responses.create(model="m", input=turns, **tools)
    tools = {"tools": [{"type": "function", "function": tool}]} if has_tools else {}
    return await client.chat.completions.create(model="m", messages=turns, **tools)


def cached(client, route, turns, has_tools):
    return call(client, route, turns, has_tools, cache_control={"type": "ephemeral"})


def voted(client, *request):
    return call(scwrap.wrap(client), *request)


def gathered(*request):
    return asyncio.gather(*(call(*request) for _ in range(5)))


def its_hub(client, route, turns, has_tools):
    """Its own algorithm with a budget of five, over a model that calls the same client."""
    import its_hub

    class Model:
        async def agenerate_single(self, *_, **__):
            await call(client, route, turns, has_tools)
            return {"role": "assistant", "content": "42"}

    voter = its_hub.BetaSelfConsistency(orchestrator=its_hub.LMOrchestrator(-1))
    return voter.ainfer(Model(), "?", 5)


async def measure(way, route, work, calls):
    """The mean bill and seconds of a call."""
    question, context, length, turns, reply = WORK[work]
    chance, texts, clock = random.Random(0), random.Random(1), asyncio.get_running_loop().time

    def say():
        sample = reply(chance)
        sample.length = max(1, round(length * chance.lognormvariate(-0.045, 0.3)))
        return sample

    provider, seconds = Billing(say), []
    client = provider.client(
        anthropic.AsyncAnthropic if route == "messages" else openai.AsyncOpenAI
    )
    for _ in range(calls // turns):
        history = [{"role": "user", "content": f"{prose(texts, context)}\n\n{question}"}]
        for _ in range(turns):
            start = clock()
            await way(client, route, history, reply is action)
            seconds.append(clock() - start)
            history.append({"role": "assistant", "content": prose(texts, length)})
            history.append({"role": "user", "content": f"{prose(texts, 500)}\n\n{question}"})
    return provider.bill / len(seconds), fmean(seconds)


def main(calls):
    rivals = [gathered, *([its_hub] if find_spec("its_hub") else [])]
    names = "".join(f"{way.__name__:>10}" for way in rivals)
    print(f"{'Against one call':26}     plain    cached      time{names}")
    rows = []
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        for work in WORK:
            for route in ROUTES:
                once, best, ours, *others = (
                    runner.run(measure(way, route, work, calls))
                    for way in (call, cached, voted, *rivals)
                )
                least = min(once[0], best[0])
                row = [ours[0] / once[0], ours[0] / least, ours[1] / once[1]]
                rows.append(row + [bill / least for bill, _ in others])
                print(f"{work:16}{route:10}" + "".join(f"{x:10.2f}" for x in rows[-1]), flush=True)
    print(f"{'mean':26}" + "".join(f"{fmean(column):10.2f}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=200, help="for each row")
    main(parser.parse_args().calls)
