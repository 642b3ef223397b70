"""From graded pools to the figures of a report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from scwrap._datasets.questions import words_of
from scwrap._evaluation.costs import Costs
from scwrap._evaluation.grading import Grader
from scwrap._evaluation.intervals import interval
from scwrap._evaluation.lengths import try_lengths
from scwrap._evaluation.replay import Mark, Replay, Replayed
from scwrap._evaluation.report import Gain, Outcome, Report, Score
from scwrap._evaluation.thresholds import Verdict, bands
from scwrap._options import Adaptive, VoteOptions
from scwrap._voting.count import count
from scwrap._voting.sides import Sides

SIZES = (1, 5, 10, 20, 40)
MOST_REASONS = 5
MOST_MODELS = 8
BANDS = 10

Marks = dict[tuple[str, int], Sequence[Mark | None]]


@dataclass(frozen=True, slots=True)
class Scoring:
    """With `is_fixed`, the rule in use is a vote of all `rule.max` samples."""

    graders: Sequence[Grader]
    rule: Adaptive
    is_fixed: bool
    runs: int
    fresh: bool
    options: VoteOptions
    costs: Costs

    async def report(self, notes: list[str], **rest: Any) -> Report:
        graders, options, n = self.graders, self.options, self.rule.max
        models = _models_in(graders)
        replays = self._replays(models)
        pools = [count(Sides(grader.samples[:n], options)) for grader in graders]
        has_weights = any(pool.result.weighting != "majority" for pool in pools)
        default = "weighted" if has_weights else "majority"
        marks = self._marks(replays, has_weights, notes, is_mix=bool(models))

        in_batches = [await replay.votes(self.rule, options) for replay in replays]
        marks["adaptive", n] = list(map(Replay.mark, replays, in_batches))
        scores = {key: _score(*key, list(filter(None, each))) for key, each in marks.items()}
        in_use = [await x.votes(n, options) for x in replays] if self.is_fixed else in_batches
        own = list(map(Replay.mark, replays, in_use))
        verdicts = await self._verdicts(replays, in_use, in_batches)
        single = [Replayed(False, 0, [read], 1, True) for x in replays for read in x.pool]

        reasons = Counter(sample.reason for pool in pools for sample in pool.result.samples)
        drawn = reasons.total()
        del reasons[None]
        return Report(
            accuracy=scores[default, n].accuracy,
            interval=scores[default, n].interval,
            method=default,
            n=n,
            runs=self.runs,
            fresh=self.fresh,
            questions=len(graders),
            scores=tuple(scores.values()),
            gains=tuple(
                _gain(name, marks[default, n], marks[name, size])
                for name, size in (("greedy", 1), ("one sample", 1), ("majority", n))
                if (name, size) in marks and name != default
            ),
            settings=self._settings(),
            in_use=self._priced("fixed" if self.is_fixed else "adaptive", n, own, in_use),
            gain=_gain("one sample", own, marks["one sample", 1]),
            call_cost=self.costs.of(single),
            **await self._each_alone(models, own),
            lengths=await try_lengths(replays, in_use, n if self.is_fixed else self.rule, options),
            verdicts=verdicts,
            by_confidence=bands(next(iter(verdicts.values())), BANDS),
            abstained=reasons.total() / drawn,
            abstentions={str(why): times for why, times in reasons.most_common(MOST_REASONS)},
            outcomes=tuple(
                Outcome(
                    words_of(grader.case.prompt),
                    grader.case.gold,
                    result.answer,
                    grader.is_right(sides.winning_reading),
                    result.agreement,
                )
                for grader, (result, sides, _) in zip(graders, pools, strict=True)
            ),
            notes=tuple(notes),
            **rest,
        )

    def _replays(self, models: Sequence[str]) -> list[Replay]:
        n, runs = self.rule.max, self.runs
        return [Replay(each, n, runs, fresh=self.fresh, models=models) for each in self.graders]

    def _marks(
        self, replays: Sequence[Replay], has_weights: bool, notes: list[str], *, is_mix: bool
    ) -> Marks:
        """The paper's rows."""
        options, n = self.options, self.rule.max
        ways: dict[str, VoteOptions] = {"majority": options | {"weighting": "majority"}}
        samples = (read.sample for replay in replays for read in replay.pool)
        is_turned_off = options.get("weighting") == "majority" and not is_mix
        if has_weights:
            ways["weighted"] = options
        elif is_turned_off and any(sample.mean_logprob is not None for sample in samples):
            ways["weighted"] = options | {"weighting": "auto"}
        elif not is_mix:
            notes.append("The samples have no logprobs, so there is no weighted vote.")
        greedy = [replay.greedy() for replay in replays]
        marks: Marks = {("greedy", 1): greedy} if any(greedy) else {}
        if any(greedy) and not all(greedy):
            notes.append(
                f"The greedy row leaves out {greedy.count(None)} questions that have none."
            )
        marks["one sample", 1] = single = [replay.single() for replay in replays]
        for method, own in ways.items():
            for size in [*(size for size in SIZES if size < n), n]:
                marks[method, size] = single if size == 1 else [x.fixed(size, own) for x in replays]
        return marks

    async def _verdicts(
        self,
        replays: Sequence[Replay],
        in_use: Sequence[Sequence[Replayed]],
        in_batches: Sequence[Sequence[Replayed]],
    ) -> dict[str, tuple[Verdict, ...]]:
        """Of each question's first run alone, as further runs are not further evidence."""
        by_rule = {"fixed": [votes[0] for votes in in_use]} if self.is_fixed else {}
        by_rule["batch"] = [votes[0] for votes in in_batches]
        by_rule["waiting"] = [
            await replay.vote(replay.runs[0], self.rule, self.options, self.costs.together)
            for replay in replays
        ]
        return {
            rule: tuple(Verdict(vote.confidence, vote.right) for vote in votes)
            for rule, votes in by_rule.items()
        }

    async def _each_alone(self, models: Sequence[str], mixed: Sequence[Mark]) -> dict[str, Any]:
        """How each model does by itself, and what the mix gains over that."""
        scores, gains = [], []
        for model in models:
            places = [i for i, grader in enumerate(self.graders) if model in _names(grader)]
            n = -(-self.rule.max // len(models))
            alone = replace(
                self, graders=[self.graders[i] for i in places], rule=replace(self.rule, max=n)
            )
            replays = alone._replays([model])
            votes = [
                await x.votes(n if self.is_fixed else alone.rule, self.options) for x in replays
            ]
            marks = list(map(Replay.mark, replays, votes))
            scores.append(self._priced(model, n, marks, votes))
            gains.append(_gain(model, [mixed[place] for place in places], marks))
        return {"models": tuple(scores), "gains_over_models": tuple(gains)}

    def _priced(
        self, method: str, n: int, marks: Sequence[Mark], votes: Sequence[Sequence[Replayed]]
    ) -> Score:
        cost = self.costs.of([vote for each in votes for vote in each])
        return replace(_score(method, n, marks), cost=cost)

    def _settings(self) -> dict[str, str]:
        """As Python, the options of the vote that differ from the defaults."""
        settings = {}
        if self.is_fixed:
            settings["n"] = str(self.rule.max)
        elif self.rule != Adaptive():
            changed = [
                x for x in self.rule.__slots__ if getattr(self.rule, x) != getattr(Adaptive(), x)
            ]
            arguments = ", ".join(f"{name}={getattr(self.rule, name)!r}" for name in changed)
            settings["n"] = f"scwrap.Adaptive({arguments.replace('=inf', '=math.inf')})"
        for name in ("weighting", "aggregate", "fields"):
            if (value := self.options.get(name)) not in (None, "auto", "mode"):
                settings[name] = getattr(value, "__name__", None) or repr(value).replace("'", '"')
        return settings


def _names(grader: Grader) -> list[str | None]:
    return list(dict.fromkeys(read.sample.model for read in grader.samples))


def _models_in(graders: Sequence[Grader]) -> list[str]:
    """Those that share the votes, if several do. A name that changes in mid-run is one model."""
    each = list(map(_names, graders))
    names = list(dict.fromkeys(name for own in sorted(each, key=len, reverse=True) for name in own))
    is_shared = 2 * sum(len(own) > 1 for own in each) > len(each)
    is_mix = is_shared and None not in names and len(names) <= MOST_MODELS
    return list(map(str, names)) if is_mix else []


def _score(method: str, n: int, marks: Sequence[Mark]) -> Score:
    right = [mark.right for mark in marks]
    tokens = [mark.tokens for mark in marks if mark.tokens is not None]
    cost = fmean(tokens) if len(tokens) == len(marks) else None
    return Score(method, n, fmean(right), interval(right), fmean(m.samples for m in marks), cost)


def _gain(over: str, ours: Sequence[Mark | None], theirs: Sequence[Mark | None]) -> Gain:
    """Paired by question, which tells a gain from noise far sooner than two intervals do."""
    changes = [a.right - b.right for a, b in zip(ours, theirs, strict=True) if a and b]
    return Gain(over, fmean(changes), interval(changes, lowest=-1.0))
