"""The drop-in promise, over generated calls and servers.

Whenever the bare client returns a reply, the wrapped one returns one of the same shape, and with
n=1 an equal one.
"""

import json
import random

import pytest
from scripted import Provider, Raw, Say, error, render
from test_wrap import ROUTES, client_for, done
from test_wrap_streams import events_of

import scwrap

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

FORMATS = ["chat", "legacy", "responses", "messages"]
REPLIES = [
    Say("The answer is 42.", -0.2),
    Say("I don't know.", -0.4),
    Say("Dear Sam, " + "thank you for the lamp. " * 9, -1),
    Say('{"total": 42}', -0.1),
    Say("First we", -0.3, cut=True),
    Say(""),
    Say("Let me look.", -0.5, calls=[("f", '{"a": 1}'), ("f", '{"a": 2}')], thinking="Hm."),
    Say(calls=[("never_offered", "{}")]),
]
PARAMETERS = ["n", "logprobs", "include", "stream", "stream_options", "temperature"]
MESSAGES = ["Bad request.", "Unsupported: {name}", "Please include the ID.", "The stream broke."]


def a_call(rng, route):
    chat_like = route in ("chat", "legacy")
    extras = [{"stream": True}, {"extra_body": {"novel": 1}}]
    if route != "messages":
        extras += [{"temperature": rng.choice([0, 0.3])}]
    if chat_like:
        extras += [{"seed": 1}, {"logprobs": route == "chat" or 1}, {"n": 2}]
    call = dict(ROUTES[route][2])
    for extra in extras:
        call |= extra if rng.random() < 0.3 else {}
    if chat_like and call.get("stream") and rng.random() < 0.5:
        call["stream_options"] = {"include_usage": True}
    return call


def without(raw, unwanted):
    """A stream with some of its events left out."""
    events = [event for event in raw.content.split(b"\n\n") if not unwanted(event)]
    return Raw(200, b"\n\n".join(events), raw.headers | {"retry-after-ms": "0"})


def a_server(rng, route):
    """A function from a request to its response, which is the same for the same request."""
    say = rng.choice(REPLIES[:6] if route == "legacy" else REPLIES)
    path = {"chat": "/chat/completions", "legacy": "/completions"}.get(route, f"/{route}")
    refusals = {
        name: error(rng.choice([400, 403, 404, 422, 500]), rng.choice(MESSAGES).format(name=name))
        for name in rng.sample(PARAMETERS, rng.choice([0, 1, 1, 2, 3]))
    }
    stream_fault = rng.choice([None, None, "ignored", "garbage", "no end", "no usage", "no reason"])
    ignores_n = rng.random() < 0.3

    def rule(body):
        for name, refusal in refusals.items():
            if body.get(name):
                return refusal
        says = [say] * (1 if ignores_n else body.get("n") or 1)
        if not body.get("stream") or stream_fault is None:
            return render(path, says, body)
        raw = render(path, says, body)
        ends = (b'"finish_reason": "', b"[DONE]", b"message_delta", b"message_stop", b'"usage"')
        return {
            "ignored": render(path, says, body | {"stream": False}),
            "garbage": Raw(200, b"data: {{{\n\n", raw.headers | {"retry-after-ms": "0"}),
            "no end": without(raw, lambda event: any(end in event for end in ends[:4])),
            "no usage": without(raw, lambda event: b'"choices": []' in event),
            "no reason": without(raw, lambda event: ends[0] in event),
        }[stream_fault]

    return rule


async def reply_of(client, route, call):
    reply = await done(ROUTES[route][1](client).create(**call))
    parts = await events_of(reply) if call.get("stream") else [reply]
    return [
        (type(part).__name__, json.loads(part.model_dump_json(warnings=False))) for part in parts
    ]


def shape(value):
    """It with the counts of tokens, which are the vote's whole bill, left out."""
    if isinstance(value, dict):
        return {k: bool(v) if k == "usage" else shape(v) for k, v in value.items()}
    return [shape(item) for item in value] if isinstance(value, list | tuple) else value


@pytest.mark.parametrize("route", FORMATS)
async def test_a_wrapped_call_is_never_worse_than_a_bare_one(route, no_waits, seeds=range(120)):
    compared = 0
    for seed in seeds:
        rng = random.Random(f"{route} {seed}")
        call, provider = a_call(rng, route), Provider(rule=a_server(rng, route))
        bare = client_for(provider, ROUTES[route][0], rng.choice(["Async", "Async", ""]))
        url = rng.choice(["http://127.0.0.1:9", "https://127.0.0.1:9"])
        bare = bare.with_options(base_url=url, max_retries=rng.choice([0, 2]))
        try:
            expected = await reply_of(bare, route, call)
        except Exception:
            continue
        if not expected:
            continue
        n = rng.choice([1, 1, 4, scwrap.Adaptive(), scwrap.Adaptive(eager=True)])
        client = scwrap.wrap(bare, n=n, timeout=rng.choice([None, 600]))
        for _ in range(2):  # The second has what the first taught.
            got = await reply_of(client, route, call)
            if "n" in call:  # It gets all its choices, in any order of chunks, or as many as come.
                assert len(json.dumps(got)) >= 0.8 * len(json.dumps(expected)), seed
            else:
                assert (got == expected) if n == 1 else (shape(got) == shape(expected)), seed
        compared += 1
    assert compared > len(seeds) / 2
