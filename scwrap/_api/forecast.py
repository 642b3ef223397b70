"""What a run will cost, before it starts and as it goes."""

import math
from dataclasses import dataclass

from scwrap._api.job import Job
from scwrap._backends.prompt_cache import CACHEABLE
from scwrap._backends.spending import dollars
from scwrap._options import Adaptive
from scwrap._sampling.bill import Tokens

# An adaptive vote's samples, and its rounds of requests. Easy work takes 3 in 1, and hard 7 in 3.
LIKELY_SAMPLES, LIKELY_ROUNDS = 4.5, 1.5
LIKELY_TOKENS = 300
# What "at most" assumes of a reply that has no length cap.
UNCAPPED_TOKENS = 8_192
# The forecast counts for this many votes, beside those that have been paid for.
FORECAST_WEIGHT = 5


@dataclass(slots=True)
class Forecast:
    """Add each prompt that a started `job` has, and then ask."""

    job: Job
    votes: int = 0  # Those that have samples still to draw.
    most_samples: int = 0
    question_tokens: int = 0

    def add(self, missing: int, question_tokens: int) -> None:
        if missing:
            self.votes += 1
            self.most_samples += missing
            self.question_tokens += question_tokens

    def likely(self) -> tuple[int, float | None]:
        """Requests and dollars."""
        source, is_adaptive = self.job.example, isinstance(self.job.rule, Adaptive)
        samples = min(self._most_each, LIKELY_SAMPLES) if is_adaptive else self._most_each
        rounds = LIKELY_ROUNDS if is_adaptive and samples > 3 else 1
        requests = max(rounds * len(self.job.examples), samples / source.samples_per_request())
        written = samples * min(source.max_tokens or math.inf, LIKELY_TOKENS)
        read = self._prompt_tokens * requests
        cached = read - self._prompt_tokens if self._prompt_tokens >= CACHEABLE else 0
        each = Tokens(*(round(tokens / requests) for tokens in (read, written, cached)))
        total = round(requests * self.votes)
        return total, self._times(total, each)

    def most(self) -> float | None:
        """Dollars, if each sample were a request that reached its length cap, with no cache."""
        length = self.job.example.max_tokens or UNCAPPED_TOKENS
        return self._times(self.most_samples, Tokens(round(1.5 * self._prompt_tokens), length))

    def so_far(self) -> str:
        """For a progress bar."""
        spent, paid, likely = self.job.usage.cost, self.job.votes_paid, self.likely()[1]
        if spent is None or likely is None:
            return ""
        each = (spent + FORECAST_WEIGHT * likely / max(self.votes, 1)) / (paid + FORECAST_WEIGHT)
        return f"{dollars(spent)} of about {dollars(spent + each * max(0, self.votes - paid))}"

    @property
    def _most_each(self) -> float:
        return self.most_samples / max(self.votes, 1)

    @property
    def _prompt_tokens(self) -> float:
        return self.job.example.prompt_tokens() + self.question_tokens / max(self.votes, 1)

    def _times(self, requests: int, tokens: Tokens) -> float | None:
        each = self.job.cost_of(tokens, "batch" if self.job.batches else None)
        return None if each is None else requests * each
