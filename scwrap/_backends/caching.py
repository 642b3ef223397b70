"""One vote's use of the provider's prompt cache."""

from collections.abc import Hashable

from scwrap._backends.additions import Addition
from scwrap._backends.endpoint import Lessons
from scwrap._backends.formats.base import Body, Json
from scwrap._backends.prompt_cache import CACHEABLE, Prefix, PromptCache, prefixes_of
from scwrap._backends.providers.profile import Profile
from scwrap._sampling.bill import Tokens

# After this many replies that could have come from the cache, and none that did, we wait no more.
MISSES = 8


class Caching:
    """The last `own_turns` messages are this vote's own. If it is given, a run shares the rest."""

    def __init__(
        self,
        body: Body,
        profile: Profile,
        cache: PromptCache,
        lessons: Lessons,
        *,
        is_alone: bool,
        own_turns: int | None,
    ) -> None:
        self._cache, self._lessons, self._profile, self._body = cache, lessons, profile, body
        self._is_alone, self._own_turns = is_alone, own_turns
        self._prefixes = prefixes_of(body)
        self.tokens = self._prefixes[-1].tokens if self._prefixes else 0
        marked = [place for place, prefix in enumerate(self._prefixes) if prefix.is_marked]
        self._is_marked = bool(marked or body.get("cache_control"))
        if marked and not body.get("cache_control"):  # Nothing after the last marker is cached.
            self._prefixes = self._prefixes[: marked[-1] + 1]
        is_long = bool(self._prefixes) and self._prefixes[-1].tokens >= CACHEABLE
        self.is_used = (is_long or self._is_marked) and not profile.has_slots
        shared = self._prefixes[:-own_turns] if own_turns and self.is_used else []
        self._shared = shared if shared and shared[-1].tokens >= CACHEABLE else []
        self._has_begun = False

    def addition(self) -> dict[str, Addition]:
        """Where caching must be asked for, and the caller has not seen to it."""
        marker = self._profile.cache_marker
        if not (marker and self.is_used) or self._is_marked:
            return {}
        params: Json = {} if self._is_alone else {"cache_control": marker}
        if self._shared and self._own_turns:
            params |= _marked_before(self._body, self._own_turns, marker)
        return {"cache_control": Addition(params)} if params else {}

    async def wait(self, *, has_followers: bool) -> list[Hashable]:
        """Wait for whoever is writing the prompt. Returns what this request is to write itself."""
        is_asked_for = self._is_marked or "cache_control" not in self._lessons.refused
        is_futile = self._lessons.cache_misses >= MISSES and self.tokens <= self._lessons.uncached
        if not (self.is_used and is_asked_for) or is_futile or self._has_begun:
            return []
        stages: list[tuple[Hashable, list[Prefix]]] = []
        stages += [(self._shared[-1].key, self._shared)] if self._shared else []
        stages += [(self, self._prefixes)] if has_followers else []
        writes = []
        try:
            for name, prefixes in stages:
                is_cold = self._cache.is_cold(prefixes) or prefixes[-1].tokens < CACHEABLE
                if (
                    is_cold
                    and not self._has_begun
                    and await self._cache.write_or_wait(name, self.tokens)
                ):
                    writes.append(name)
        except BaseException:
            self.release(writes)
            raise
        return writes

    def has_begun(self) -> None:
        if self.is_used and not self._has_begun:
            self._has_begun = True
            # Where caching is asked for, it holds only what ends at a marker.
            marked = [p for p in self._prefixes if p.is_marked]
            at_markers = [*marked, *self._shared[-1:], *self._prefixes[-1:]]
            self._cache.warm(at_markers if self._profile.cache_marker else self._prefixes)

    def release(self, writes: list[Hashable]) -> None:
        while writes:
            self._cache.written(writes.pop())

    def learn(self, tokens: Tokens, *, was_warm: bool) -> None:
        lessons = self._lessons
        if tokens.cache_read or tokens.cache_write:
            lessons.cache_misses = 0
            lessons.uncached = min(lessons.uncached, self.tokens - 1)
        elif was_warm and self.is_used:
            lessons.cache_misses += 1
            lessons.uncached = max(lessons.uncached, self.tokens)

    @property
    def is_warm(self) -> bool:
        return self._has_begun


def _marked_before(body: Body, own_turns: int, marker: Body) -> Json:
    """The parameter that ends the shared part of the prompt, with a marker on its last block."""

    def marked(content: str | list[Json]) -> list[Json]:
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [*blocks[:-1], {**blocks[-1], "cache_control": marker}]

    shared, own = body["messages"][:-own_turns], body["messages"][-own_turns:]
    if not shared:
        return {"system": marked(body["system"])} if body.get("system") else {}
    last = {**shared[-1], "content": marked(shared[-1]["content"])}
    return {"messages": [*shared[:-1], last, *own]}
