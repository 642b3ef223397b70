"""A simulated provider that bills as the hosted ones say they do, and has a prompt cache.

The bill is in input tokens. Output costs 5 times as much, writing the cache 1.25 times and reading
it 0.1 times. Only prompts of 1,024 tokens or more are cached, and an entry can be read only once
the response that writes it has begun. OpenAI's formats cache every prefix unasked. Anthropic's
caches what ends at a `cache_control`. A cancelled stream pays for its prompt and for what it had
written, and any other cancelled request pays in full. A token is four characters.
"""

import asyncio
import json
from dataclasses import replace

import httpx2
from scripted import KEY, render

OUTPUT, WRITE, READ, CACHEABLE = 5, 1.25, 0.1, 1024
QUEUE, PER_INPUT, PER_OUTPUT = 0.3, 5e-5, 0.015  # Seconds.


def text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


class Billing:
    """`say()` gives each sample."""

    def __init__(self, say):
        self.say, self.bill, self.samples = say, 0.0, 0
        self.bodies, self.prompts, self.times = [], [], []
        self._readable_from = {}

    def client(self, kind):
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(self._handle))
        client = kind(api_key=KEY, base_url="https://127.0.0.1:9", http_client=http)
        client._platform = "Linux"  # Looking it up takes a thread, which a virtual clock lacks.
        return client

    def _read_prompt(self, body, *, is_automatic):
        """Its fresh, written and cached tokens, and the seconds until the response begins."""
        now, given = asyncio.get_running_loop().time(), body.get("messages") or body["input"]
        parts = [body["system"]] if "system" in body else []
        parts += [message["content"] for message in given]
        texts = list(map(text_of, parts))
        ends = [
            i + 1 for i, x in enumerate(parts) if is_automatic or "cache_control" in str(x)[-99:]
        ]
        ends += [len(parts)] * ("cache_control" in body)
        sizes = {end: len("".join(texts[:end])) // 4 for end in range(len(parts) + 1)}
        ends = [end for end in ends if sizes[end] >= CACHEABLE]
        last = max(ends, default=0)
        ready = [
            e for e in range(last + 1) if self._readable_from.get(tuple(texts[:e]), 1e99) <= now
        ]
        cached = sizes[max(ready, default=0)]
        fresh, written = sizes[len(parts)] - sizes[last], sizes[last] - cached
        wait = QUEUE + (fresh + written) * PER_INPUT
        for end in ends:
            self._readable_from.setdefault(tuple(texts[:end]), now + wait - 1e-6)
        self.bill += fresh + WRITE * written + READ * cached
        return (fresh, written, cached), wait

    async def _handle(self, request):
        body, path = json.loads(request.content), request.url.path
        clock = asyncio.get_running_loop().time
        prompt, wait = self._read_prompt(body, is_automatic=not path.endswith("/messages"))
        says = [replace(self.say(), prompt=prompt) for _ in range(body.get("n") or 1)]
        self.samples += len(says)
        self.bodies.append(body)
        self.prompts.append(prompt)
        self.times.append(clock())
        content, seconds = (
            render(path, says, body).content,
            PER_OUTPUT * max(s.tokens for s in says),
        )
        if not body.get("stream"):
            self.bill += OUTPUT * sum(say.tokens for say in says)
            await asyncio.sleep(wait + seconds)
            return httpx2.Response(200, json=json.loads(content))

        async def stream():
            yield b": keep-alive\n\n"
            await asyncio.sleep(wait)
            first, _, rest = content.partition(b"\n\n")
            yield first + b"\n\n"
            start = clock()
            try:
                await asyncio.sleep(seconds)
            finally:
                made = (clock() - start) / PER_OUTPUT
                self.bill += OUTPUT * sum(min(say.tokens, made) for say in says)
            yield rest

        return httpx2.Response(200, content=stream(), headers={"content-type": "text/event-stream"})
