"""Drawing a pool, and a greedy decode, for each question."""

from contextlib import aclosing
from dataclasses import astuple
from typing import Any

from scwrap._backends.faults import diagnose
from scwrap._evaluation.cases import Case
from scwrap._files.saved import Pool, SaveError
from scwrap._many import Job, has_failed
from scwrap._result import Result, Usage, _plain
from scwrap._sampling import describe
from scwrap._window import as_finished, ticking


class Drawing:
    def __init__(self, job: Job, cases: list[Case]) -> None:
        self.usage = Usage()
        self.notes: dict[str, None] = {}
        self.errors: dict[int, Exception] = {}
        self.lost: list[str | None] = []
        self._job, self._cases = job, cases
        self._pools = [job.claim(case.prompt or "") for case in cases]
        self._has_greedy = job.completer.backend.takes_temperature
        if not self._has_greedy:
            self.notes["There is no greedy row, as the provider takes no temperature."] = None

    def missing(self) -> int:
        return sum(
            self._job.missing(pool) + (self._has_greedy and pool.greedy is None)
            for pool in self._pools
        )

    async def run(self, *, progress: bool) -> None:
        """Fill in each case's samples."""
        pairs = zip(self._cases, self._pools, strict=True)
        outcomes = as_finished(pairs, lambda pair: self._draw(*pair), self._job.window)
        with ticking(progress, len(self._cases)) as tick:
            async with aclosing(outcomes):
                async for index, outcome in outcomes:
                    tick()
                    if isinstance(outcome, Exception):
                        self.errors[index] = outcome

    async def _draw(self, case: Case, pool: Pool) -> None:
        assert case.prompt is not None
        facts = {"gold": _plain(case.gold)}
        if isinstance(labels := self._job.completer.answer, list):
            facts["labels"] = _plain(labels)
        result = self._billed(await self._job.vote(case.prompt, pool, **facts))
        # A failed request says nothing of the model, so it is not held against it.
        case.samples = [sample for sample in result.samples if not has_failed(sample)]
        self.lost += [sample.error for sample in result.samples if has_failed(sample)]
        if not (self._has_greedy or pool.greedy):
            return
        try:
            [case.greedy] = self._billed(await self._job.greedy(case.prompt, pool)).samples
        except Exception as error:
            fault = diagnose(error)
            if fault.dooms_all or isinstance(error, SaveError):
                raise
            # The pool's requests went through, and this one differs in its temperature alone.
            if fault.status in (400, 422):
                self._has_greedy = False
            self.notes[f"Greedy decoding failed: {describe(error)}"] = None

    def _billed(self, result: Result[Any]) -> Result[Any]:
        both = zip(astuple(self.usage), astuple(result.usage), strict=True)
        self.usage = Usage(*map(sum, both))
        # Counts of one question's samples would drown the rest, and the report has their sums.
        self.notes |= dict.fromkeys(note for note in result.notes if not note[0].isdigit())
        return result
