"""`evaluate`: does voting help on this task, with this model, and at what n?"""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, Unpack, cast

from scwrap._api.forecast import Forecast
from scwrap._api.job import FilePath, Job
from scwrap._api.models import Model
from scwrap._backends.threads import in_thread
from scwrap._datasets.columns import Columns, as_names
from scwrap._datasets.output import mode_like
from scwrap._evaluation.cases import Case, load
from scwrap._evaluation.clock import VirtualTimeLoop
from scwrap._evaluation.costs import Costs
from scwrap._evaluation.drawing import Drawing
from scwrap._evaluation.grading import Grader
from scwrap._evaluation.report import Report
from scwrap._evaluation.scoring import Scoring
from scwrap._evaluation.thresholds import check_precision
from scwrap._options import Adaptive, ModelOptions, RunOptions, VoteOptions, check
from scwrap._result import Usage
from scwrap._sampling.source import describe, rough_tokens

log = logging.getLogger("scwrap")

MOST_RUNS = 1_000
PRECISION = 0.95


async def evaluate(
    dataset: FilePath | Iterable[Mapping[str, Any] | Sequence[Any]],
    model: Model | None = None,
    *,
    answer: object = None,
    runs: int = 10,
    fresh: bool = False,
    precision: float = PRECISION,
    limit: int | None = None,
    save: FilePath | None = None,
    progress: bool = False,
    question_column: str | Sequence[str] = (),
    gold_column: str | None = None,
    options_column: str | None = None,
    template: str | None = None,
    header: bool = True,
    encoding: str | None = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Measure accuracy against the number of samples, by the protocol of Wang et al. (2022).

    Args:
        dataset: A file, or an iterable of dicts or (question, gold) pairs.
        model: As for `complete`. Without one, the data set's recorded samples are used.
        n: The pool for each question, 40 by default. An `Adaptive` is tried on a pool of its max.
        runs: The votes that each figure is a mean of.
        fresh: Draw new samples for each run, at `runs` times the cost.
        precision: What the printed report finds a threshold for.
        limit: Take only this many questions from the start.
        save: A file that gets each sample as it arrives. Samples in it are not drawn again.
        progress: Show a bar on standard error.
        question_column, gold_column, options_column: For names other than the usual ones.
        template: The question, made of any columns, as in "{premise} So: {hypothesis}".
        header: False if a table's first line is a row.
        encoding: The file's, if it is an unusual one.
        answer, **options: As for `complete`.
    """
    columns = Columns(as_names(question_column), gold_column, options_column, template, header)
    evaluation = Evaluation(
        model, answer, options, runs=runs, fresh=fresh, limit=limit, precision=precision
    )
    evaluation.load(dataset, columns, encoding)
    return await evaluation.run(lambda job: save, progress=progress)


class Evaluation:
    """The steps of `evaluate`, between which the command has its say."""

    def __init__(
        self,
        model: Model | None,
        answer: object,
        options: Mapping[str, Any],
        *,
        runs: int = 10,
        fresh: bool = False,
        limit: int | None = None,
        precision: float = PRECISION,
    ) -> None:
        check_precision(precision)
        options = dict(options)
        n = options.pop("n", None)
        if type(runs) is not int or not 1 <= runs <= MOST_RUNS:
            raise ValueError(f"runs must be a whole number from 1 to {MOST_RUNS:,}, not {runs!r}.")
        if limit is not None and (type(limit) is not int or limit < 1):
            raise ValueError(f"limit must be a whole number from 1 up, not {limit!r}.")
        check({} if n is None else {"n": n}, ModelOptions)
        self._rule = n if isinstance(n, Adaptive) else Adaptive() if n is None else Adaptive(n)
        self._runs, self._fresh, self._limit = runs, fresh, limit
        self._answer, self._precision, self._is_fixed = answer, precision, isinstance(n, int)
        voting = {name: options[name] for name in VoteOptions.__annotations__ if name in options}
        check(voting, VoteOptions)
        self._voting = cast(VoteOptions, voting)
        self._notes: list[str] = []
        if options.get("judge"):
            self._notes.append("The judge is not asked here, so no figure covers it.")
        #: Hears how a provider's batch jobs are going.
        self.tell: Callable[[str], object] = log.info
        self.graders: list[Grader] = []
        self._job, self._mode = None, 0o666
        if model is not None:
            # Logprobs are asked for whatever the weighting, as the report compares the two.
            weighting = "logprob" if options.get("weighting") == "logprob" else "auto"
            own = options | {"weighting": weighting, "judge": None}
            self._job = Job(model, answer, own | {"n": self._rule.max * (runs if fresh else 1)})
        elif unused := sorted(options.keys() - voting.keys()):
            raise ValueError(f"{unused[0]} applies to drawing samples, so it needs a model.")

    def load(self, dataset: object, columns: Columns, encoding: str | None = None) -> None:
        """Read the data set and every gold answer, before anything is paid for."""
        recorded = self._job is None
        if isinstance(dataset, str | os.PathLike) and Path(dataset).is_file():
            self._mode = mode_like(Path(dataset))
        cases, blank = load(
            dataset, columns, recorded=recorded, limit=self._limit, encoding=encoding
        )
        if blank:
            self._notes.append(f"Rows with no question are left out: {len(blank):,}. {blank[0]}")
        self.graders = [Grader(case, self._answer, self._voting.get("fields")) for case in cases]
        if unread := [grader.case for grader in self.graders if not grader.is_readable]:
            problem = f"{unread[0].place}: {unread[0].gold!r:.60} does not read as an answer"
            if len(unread) == len(cases):
                raise ValueError(f"{problem}, nor does any other gold value. Check the column.")
            if not recorded:
                raise ValueError(
                    f"{problem}, so it cannot be graded. Shorten it, or remove the row. Rows like "
                    f"it: {len(unread):,}."
                )
            self._notes.append(f"{problem}. Questions like it count as wrong: {len(unread):,}.")

    async def run(
        self,
        save: Callable[[Job], FilePath | None],
        announce: Callable[[Forecast], object] = lambda forecast: None,
        *,
        progress: bool,
    ) -> Report:
        """`save` names the file for the samples, and `announce` hears what is to come."""
        graders, usage = self.graders, Usage()
        if self._job is None:
            self._fit_to_recording([grader.case for grader in graders])
        else:
            with self._job as job:
                await job.start()
                if (path := save(job)) is not None:
                    job.save_to(path, self._mode)
                drawing = Drawing(job, [grader.case for grader in graders])
                announce(drawing.forecast)
                await job.fetch_batches(
                    lambda: (each.case.prompt or "" for each in graders), self.tell
                )
                await drawing.run(progress=progress)
            graders, usage = self._answered(drawing), job.usage
        for grader in graders:
            await grader.read()
        tokens = fmean(rough_tokens(str(grader.case.prompt or "")) for grader in graders)
        costs = Costs(self._job.examples if self._job else (), tokens)
        scoring = Scoring(
            graders, self._rule, self._is_fixed, self._runs, self._fresh, self._voting, costs
        )
        facts = {"failed": len(self.graders) - len(graders), "precision": self._precision}

        def score() -> Report:
            with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
                return runner.run(scoring.report(self._notes, usage=usage, **facts))

        return await in_thread(score)

    def _answered(self, drawing: Drawing) -> list[Grader]:
        self._notes += list(drawing.notes)[:5]
        if drawing.lost:
            self._notes.append(
                f"Samples left out of their pools: {len(drawing.lost):,}. One {drawing.lost[0]}"
            )
        if drawing.errors:
            first = min(drawing.errors)
            if len(drawing.errors) == len(self.graders):
                raise drawing.errors[first]
            self._notes.append(
                f"{len(drawing.errors):,} of {len(self.graders):,} questions failed, and are left "
                f"out. {self.graders[first].case.place}: {describe(drawing.errors[first])}"
            )
        return [each for place, each in enumerate(self.graders) if place not in drawing.errors]

    def _fit_to_recording(self, cases: list[Case]) -> None:
        share = self._runs if self._fresh else 1
        sizes = [len(case.samples) // share for case in cases]
        if min(sizes) == 0:
            raise ValueError(f"{share} fresh runs need at least {share} samples for each question.")
        n = min(self._rule.max, max(sizes))
        if n < self._rule.max != Adaptive().max:
            self._notes.append(f"The recording has samples for no vote larger than {n}.")
        self._rule = replace(self._rule, max=n)
        if short := sum(size < n for size in sizes):
            self._notes.append(
                f"{short:,} questions have under {n} samples, and use what they have."
            )
