"""What is known and shared about one server, for as long as its client lives."""

import weakref
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from scwrap._backends.limits import Limits

# The largest `n` in OpenAI's schema.
MAX_BATCH = 128


@dataclass(slots=True)
class Quirks:
    """What replies have taught us about one model."""

    batch: int = MAX_BATCH
    refused: set[str] = field(default_factory=set)
    accepted: set[str] = field(default_factory=set)


class Endpoint:
    def __init__(self) -> None:
        self.limits = Limits()
        self.quirks: defaultdict[tuple[str, ...], Quirks] = defaultdict(Quirks)
        #: None until the first reply.
        self.is_llamacpp: bool | None = None

    def recognise(self, headers: Mapping[str, str]) -> None:
        self.is_llamacpp = self.is_llamacpp or headers.get("server", "").startswith("llama.cpp")


_endpoints: dict[int, defaultdict[str, Endpoint]] = {}


def endpoint_of(owner: object, url: str = "") -> Endpoint:
    """The endpoint that every user of `owner` shares: a connection pool, backend or function."""
    if id(owner) not in _endpoints:
        try:
            weakref.finalize(owner, _endpoints.pop, id(owner), None)
        except TypeError:  # We could not tell when it is gone, and its id would be used again.
            return Endpoint()
    return _endpoints.setdefault(id(owner), defaultdict(Endpoint))[url]
