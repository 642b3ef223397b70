"""Drawing a pool, and a greedy decode, for each question."""

from contextlib import aclosing

from scwrap._api.forecast import Forecast
from scwrap._api.health import RunStopped
from scwrap._api.job import Job
from scwrap._api.progress import ticking
from scwrap._api.window import as_finished
from scwrap._backends.faults import diagnose
from scwrap._datasets.saved import LAST_RUN, SavedPrompt
from scwrap._evaluation.cases import Case
from scwrap._result import as_json
from scwrap._sample import Missing
from scwrap._sampling.loop import Vote
from scwrap._sampling.source import CostCap, describe, rough_tokens


class Drawing:
    def __init__(self, job: Job, cases: list[Case]) -> None:
        self.notes: dict[str, None] = {}
        self.errors: dict[int, Exception] = {}
        self.lost: list[Missing] = []
        self._job, self._cases = job, cases
        self._kept = [job.claim(case.prompt or "") for case in cases]
        if job.saved:
            job.saved.note(job.saved.load(LAST_RUN), keys=[kept.key for kept in self._kept])
        backend, *others = job.completer.backends
        self._has_greedy = backend.takes_temperature and not others
        if not (self._has_greedy or others):
            self.notes["There is no greedy row, as the provider takes no temperature."] = None
        self.forecast = Forecast(job)
        for case, kept in zip(cases, self._kept, strict=True):
            missing = job.missing(kept) + (self._has_greedy and kept.greedy is None)
            self.forecast.add(missing, rough_tokens(str(case.prompt)))

    async def run(self, *, progress: bool) -> None:
        """Fill in each case's samples."""
        pairs = zip(self._cases, self._kept, strict=True)
        outcomes = as_finished(pairs, lambda pair: self._draw(*pair), self._job.window)
        unfinished = set(range(len(self._cases)))
        try:
            with ticking(progress, len(self._cases), self.forecast.so_far) as tick:
                async with aclosing(outcomes):
                    async for index, outcome in outcomes:
                        tick()
                        unfinished.remove(index)
                        if isinstance(outcome, Exception):
                            self.errors[index] = outcome
        except CostCap as cap:  # What was paid for still makes a report.
            self.errors |= dict.fromkeys(unfinished, cap)

    async def _draw(self, case: Case, kept: SavedPrompt) -> None:
        assert case.prompt is not None
        facts = {"gold": as_json(case.gold)}
        if isinstance(labels := self._job.completer.answer, list):
            facts["labels"] = as_json(labels)
        kept = self._job.saved.load(kept.key) if self._job.batches and self._job.saved else kept
        vote = self._noted(await self._job.vote(case.prompt, kept, **facts))
        if isinstance(vote.error, CostCap):
            raise vote.error
        # A failed request says nothing of the model, so it is not held against it.
        pairs = zip(vote.result.samples, vote.sides.samples, strict=True)
        case.samples = [
            ballot for ballot, read in pairs if not (read.missing and read.missing.is_lost)
        ]
        self.lost += vote.lost
        if self._has_greedy or kept.greedy:
            self._keep_greedy(case, self._noted(await self._job.greedy(case.prompt, kept)))

    def _keep_greedy(self, case: Case, vote: Vote) -> None:
        if not (vote.error and vote.is_empty):
            [case.greedy] = vote.result.samples
            return
        fault = diagnose(vote.error)
        if fault.is_about_account:
            raise RunStopped(vote.error)
        # The pool's requests went through, and this one differs in its temperature alone.
        self._has_greedy &= not fault.is_refusal
        self.notes[f"Greedy decoding failed: {describe(vote.error)}"] = None

    def _noted(self, vote: Vote) -> Vote:
        self.notes |= dict.fromkeys(note.text for note in vote.notes if not note.is_count)
        return vote
