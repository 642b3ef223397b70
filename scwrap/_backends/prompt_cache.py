"""Paying for a long prompt once: one request writes the provider's cache, and the others wait."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from scwrap._backends.formats.base import Body
from scwrap._backends.limits import PerLoop
from scwrap._sampling.source import rough_tokens

# Providers cache from about 1,024 tokens, and our count of them is rough.
CACHEABLE = 800
# Fewer new tokens than this are not worth a wait.
WORTH_WAITING = 256
# Seconds for which an entry is counted on. The shortest lives last 300.
WARM = 270
MOST_REMEMBERED = 20_000
# The longest wait for a response to begin: so many seconds, and one more for so many tokens.
LONGEST_WAIT, TOKENS_A_SECOND = 15, 5_000


class Prefix(NamedTuple):
    """A prompt up to the end of one of its parts."""

    key: int
    tokens: int
    is_marked: bool  # Whether the part has `cache_control`.


def prefixes_of(body: Body) -> list[Prefix]:
    """One for each of the tools, the system prompt and the messages, as providers read them."""
    found, key, tokens = [], hash(str(body.get("model"))), 0
    for part in _parts(body):
        content = part.get("content") if isinstance(part, dict) and len(part) == 2 else part
        is_text = isinstance(content, str)
        text = content if isinstance(content, str) else str(part)
        key, tokens = hash((key, text)), tokens + rough_tokens(text)
        found.append(Prefix(key, tokens, not is_text and "'cache_control': {" in text))
    return found


def _parts(body: Body) -> Iterator[Any]:
    for name in ("tools", "functions", "system", "instructions", "messages", "input", "prompt"):
        value = body.get(name)
        if name in ("messages", "input") and isinstance(value, list):
            yield from value
        elif value:
            yield value


class PromptCache:
    """What a server's cache is believed to hold, and which requests are writing to it."""

    def __init__(self) -> None:
        self._warm_until: OrderedDict[int, float] = OrderedDict()
        self._writing: PerLoop[dict[Hashable, asyncio.Event]] = PerLoop(dict)

    def is_cold(self, prefixes: Sequence[Prefix]) -> bool:
        now = asyncio.get_running_loop().time()
        warm = (p.tokens for p in reversed(prefixes) if self._warm_until.get(p.key, 0) > now)
        return prefixes[-1].tokens - next(warm, 0) >= WORTH_WAITING

    def warm(self, prefixes: Sequence[Prefix]) -> None:
        until = asyncio.get_running_loop().time() + WARM
        for prefix in prefixes:
            if prefix.tokens >= CACHEABLE:
                self._warm_until[prefix.key] = until
                self._warm_until.move_to_end(prefix.key)
        while len(self._warm_until) > MOST_REMEMBERED:
            self._warm_until.popitem(last=False)

    async def write_or_wait(self, name: Hashable, tokens: int) -> bool:
        """True if this request is to write, and must call `written`. Else it waits for that."""
        writing = self._writing.get()
        if name not in writing:
            writing[name] = asyncio.Event()
            return True
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_WAIT + tokens / TOKENS_A_SECOND):
                await writing[name].wait()
        return False

    def written(self, name: Hashable) -> None:
        self._writing.get().pop(name).set()
