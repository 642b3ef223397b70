"""Making the samples of a vote independent, and finding those that are not."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence

from scwrap._backends.endpoint import Endpoint, Lessons
from scwrap._backends.formats.base import Body, Json
from scwrap._backends.providers.gateways import RESPONSE_CACHES
from scwrap._options import MAX_SAMPLES, ModelOptions
from scwrap._sample import Missing, Sample

# The paper's setting for GPT-3.
TEMPERATURE = 0.7
# A model that has never varied is taken for greedy once it repeats prose of this many characters,
LONG_REPLY = 120
# or repeats this many samples of any kind.
MANY_REPEATS = 8

Samples = Sequence[Sample | Missing]

_SEEDS = ("seed", "random_seed")
_IDEMPOTENCY_HEADERS = ("idempotency-key", "x-idempotency-key")


def temperature_for(given: object, options: ModelOptions, *, may_be_greedy: bool) -> float | None:
    """The temperature to send in place of the request's own, if that would not do for a vote."""
    chosen = options.get("temperature")
    if given or (chosen is not None and chosen == given):
        return None
    if chosen is not None:
        return chosen
    if given is None:
        return TEMPERATURE if may_be_greedy else None
    return None if options.get("n") == 1 else TEMPERATURE


def seeds_for(body: Body, index: int) -> Json:
    """A sample's own seeds. They are consecutive, as a server may give choice i `seed + i`.

    The start is a hash, or votes seeded 1 and 2 would share all but one of their samples. They fit
    in 31 bits, which every server takes. A seed of -1 means none.
    """
    given = {name: body[name] for name in _SEEDS if isinstance(body.get(name), int)}
    return {
        name: _hash(seed) % (2**31 - MAX_SAMPLES) + index
        for name, seed in given.items()
        if seed != -1
    }


def headers_for(
    own: Mapping[str, object], past_cache: Mapping[str, str], request: Hashable
) -> Json:
    """Headers that keep a server from answering `request` with an earlier request's response."""
    spelling = {name.lower(): name for name in own}
    headers = {spelling.get(name.lower(), name): value for name, value in past_cache.items()}
    for name in filter(None, map(spelling.get, _IDEMPOTENCY_HEADERS)):
        if isinstance(own[name], str) and request:
            headers[name] = f"{own[name]}-{_hash(request):x}"
    return headers


def _hash(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(str(value).encode(), digest_size=8).digest())


def _said(sample: Sample | Missing) -> Hashable:
    return (sample.text, sample.tool_calls) if isinstance(sample, Sample) else object()


class Copies:
    """Tells which of a vote's samples only repeat an earlier one."""

    def __init__(self, endpoint: Endpoint, lessons: Lessons) -> None:
        self._endpoint, self._lessons = endpoint, lessons
        self._was_cached: dict[Hashable, bool] = {}  # For each response so far.
        self._greedy: set[Hashable] = set()
        self._without_temperature: set[Hashable] = set()

    def is_cached(self, samples: Samples, headers: Mapping[str, str], *, went_past: bool) -> bool:
        """Whether a response and an earlier one are the same, and one of them came from a cache."""
        is_hit = False
        for name in RESPONSE_CACHES.keys() & headers.keys():
            self._endpoint.past_cache |= RESPONSE_CACHES[name]
            is_hit |= "HIT" in headers[name].upper()
        said = tuple(map(_said, samples))
        if said in self._was_cached:
            return is_hit or (self._was_cached[said] and not went_past)
        self._was_cached[said] = is_hit
        return False

    def new_among_greedy(self, samples: Samples) -> Samples:
        """Samples that were decoded greedily, with each repeat marked as a copy."""
        marked: list[Sample | Missing] = []
        for sample in samples:
            marked.append(Missing("copy") if _said(sample) in self._greedy else sample)
            self._greedy.add(_said(sample))
        return marked

    def new_without_temperature(self, samples: Samples) -> Samples:
        """Samples that were sent no temperature, less those to draw again with one."""
        lessons, is_first = self._lessons, not self._without_temperature
        self._without_temperature.update(map(_said, samples))
        lessons.has_varied |= len(self._without_temperature) > 1
        repeats = len(samples) - is_first
        lessons.repeats += repeats
        if lessons.has_varied or not repeats or not _is_long_prose(samples[0]):
            return samples
        lessons.repeats = MANY_REPEATS
        return samples[:is_first]


def _is_long_prose(sample: Sample | Missing) -> bool:
    """Records and code are often the same word for word at any temperature."""
    text = sample.text.lstrip() if isinstance(sample, Sample) else ""
    return len(text) >= LONG_REPLY and not text.startswith(("{", "[", "```"))
