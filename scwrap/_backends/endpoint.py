"""What is known and shared about one server, for as long as its client lives."""

import asyncio
import weakref
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from scwrap._backends.limits import Limits, PerLoop
from scwrap._backends.prompt_cache import PromptCache
from scwrap._backends.providers.lookup import by_address
from scwrap._backends.providers.profile import Capacity, Fetch
from scwrap._options import MAX_SAMPLES
from scwrap._sampling.source import History

MOST_SETTINGS = 256


@dataclass(slots=True)
class Lessons:
    """What experiments have shown about one model. The sets hold the names of additions."""

    accepted: set[str] = field(default_factory=set)
    refused: set[str] = field(default_factory=set)
    #: A request failed with these and worked without them, which may have been chance.
    doubted: set[str] = field(default_factory=set)
    largest_n_accepted: int = 1
    largest_n_allowed: int = MAX_SAMPLES
    #: Sent no temperature, it has given samples that differ, or else so many that repeat.
    has_varied: bool = False
    repeats: int = 0
    #: Replies in a row that could have used the prompt cache and did not, and the longest prompt.
    cache_misses: int = 0
    uncached: int = 0
    _histories: dict[object, History] = field(default_factory=dict)

    def history(self, max_tokens: int | None) -> History:
        if len(self._histories) >= MOST_SETTINGS:
            self._histories.clear()
        return self._histories.setdefault(max_tokens, History())


class Endpoint:
    def __init__(self, url: str = "") -> None:
        self.limits = Limits()
        self.profile = by_address(url)
        self.capacity: Capacity | None = None
        self._lessons: defaultdict[Hashable, Lessons] = defaultdict(Lessons)
        self.prompt_cache = PromptCache()
        #: The headers that go past a gateway's cache, once a response has shown one.
        self.past_cache: dict[str, str] = {}
        #: The requests that it has answered, for any vote.
        self.answered = 0
        self._asking = PerLoop(asyncio.Lock)

    def lessons_for(self, setting: Hashable) -> Lessons:
        if setting not in self._lessons and len(self._lessons) >= MOST_SETTINGS:
            del self._lessons[next(iter(self._lessons))]
        return self._lessons[setting]

    async def learn_capacity(self, fetch: Fetch) -> None:
        if self.capacity is None and self.profile.ask_capacity:
            async with self._asking.get():
                self.capacity = self.capacity or await self.profile.ask_capacity(fetch)
                self.limits.slots = self.capacity.slots


_endpoints: dict[int, dict[str, Endpoint]] = {}


def endpoint_of(owner: object, url: str = "") -> Endpoint:
    """The endpoint that every user of `owner` shares: a connection pool, backend or function."""
    if id(owner) not in _endpoints:
        try:
            weakref.finalize(owner, _endpoints.pop, id(owner), None)
        except TypeError:  # We could not tell when it is gone, and its id would be used again.
            return Endpoint(url)
    known = _endpoints.setdefault(id(owner), {})
    return known.get(url) or known.setdefault(url, Endpoint(url))
