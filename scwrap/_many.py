"""`complete_many`: many votes under one set of limits, saved as they go."""

import math
import os
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Iterable,
    Mapping,
    Sized,
)
from contextlib import ExitStack, aclosing
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeAlias

from scwrap._backends.base import ServerBackend
from scwrap._complete import Completer
from scwrap._files.saved import GREEDY, Pool, Saved
from scwrap._files.settings import PLACEHOLDER, settings_of
from scwrap._messages import Prompt
from scwrap._models import Model
from scwrap._options import Adaptive
from scwrap._prompting import as_messages
from scwrap._result import Result
from scwrap._sample import Ballot, Sample
from scwrap._sampling import Source
from scwrap._voting.stopping import FEW
from scwrap._window import Items, as_finished, ticking

FilePath: TypeAlias = str | os.PathLike[str]

CONCURRENCY = 64
# Votes under way when the caller has lifted the limit on requests.
WIDEST = 256


def has_failed(sample: Sample) -> bool:
    """Whether its request failed or never went, as against a paid reply with no answer."""
    return (sample.error or "").startswith(("failed: ", "not sent, "))


class _Watched(ServerBackend):
    """A backend that keeps its last source, which knows the error that ended its vote."""

    def __init__(self, backend: ServerBackend) -> None:
        self._backend = backend
        self.last: Source | None = None

    async def source(self, *arguments: Any, **named: Any) -> Source:
        self.last = await self._backend.source(*arguments, **named)
        return self.last


class Job:
    """Votes that share a model, its limits and perhaps a file of samples."""

    def __init__(self, model: Model, **options: Any) -> None:
        self.completer = Completer(model, **{"concurrency": CONCURRENCY, **options})
        self.rule = self.completer.options.get("n", Adaptive())
        self.most = self.rule.max if isinstance(self.rule, Adaptive) else self.rule
        self.saved: Saved | None = None
        self.settings: dict[str, Any] = {}
        self._probe: Source | None = None
        self._has_voted = False
        self._model = model
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    async def start(self) -> None:
        """Meet whatever would fail every prompt and costs nothing to find out."""
        completer = self.completer
        messages = completer.messages(PLACEHOLDER)
        self._probe = await completer.backend.source(messages, completer.params, completer.options)
        self.settings = settings_of(self._model, completer, self._probe)

    def window(self) -> int:
        """How many votes to have under way."""
        assert self._probe is not None
        options = self.completer.options
        slots = getattr(getattr(self._probe, "limits", None), "slots", None)
        room = min(options.get("concurrency") or WIDEST, slots or math.inf)
        if not (timeout := options.get("timeout")):
            return int(room)
        # A vote's clock runs while it waits its turn, so only those that can go are begun.
        room = min(room, (options.get("rate_limit") or math.inf) * min(timeout, 60) / 60)
        # Only a reply shows whether the server takes several samples in one request.
        together = self._probe.batch() if self._has_voted and not slots else 1
        samples = self.rule if isinstance(self.rule, int) else FEW
        return max(1, int(room / math.ceil(samples / together)))

    def save_to(self, path: FilePath) -> Saved:
        self.saved = self._exits.enter_context(Saved(Path(path), self.settings))
        return self.saved

    def claim(self, prompt: Prompt) -> Pool:
        """What is saved for `prompt`. A prompt that cannot be sent is refused here."""
        messages = as_messages(prompt)
        if self.saved is None:
            return Pool("")
        return self.saved.claim(prompt if isinstance(prompt, str) else messages)

    def missing(self, pool: Pool) -> int:
        """The most samples that the vote on `pool` may still draw."""
        return 0 if self._ending(pool) else self.most - len(self._usable(pool))

    async def answer(self, prompt: Prompt) -> Result[Any]:
        return await self.vote(prompt, self.claim(prompt))

    async def vote(self, prompt: Prompt, pool: Pool, **facts: object) -> Result[Any]:
        """`facts` are saved with the prompt."""
        result = await self._vote(prompt, pool, facts)
        self._has_voted |= result.usage.requests > 0
        return result

    async def _vote(self, prompt: Prompt, pool: Pool, facts: Mapping[str, object]) -> Result[Any]:
        if self.saved is None:
            return await self.completer(prompt)
        self.saved.note(pool, question=prompt, **facts)
        samples = self._usable(pool)
        if ending := self._ending(pool):
            result = await self.completer(prompt, saved=samples, n=len(samples))
            return replace(result, stop_reason=ending)
        completer = copy(self.completer)
        completer.backend = watched = _Watched(completer.backend)
        result = await completer(prompt, saved=samples, on_sample=partial(self._keep, pool))
        # Saved samples make a result of any vote, which would hide a bad key or an outage.
        if samples and watched.last and (doom := watched.last.doom):
            raise doom
        is_whole = result.stop_reason != "timeout" and not any(map(has_failed, result.samples))
        if is_whole and isinstance(self.rule, Adaptive):
            # A budget counts what one vote has spent, so a resume would spend it all again.
            self.saved.note(pool, ended=result.stop_reason, rule=repr(self.rule))
        return result

    async def greedy(self, prompt: Prompt, pool: Pool) -> Result[Any]:
        return await self.completer(
            prompt,
            saved={0: pool.greedy} if pool.greedy else None,
            n=1,
            temperature=0,
            on_sample=partial(self._keep, pool, index=GREEDY),
        )

    def _usable(self, pool: Pool) -> dict[int, Sample]:
        return {index: sample for index, sample in pool.samples.items() if index < self.most}

    def _ending(self, pool: Pool) -> Any:
        same_rule = pool.samples and pool.facts.get("rule") == repr(self.rule)
        return pool.facts.get("ended") if same_rule else None

    def _keep(self, pool: Pool, sample: Ballot, index: str | None = None) -> object:
        if self.saved is not None and not has_failed(sample):
            self.saved.add(pool, index or sample.index, sample)
        callback = self.completer.options.get("on_sample")
        return callback(sample) if callback else None


def complete_many(
    prompts: Items[Prompt],
    model: Model,
    *,
    save: FilePath | None = None,
    progress: bool = False,
    **options: Any,
) -> AsyncGenerator[tuple[int, Result[Any] | Exception], None]:
    """Vote on each prompt, and yield `(index, outcome)` as each vote ends.

    The outcome is a `Result`, or the error of a prompt that failed. An error that every prompt
    would meet, such as a bad key, is raised once the finished results have been yielded.

    Args:
        prompts: Any iterable or async iterable. It is read only as fast as the votes go.
        model: As for `complete`.
        save: A file that gets each sample as it arrives. Samples in it are not drawn again.
        progress: Show a bar on standard error.
        **options: As for `complete`. `concurrency` (64 by default) and `rate_limit` hold for the
            run as a whole, and `timeout` for each vote.
    """
    if isinstance(prompts, str | bytes | Mapping) or not isinstance(
        prompts, Iterable | AsyncIterable
    ):
        raise TypeError(
            f"prompts must be an iterable of prompts, not {type(prompts).__name__}. "
            "For one prompt, use scwrap.complete."
        )
    return _votes(Job(model, **options), prompts, save, progress)


async def _votes(
    job: Job, prompts: Items[Prompt], save: FilePath | None, progress: bool
) -> AsyncGenerator[tuple[int, Result[Any] | Exception], None]:
    with job:
        await job.start()
        if save is not None:
            job.save_to(save)
        votes = as_finished(prompts, job.answer, job.window)
        with ticking(progress, len(prompts) if isinstance(prompts, Sized) else None) as tick:
            async with aclosing(votes):
                async for outcome in votes:
                    tick()
                    yield outcome
