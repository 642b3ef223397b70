"""The traits that a server can have."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from scwrap._backends.formats.base import Body, Json

#: Gets a path of the server's, or posts JSON to it. It gives None if there is no such path.
Fetch: TypeAlias = Callable[[str, Json | None], Awaitable[Any]]


class Capacity(NamedTuple):
    slots: int | None = None  # The samples that it generates at a time.
    prompt_tokens: int | None = None  # The longest prompt that it holds.


@dataclass(frozen=True, slots=True)
class Profile:
    """The defaults are those of an unknown server that is compatible with OpenAI's."""

    #: The ends of its host names.
    hosts: tuple[str, ...] = ()
    #: How its `Server` header starts.
    header: str | None = None
    #: Whether its first response may show it to be another server.
    is_guess: bool = False

    #: The largest `n`. This default is the largest in OpenAI's schema.
    most_samples: int = 128
    #: How it decodes when it is sent no temperature.
    default_decoding: Literal["random", "greedy", "unknown"] = "unknown"
    #: What to send with a request for logprobs.
    logprob_params: Body = field(default_factory=dict)
    #: Whether a stream reports its usage unasked.
    streams_usage: bool = False
    #: Whether only a stream can be cancelled, and only a stream reports the usage of every choice.
    needs_stream: bool = False
    #: Whether it hangs up after a stream without saying so, which fails the next request.
    hangs_up_after_stream: bool = False
    #: Whether it generates only a few samples at a time, each slot with a cache of its own.
    has_slots: bool = False
    #: The `cache_control` to send, if it caches a prompt only when asked.
    cache_marker: Body | None = None
    #: Whether a prompt may ask the model to write its reasoning out.
    shows_working: bool = True

    #: If set, `n` with too long a prompt kills the server, and this many bytes always fit.
    safe_prompt_bytes: int | None = None
    ask_capacity: Callable[[Fetch], Awaitable[Capacity]] | None = None
    count_tokens: Callable[[Fetch, Body], Awaitable[int | None]] | None = None
