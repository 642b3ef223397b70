"""A scripted provider that speaks every wire format, in memory or on a loopback port."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle

import anthropic
import httpx2
import openai
from aiohttp import web

KEY = "dummy-key-0123456789"
PROMPT_TOKENS = 10
QUESTION = [{"role": "user", "content": "What is 6 times 7?"}]


@dataclass
class Say:
    """One sample. Each word is a token."""

    text: str | None = None
    logprob: float | None = None
    cut: bool = False
    calls: tuple = ()  # (name, arguments as JSON text)
    thinking: str | None = None
    delay: float = 0
    prompt: tuple | None = None  # Its tokens: fresh, written to the cache and read from it.
    length: int | None = None  # Its own tokens, if not its words.

    @property
    def read(self):
        return self.prompt or (PROMPT_TOKENS - 2, 0, 2)

    @property
    def words(self):
        words = (self.text or "").split(" ")
        return [word if i == 0 else f" {word}" for i, word in enumerate(words) if self.text]

    @property
    def tokens(self):
        return self.length or len(self.words) + len(self.calls)

    def scores(self, words):
        return [
            {"token": w, "logprob": self.logprob, "bytes": [], "top_logprobs": []} for w in words
        ]


@dataclass
class Raw:
    """A whole HTTP response, as it is."""

    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    delay: float = 0

    @property
    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


def error(status, message="It went wrong.", headers=None, **detail):
    """An error that asks for no wait, so that retries cost a test no time."""
    body = {"error": {"message": message, **detail}}
    return Raw(status, body, {"retry-after-ms": "1"} if headers is None else headers)


def answers(*values):
    return [Say(f"Path {i}. The answer is {value}.") for i, value in enumerate(values)]


def sse(events, done=False):
    blocks = [
        (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
        for e in events
    ]
    body = "".join([*blocks, "data: [DONE]\n\n" if done else ""]).encode()
    return Raw(200, body, {"content-type": "text/event-stream"})


def prompt_usage(say):
    _, written, cached = say.read
    return sum(say.read), {"cached_tokens": cached} | (
        {"cache_write_tokens": written} if written else {}
    )


def chat(says, body, legacy=False):
    head = {"id": "chat-1", "created": 1, "model": body.get("model", "m")}
    written = sum(say.tokens for say in says)
    read, details = prompt_usage(says[0])
    usage = {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": read + written,
        "prompt_tokens_details": details,
    }

    def logprobs(say, words):
        if not body.get("logprobs") or say.logprob is None:
            return None
        if legacy:
            return {"tokens": words, "token_logprobs": [say.logprob] * len(words)}
        return {"content": say.scores(words)}

    def ending(say):
        return "length" if say.cut else "tool_calls" if say.calls else "stop"

    def call(i, name, arguments):
        function = {"name": name, "arguments": arguments}
        return {"id": f"call_{i}", "type": "function", "function": function}

    def whole(index, say):
        message = {"role": "assistant", "content": say.text}
        if say.calls:
            message["tool_calls"] = [call(i, *pair) for i, pair in enumerate(say.calls)]
        if say.thinking:
            message["reasoning_content"] = say.thinking
        said = {"text": say.text} if legacy else {"message": message}
        return said | {
            "index": index,
            "finish_reason": ending(say),
            "logprobs": logprobs(say, say.words),
        }

    def pieces(say):
        def piece(delta, **rest):
            return ({"text": delta.get("content", "")} if legacy else {"delta": delta}) | rest

        yield piece({"role": "assistant"})
        if say.thinking:
            yield piece({"reasoning_content": say.thinking})
        for word in say.words:
            yield piece({"content": word}, logprobs=logprobs(say, [word]))
        for i, (name, arguments) in enumerate(say.calls):
            yield piece({"tool_calls": [{"index": i} | call(i, name, arguments[:3])]})
            yield piece({"tool_calls": [{"index": i, "function": {"arguments": arguments[3:]}}]})
        yield piece({}, finish_reason=ending(say))

    if not body.get("stream"):
        kind = "text_completion" if legacy else "chat.completion"
        choices = [whole(*pair) for pair in enumerate(says)]
        return Raw(200, head | {"object": kind, "choices": choices, "usage": usage})
    head["object"] = "text_completion" if legacy else "chat.completion.chunk"
    # Choices take turns, as they do on a real server.
    turns = sorted(
        (turn, index, piece)
        for index, say in enumerate(says)
        for turn, piece in enumerate(pieces(say))
    )
    chunks = [head | {"choices": [{"index": i, "finish_reason": None} | p]} for _, i, p in turns]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return sse(chunks, done=True)


def responses(say, body):
    wanted = "message.output_text.logprobs" in (body.get("include") or ())
    scores = say.scores(say.words) if wanted and say.logprob is not None else []
    part = {"type": "output_text", "text": say.text, "annotations": [], "logprobs": scores}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    items = [message | {"content": [part]}] if say.text is not None else []
    items += [
        {"type": "function_call", "call_id": f"call_{i}", "name": name, "arguments": arguments}
        for i, (name, arguments) in enumerate(say.calls)
    ]
    head = {
        "id": f"resp_{len(body.get('input', ()))}",
        "object": "response",
        "created_at": 1,
        "tools": [],
    }
    head["model"] = body.get("model", "m")
    read, details = prompt_usage(say)
    usage = {"input_tokens": read, "output_tokens": say.tokens, "total_tokens": read + say.tokens}
    usage |= {"input_tokens_details": details} if say.prompt else {}
    status = "incomplete" if say.cut else "completed"
    response = head | {"status": status, "output": items, "usage": usage}
    if not body.get("stream"):
        return Raw(200, response)
    events = [{"type": "response.created", "response": head | {"output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index, "content_index": 0, "item_id": "msg_1"}
        opened = item | {"content": []} if "content" in item else item
        events.append({"type": "response.output_item.added", "item": opened, **at})
        if "content" in item:
            empty = part | {"text": "", "logprobs": []}
            events.append({"type": "response.content_part.added", "part": empty, **at})
            for i, word in enumerate(say.words):
                delta = {"delta": word, "logprobs": scores[i : i + 1]}
                events.append({"type": "response.output_text.delta", **delta, **at})
        events.append({"type": "response.output_item.done", "item": item, **at})
    events.append({"type": f"response.{status}", "response": response})
    return sse([event | {"sequence_number": i} for i, event in enumerate(events)])


def messages(say, body):
    blocks = []  # Each is whole, as it opens, and as its deltas.
    if say.thinking:
        thought = {"type": "thinking", "thinking": say.thinking, "signature": "signed"}
        deltas = [
            {"type": "thinking_delta", "thinking": say.thinking},
            {"type": "signature_delta", "signature": "signed"},
        ]
        blocks.append((thought, thought | {"thinking": "", "signature": ""}, deltas))
    if say.text is not None:
        deltas = [{"type": "text_delta", "text": word} for word in say.words]
        blocks.append(({"type": "text", "text": say.text}, {"type": "text", "text": ""}, deltas))
    for i, (name, arguments) in enumerate(say.calls):
        use = {"type": "tool_use", "id": f"toolu_{i}", "name": name, "input": {}}
        halves = arguments[:3], arguments[3:]
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
        blocks.append((use | {"input": json.loads(arguments)}, use, deltas))
    ending = {"stop_reason": "max_tokens" if say.cut else "tool_use" if say.calls else "end_turn"}
    usage = {"input_tokens": say.read[0], "cache_read_input_tokens": say.read[2]}
    usage |= {"cache_creation_input_tokens": say.read[1]} if say.prompt else {}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body.get("model", "m")}
    if not body.get("stream"):
        usage["output_tokens"] = say.tokens
        return Raw(200, head | ending | {"content": [b[0] for b in blocks], "usage": usage})
    opening = head | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}]
    for index, (_, opened, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": opened})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": ending, "usage": usage | {"output_tokens": say.tokens}}
    )
    return sse([*events, {"type": "message_stop"}])


def render(path, says, body):
    if path.endswith("/responses"):
        return responses(says[0], body)
    if path.endswith("/messages"):
        return messages(says[0], body)
    return chat(says, body, legacy=not path.endswith("/chat/completions"))


class Provider:
    """Answers from `script`, over and over. `rule(body)` may give another answer first."""

    def __init__(self, script=(), *, rule=lambda body: None, max_n=128, slots=4):
        self.script = cycle([Say(x) if isinstance(x, str) else x for x in script or answers(42)])
        self.rule, self.max_n, self.slots = rule, max_n, slots
        self.bodies, self.paths = [], []
        self.in_flight = self.most_in_flight = self.cancelled = 0
        self._lock = threading.Lock()

    def answer(self, path, content):
        if path == "/props":
            return Raw(200, {"total_slots": self.slots})
        body = json.loads(content or "{}")
        with self._lock:
            self.bodies.append(body)
            self.paths.append(path)
            first = self.rule(body) or next(self.script)
            if isinstance(first, Exception):
                raise first
            if isinstance(first, Raw):
                return first
            more = min(body.get("n") or 1, self.max_n) - 1
            says = [first, *(next(self.script) for _ in range(more))]
        raw = render(path, says, body)
        raw.delay = max(say.delay for say in says)
        return raw

    @contextmanager
    def busy(self):
        with self._lock:
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            yield
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        finally:
            with self._lock:
                self.in_flight -= 1

    def client(self, kind, *, url="https://127.0.0.1:9", **settings):
        """A real SDK client on an in-memory transport. On HTTPS, it looks like a hosted API."""

        def response(raw):
            headers = {"content-type": "application/json", "x-request-id": "req_1"} | raw.headers
            return httpx2.Response(raw.status, headers=headers, content=raw.content)

        async def handle(request):
            raw = self.answer(request.url.path, request.content)
            with self.busy():
                await asyncio.sleep(raw.delay)
            return response(raw)

        def handle_blocking(request):
            raw = self.answer(request.url.path, request.content)
            with self.busy():
                time.sleep(raw.delay)
            return response(raw)

        if kind.__name__.startswith("Async"):
            http = httpx2.AsyncClient(transport=httpx2.MockTransport(handle))
        else:
            http = httpx2.Client(transport=httpx2.MockTransport(handle_blocking))
        address = {"azure_endpoint" if "Azure" in kind.__name__ else "base_url": url}
        client = kind(api_key=KEY, http_client=http, **address, **settings)
        client._platform = "Linux"  # Looked up in threads, it would shuffle the first requests.
        return client

    def openai(self, **settings):
        return self.client(openai.AsyncOpenAI, **settings)

    def anthropic(self, **settings):
        return self.client(anthropic.AsyncAnthropic, **settings)

    @contextmanager
    def listening(self):
        """Serve on a loopback port from a thread, and yield the address."""

        async def handle(request):
            raw = self.answer(request.path, await request.read())
            with self.busy():
                await asyncio.sleep(raw.delay)
            headers = {"content-type": "application/json"} | raw.headers
            return web.Response(status=raw.status, body=raw.content, headers=headers)

        with serving(handle) as url:
            yield url


@contextmanager
def serving(handle):
    """Run an aiohttp handler on a loopback port, in a thread of its own."""
    loop = asyncio.new_event_loop()

    async def start():
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", handle)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None
        )
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        return runner

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
