"""Drawing a run's samples through a provider's batch API, in rounds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from scwrap._api.batch_jobs import Jobs, unfinished_jobs
from scwrap._api.complete import Completer
from scwrap._backends.formats.base import BadReply, Json
from scwrap._backends.incoming import NOT_A_COMPLETION
from scwrap._backends.server import ServerSource
from scwrap._backends.spending import Spending
from scwrap._backends.variety import seeds_for
from scwrap._datasets.saved import Saved, SavedPrompt
from scwrap._messages import Prompt
from scwrap._options import FIRST_WAVE, Adaptive
from scwrap._result import StopReason, Usage
from scwrap._sample import Sample
from scwrap._sampling.bill import RequestRecord
from scwrap._sampling.budget import afford
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.source import Order
from scwrap._voting.count import next_step
from scwrap._voting.stopping import FEW, InFlight, for_round
from scwrap._wrap.backends import AnthropicBackend, OpenAIBackend
from scwrap._wrap.batch_services import Answer

ROUNDS = 3
# Live requests that may fail, each for its own prompt, before the run gives up.
MOST_TRIALS = 3

OpenVotes: TypeAlias = Callable[[], Iterator[tuple[Prompt, SavedPrompt]]]
End: TypeAlias = Callable[[SavedPrompt, StopReason], None]


class ProviderBatches:
    """The file of samples holds all that it needs to resume, so its memory stays small."""

    def __init__(self, completer: Completer, spending: Spending | None) -> None:
        backend, *others = completer.backends
        if others or not isinstance(backend, OpenAIBackend | AnthropicBackend):
            raise ValueError('provider_batch needs one model, of "openai:" or "anthropic:".')
        self._completer, self._backend, self._spending = completer, backend, spending
        self._rule = completer.options.get("n", Adaptive())
        #: By each prompt's key, what this run has paid, and what its last request met.
        self.paid: defaultdict[str, Usage] = defaultdict(Usage)
        self.problems: dict[str, Exception] = {}
        self._trials = 0
        self._has_learned = False

    async def fetch(
        self, saved: Saved, open_votes: OpenVotes, end: End, tell: Callable[[str], object]
    ) -> None:
        jobs = Jobs(await self._backend.batch_service(), saved, tell)
        try:
            running = unfinished_jobs(saved).values()
            # A job with no id may never have been made, so it does not use its round up.
            done = max((job["round"] - ("id" not in job) for job in running), default=0)
            await self._collect(jobs, saved)
            for round_ in range(done + 1, ROUNDS + 1):
                await self._submit(jobs, saved, open_votes, end, round_)
                if not unfinished_jobs(saved):
                    break
                await self._collect(jobs, saved)
            else:
                for prompt, kept in open_votes():
                    step = await self._step(prompt, kept, await self._source(prompt), rounds_left=1)
                    if isinstance(step, str) or (kept.samples and kept.key not in self.problems):
                        end(kept, step if isinstance(step, str) else "complete")
            if self._spending and self._spending.is_reached:
                raise self._spending.error()
        except BaseException as error:
            if advice := jobs.advice():
                error.add_note(advice)
            raise
        finally:
            jobs.close()

    async def _submit(
        self, jobs: Jobs, saved: Saved, open_votes: OpenVotes, end: End, round_: int
    ) -> None:
        planned = 0.0
        for prompt, kept in open_votes():
            source = await self._source(prompt)
            step = await self._step(prompt, kept, source, rounds_left=ROUNDS - round_ + 1)
            if isinstance(step, str):
                end(kept, step)
                continue
            indices = [i for i in range(len(kept.samples) + step) if i not in kept.samples][:step]
            if indices and not self._has_learned:
                del indices[: await self._try_live(source, saved, kept, indices)]
            requests = list(_runs(indices, source.samples_per_request()))
            if self._spending:
                _, length = self._spending.lengths(source.max_tokens)
                planned += sum(source.most_cost(len(x), length, "batch") or 0 for x in requests)
                if self._spending.spent + planned > self._spending.cap:
                    self._spending.is_reached = True
                    break
            self.problems.pop(kept.key, None)
            for each in requests:
                await jobs.add(f"{kept.key}_{each.start}", _body(source, each), round_)
        await jobs.submit(round_)

    async def _step(
        self, prompt: Prompt, kept: SavedPrompt, source: ServerSource, *, rounds_left: int
    ) -> int | StopReason:
        """How many samples to draw for a prompt in this round, or why its vote has ended."""
        rule, samples = self._rule, kept.samples
        if isinstance(rule, int):
            return sum(index not in samples for index in range(rule))
        inbox = Inbox(self._completer.reader(prompt), self._completer.options)
        for index, sample in samples.items():
            await inbox.read(index, sample)
        sides = inbox.sides()
        step = next_step(sides, rule, InFlight.frugal(0), FEW)
        if isinstance(step, str):
            return step
        is_open_ended = all(each.is_wording for each in sides.decisions)
        if len(samples) >= FIRST_WAVE and not is_open_ended:
            step = for_round(rule, step, len(samples), rounds_left=rounds_left)
        written = sum(sample.tokens or 0 for sample in samples.values())
        source.bill.usage = Usage(output_tokens=written)
        step, budget = afford(rule, step, source, list(samples.values()), 0)
        return step or budget or "complete"

    async def _try_live(
        self, source: ServerSource, saved: Saved, kept: SavedPrompt, indices: list[int]
    ) -> int:
        """A batch shows a refused addition only a day later, so one request goes first.

        Returns the number of samples that it drew.
        """
        order = Order(next(_runs(indices, min(2, source.samples_per_request()))))
        source.allowance = source.allowance._replace(spending=self._spending)
        source.bill.usage = Usage()
        try:
            samples = await source.draw(order)
        except Exception:
            if (trials := self._trials + 1) == MOST_TRIALS or source.lasting_error is None:
                raise
            self._trials = trials
            return 0
        finally:
            self.paid[kept.key] += source.bill.usage
        for index, sample in zip(order.indices, samples, strict=False):
            if isinstance(sample, Sample):
                saved.add(kept, index, sample)
        self._has_learned = True
        return len(samples)

    async def _collect(self, jobs: Jobs, saved: Saved) -> None:
        source = await self._source("?")
        async for answer in jobs.answers():
            self._keep(answer, source, saved)

    def _keep(self, answer: Answer, source: ServerSource, saved: Saved) -> None:
        key, _, first = answer.request_id.rpartition("_")
        record = RequestRecord(range(1), source.model, sent=0, outcome="failed", tier="batch")
        problem, wire = answer.problem, source.plan.wire
        try:
            if answer.reply is not None:
                record.tokens = wire.tokens(answer.reply.get("usage") or {})
                record.samples, record.outcome = (
                    wire.samples(answer.reply, source.plan.body),
                    "answered",
                )
        except (BadReply, *NOT_A_COMPLETION) as error:
            problem = str(error)
        kept = saved.load(key)
        for index, sample in enumerate(record.samples, int(first)):
            if isinstance(sample, Sample) and index not in kept.samples:
                saved.add(kept, index, sample)
        if problem:
            self.problems[key] = RuntimeError(
                f"Its request in the provider's batch failed: {problem}"
            )
        record.cost = source.cost_of(record.tokens, "batch")
        self.paid[key] += record.usage
        if self._spending:
            self._spending.add(replace(record, indices=range(max(1, len(record.samples)))))

    async def _source(self, prompt: Prompt) -> ServerSource:
        return await self._backend.source(self._completer.calls(prompt)[0])


def _runs(indices: list[int], most: int) -> Iterator[range]:
    """The indices as requests, each for consecutive samples."""
    start = 0
    for end in range(1, len(indices) + 1):
        if end == len(indices) or end - start == most or indices[end] != indices[end - 1] + 1:
            yield range(indices[start], indices[end - 1] + 1)
            start = end


def _body(source: ServerSource, indices: range) -> Json:
    plan = source.plan
    body = plan.terms.offer(len(indices), wants_stream=False).body | seeds_for(
        plan.body, indices.start
    )
    # A batch's requests run in no set order, so each would pay to cache its own prompt.
    ours = (
        "stream",
        "stream_options",
        *(() if "cache_control" in plan.body else ("cache_control",)),
    )
    return {name: value for name, value in body.items() if name not in ours}
