"""Many votes that share a model, its limits and perhaps a file of samples."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import NamedTemporaryFile
from typing import Any, Self, TypeAlias

from scwrap._api.batch_jobs import unfinished_jobs
from scwrap._api.complete import Completer
from scwrap._api.health import Health, NoAnswers
from scwrap._api.models import Model
from scwrap._api.provider_batches import ProviderBatches
from scwrap._backends.limits import LimitedSource
from scwrap._backends.spending import Spending, dollars
from scwrap._datasets.saved import GREEDY, Saved, SavedPrompt
from scwrap._digest import digest
from scwrap._messages import Prompt, as_messages
from scwrap._options import Adaptive, ModelOptions, RunOptions, check
from scwrap._result import StopReason, Usage
from scwrap._sample import Sample
from scwrap._sampling.bill import Tokens
from scwrap._sampling.loop import Vote
from scwrap._voting.stopping import FEW

FilePath: TypeAlias = str | os.PathLike[str]

CONCURRENCY = 64
# Votes under way when the caller has lifted the limit on requests.
WIDEST = 256
PLACEHOLDER = "{question}"
# These carry credentials, and a new key must not stand in the way of a resume.
_CREDENTIALS = ("extra_headers", "extra_query", "api_key", "headers")


class Job:
    #: Once the job has started, each model's source for a prompt that stands for them all.
    examples: list[LimitedSource]

    def __init__(self, model: Model, answer: object, options: Mapping[str, Any]) -> None:
        check(options, RunOptions, passes_on=True)
        options = {"concurrency": CONCURRENCY, **options}
        cap = options.pop("max_cost", None)
        wants_batches = options.pop("provider_batch", False)
        self.spending = Spending(cap) if cap else None
        self.completer = Completer(model, answer, options, is_run=True, spending=self.spending)
        self.rule = self.completer.options.get("n", Adaptive())
        self._rule_text = _rule_text(self.rule)
        self.most = self.rule.max if isinstance(self.rule, Adaptive) else self.rule
        self.saved: Saved | None = None
        self.batches = ProviderBatches(self.completer, self.spending) if wants_batches else None
        self._is_first_run = False
        #: What would make another run's samples unfit for this one. It holds no secret.
        self.settings: dict[str, Any] = {}
        #: The bill so far, with that of prompts that failed.
        self.usage = Usage()
        self.votes_paid = 0
        self.health = Health(
            lambda prompt: self._hold(prompt, {"n": 1, "on_sample": None}, is_trial=True)
        )
        self._slots: int | None = None
        self._shares_requests = False
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, NoAnswers) and self.saved and self._is_first_run:
            self.saved.discard()  # They would stand in the way of a run with better settings.
        self._exits.close()

    async def start(self) -> None:
        """Meet whatever would fail every prompt and costs nothing to find out."""
        completer = self.completer
        pairs = zip(completer.backends, completer.calls(PLACEHOLDER), strict=True)
        self.examples = [await backend.source(call) for backend, call in pairs]
        if self.spending and self.cost_of(Tokens()) is None:
            raise ValueError(
                "max_cost needs a price, and none is known for this model. "
                "Leave it out, and bound the run with n, max_tokens or fewer prompts."
            )
        abouts = [await backend.start() for backend in completer.backends]
        self._slots = min(filter(None, (about.slots for about in abouts)), default=None)
        # Several models' names and servers are listed in order, as their samples take turns.
        identity = {
            name: " + ".join(about.identity.get(name, "") for about in abouts)
            for name in dict.fromkeys(name for about in abouts for name in about.identity)
        }
        params = {
            name: value if isinstance(value, int | float) else f"sha256:{digest(value)}"
            for name, value in sorted(completer.params.items())
            if name not in _CREDENTIALS and value is not None
        }
        temperature = completer.options.get("temperature")
        self.settings = {
            **identity,
            "messages": completer.messages(PLACEHOLDER),
            "temperature": temperature,
            **params,
        }

    @property
    def example(self) -> LimitedSource:
        return self.examples[0]

    def cost_of(self, tokens: Tokens, tier: str | None = None) -> float | None:
        """What a request would cost, as a mean over the models."""
        costs = [source.cost_of(tokens, tier) for source in self.examples]
        return None if None in costs else fmean(cost or 0 for cost in costs)

    def spent(self) -> str:
        return dollars(self.usage.cost) if self.usage.cost is not None else ""

    def window(self) -> int:
        """How many votes to have under way."""
        options = self.completer.options
        room = min(
            options.get("concurrency") or WIDEST, self._slots or math.inf, self._affordable()
        )
        if not (timeout := options.get("timeout")):
            return int(room)
        # A vote's clock runs while it waits its turn, so only those that can go are begun.
        room = min(room, (options.get("rate_limit") or math.inf) * min(timeout, 60) / 60)
        samples = self.rule if isinstance(self.rule, int) else FEW
        return max(1, int(room if self._shares_requests and not self._slots else room / samples))

    def _affordable(self) -> float:
        """Near its cap a run begins fewer votes, so that those it has begun can end."""
        if self.spending is None:
            return math.inf
        each = (self.usage.cost or 0) / self.votes_paid if self.votes_paid else None
        samples = self.rule if isinstance(self.rule, int) else FEW
        each = each or samples * (self.cost_of(Tokens(self.example.prompt_tokens(), 300)) or 0)
        return max(1, (self.spending.cap - self.spending.spent) / (2 * each)) if each else math.inf

    def save_to(self, path: FilePath, mode: int = 0o666) -> Saved:
        self.saved = self._exits.enter_context(Saved(Path(path), self.settings, mode))
        self._is_first_run = not self.saved.samples
        if not self.batches and (running := unfinished_jobs(self.saved)):
            raise ValueError(
                f"{path} is waiting for {len(running)} of the provider's batch jobs, whose samples "
                "would be paid for twice. Resume with provider_batch=True (--provider-batch)."
            )
        return self.saved

    async def fetch_batches(
        self, prompts: Callable[[], Iterable[Prompt]], tell: Callable[[str], object]
    ) -> None:
        """With `provider_batch`, draw every sample now. The votes then draw nothing."""
        if self.batches is None:
            return
        is_temporary = self.saved is None
        saved = self.saved or self.save_to(_temporary_file())
        saved.reads_back = True

        def open_votes() -> Iterator[tuple[Prompt, SavedPrompt]]:
            saved.rewind()
            for prompt in prompts():
                if self.missing(kept := self.claim(prompt)):
                    saved.note(kept, question=prompt)
                    yield prompt, kept
            saved.rewind()

        try:
            await self.batches.fetch(saved, open_votes, partial(self._end, saved), tell)
        finally:
            self.usage += sum(self.batches.paid.values(), Usage())
        if is_temporary:  # A run that stops before this leaves it, as it names the jobs.
            saved.discard()

    def claim(self, prompt: Prompt) -> SavedPrompt:
        """What is saved for `prompt`. A prompt that cannot be sent is refused here."""
        messages = as_messages(prompt)
        if self.saved is None:
            return SavedPrompt("")
        return self.saved.claim(prompt if isinstance(prompt, str) else messages)

    def missing(self, kept: SavedPrompt) -> int:
        """The most samples that the vote on a prompt may still draw."""
        return 0 if self._ending(kept) else self.most - len(self._usable(kept))

    async def answer(self, prompt: Prompt) -> Vote:
        return await self.vote(prompt, self.claim(prompt))

    async def vote(self, prompt: Prompt, kept: SavedPrompt, **facts: object) -> Vote:
        """`facts` are saved with the prompt."""
        if self.saved is None:
            return await self.health.watch(prompt, partial(self._hold, prompt, {}))
        self.saved.note(kept, question=prompt, **facts)
        samples = self._usable(kept)
        if self.batches:
            paid, problem = self.batches.paid.get(kept.key), self.batches.problems.get(kept.key)
            if not samples:
                raise problem or RuntimeError("The provider's batch gave no sample.")
            is_short = problem and self.missing(kept)
            ending = "error" if is_short else self._ending(kept) or "complete"
            return await self._hold(
                prompt, {"n": len(samples)}, saved=samples, ended=ending, paid=paid
            )
        if ending := self._ending(kept):
            return await self._hold(prompt, {"n": len(samples)}, saved=samples, ended=ending)
        keep = partial(self.saved.add, kept)
        hold = partial(self._hold, prompt, {}, saved=samples, on_paid=keep)
        vote = await self.health.watch(prompt, hold)
        is_whole = vote.result.stop_reason != "timeout" and not vote.lost
        if is_whole:
            self._end(self.saved, kept, vote.result.stop_reason)
        return vote

    def _end(self, saved: Saved, kept: SavedPrompt, reason: StopReason) -> None:
        """A budget counts what one vote has spent, so a resume would spend it all again."""
        if isinstance(self.rule, Adaptive):
            saved.note(kept, ended=reason, rule=self._rule_text)

    async def greedy(self, prompt: Prompt, kept: SavedPrompt) -> Vote:
        def keep(_: int, sample: Sample) -> None:
            if self.saved:
                self.saved.add(kept, GREEDY, sample)

        saved = {0: kept.greedy} if kept.greedy else None
        return await self._hold(
            prompt, {"n": 1, "temperature": 0}, saved=saved, on_paid=keep, is_trial=True
        )

    async def _hold(self, prompt: Prompt, changes: ModelOptions, **saving: Any) -> Vote:
        vote = await self.completer.vote(prompt, changes, **saving)
        usage = vote.result.usage
        # What a batch billed is in it already.
        self.usage += Usage() if saving.get("paid") else usage
        self.votes_paid += usage.requests > 0 and not changes
        new = len(vote.result.samples) - len(saving.get("saved") or ())
        self._shares_requests |= 0 < usage.requests < new and not vote.error
        return vote

    def _usable(self, kept: SavedPrompt) -> dict[int, Sample]:
        return {index: sample for index, sample in kept.samples.items() if index < self.most}

    def _ending(self, kept: SavedPrompt) -> Any:
        same_rule = kept.samples and kept.facts.get("rule") == self._rule_text
        return kept.facts.get("ended") if same_rule else None


def _temporary_file() -> str:
    with NamedTemporaryFile(prefix="scwrap-", suffix=".samples.jsonl", delete=False) as file:
        return file.name


def _rule_text(rule: int | Adaptive) -> str:
    """As release 0.1.0 saved it. Settings that came later are named only if they are changed."""
    return (
        repr(rule)
        .replace(f", output_budget={Adaptive().output_budget}", "")
        .replace(", hedge=None", "")
    )
