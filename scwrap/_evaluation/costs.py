"""About what a question costs in dollars, from the samples that its votes took."""

from collections.abc import Sequence
from statistics import fmean

from scwrap._backends.limits import LimitedSource
from scwrap._backends.prices import price_at
from scwrap._backends.prompt_cache import CACHEABLE
from scwrap._evaluation.replay import Replayed, length_of
from scwrap._sampling.bill import RequestRecord, Tokens
from scwrap._voting.read_sample import grouped


class Costs:
    """`sources` are those of the models that were asked. A recording has only their names."""

    def __init__(self, sources: Sequence[LimitedSource], question_tokens: float) -> None:
        self._sources = sources
        self._prompt = question_tokens + (sources[0].prompt_tokens() if sources else 0)
        #: The samples that one request holds.
        self.together = min((source.samples_per_request() for source in sources), default=1)

    def of(self, votes: Sequence[Replayed]) -> float | None:
        """The mean of these votes, or None if a price is not known."""
        samples = [read for vote in votes for read in vote.samples]
        total = 0.0
        for own in grouped(samples, lambda read: read.sample.model):
            share = len(own) / len(votes)
            source = self._source_of(own[0].sample.model)
            is_together = source is not None and source.samples_per_request() > 1
            requests = min(fmean(vote.waves for vote in votes), share) if is_together else share
            written = share * fmean(length_of(read.sample) for read in own)
            cached = self._prompt * max(0, requests - 1) if self._prompt >= CACHEABLE else 0
            each = Tokens(round(self._prompt), round(written / requests), round(cached / requests))
            name = own[0].sample.model
            record = RequestRecord(range(1), name, sent=0, tokens=each)
            cost = source.cost_of(each) if source else name and price_at("", name)(record)
            if not isinstance(cost, float):
                return None
            total += requests * cost
        return total

    def _source_of(self, name: str | None) -> LimitedSource | None:
        if len(self._sources) == 1:
            return self._sources[0]
        return next((source for source in self._sources if source.model == name), None)
