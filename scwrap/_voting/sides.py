"""Which side leads, from coarse to fine. Cheap enough to run as each sample lands."""

from collections.abc import Sequence
from dataclasses import replace

from scwrap._answers.reading import Kind, Reading, broken, invalid
from scwrap._options import VoteOptions
from scwrap._voting.ranking import Ranking
from scwrap._voting.read_sample import Group, ReadSample, grouped
from scwrap._voting.records import Records
from scwrap._voting.stopping import Decision
from scwrap._voting.texts import Scores, Texts
from scwrap._voting.weights import weigh


class Sides:
    """The `kind` of reply that won, the `ranking` of its samples, and the `decisions` on the way.

    There is no ranking if no sample took a side.
    """

    def __init__(self, samples: Sequence[ReadSample], options: VoteOptions) -> None:
        self.is_median = options.get("aggregate") == "median"
        self.samples = _without_odd_endings(
            list(map(_as_score, samples)) if self.is_median else samples
        )
        self.drawn = sum(sample.is_counted for sample in samples)
        self.voters = [sample for sample in self.samples if sample.reading.takes_a_side]
        self.weights = weigh(self.voters, options)
        self.decisions: list[Decision] = []
        leading = self._leading()
        self.kind = leading[0].reading.kind if leading else Kind.BROKEN
        self.ranking = self._rank(leading) if leading else None
        self.decisions += self.ranking.decisions if self.ranking else ()
        if self.weights.scheme == "length":
            self.decisions = list(map(_counting_weights, self.decisions))

    @property
    def winner(self) -> ReadSample:
        return self.ranking.winner if self.ranking else max(self.samples, key=_usefulness)

    @property
    def winning_reading(self) -> Reading:
        """What the vote says: the winner's reading, in whatever unit its group gives."""
        group = self.ranking.groups[0].members if isinstance(self.ranking, Texts) else ()
        return max((each.reading for each in (self.winner, *group)), key=lambda r: r.details)

    @property
    def agreement(self) -> float:
        return self.ranking.agreement(self.drawn) if self.ranking else 0.0

    @property
    def margin(self) -> float:
        """Fewer further votes than this cannot change the outcome."""
        margins = [decision.margin for decision in self.decisions]
        return 0.0 if self.weights.scheme in ("custom", "length") else min(margins, default=0.0)

    def _leading(self) -> list[ReadSample]:
        """By count: to act or not, then to decline or not, then a record or text."""
        # A reply that does not fit `answer=` still chose not to call a tool.
        whole = [sample for sample in self.samples if sample.reading.kind is not Kind.BROKEN]
        if len({sample.reading.kind for sample in whole}) < 2:
            return self.voters
        side = [s for s in self._larger_side(whole, Kind.ACTION) if s.reading.takes_a_side]
        return self._larger_side(self._larger_side(side, Kind.DECLINE), Kind.RECORD)

    def _larger_side(self, samples: list[ReadSample], kind: Kind) -> list[ReadSample]:
        sides = grouped(samples, lambda sample: sample.reading.kind is kind)
        if len(sides) == 2:
            # An unread reply may be a decline in other words.
            is_wording = kind is Kind.DECLINE and any(s.reading.is_unread for s in samples)
            self.decisions.append(Decision.by_count(map(len, sides), is_wording=is_wording))
        return max(sides, key=len, default=[])

    def _rank(self, samples: list[ReadSample]) -> Ranking:
        weights = self.weights.of
        if self.kind is Kind.ACTION:
            calls = Ranking(samples, weights)
            by_tools = calls.ranked(map(Group, grouped(samples, lambda s: s.reading.tools)))
            self.decisions.append(calls.decision(by_tools))
            return Records(by_tools[0].members, weights, is_median=self.is_median)
        if self.kind is Kind.RECORD:
            return Records(samples, weights, is_median=self.is_median)
        if self.kind is Kind.DECLINE:
            return Ranking(samples, weights)
        if self.is_median:
            return Scores(samples, weights)
        declines = [sample for sample in self.voters if sample.reading.kind is Kind.DECLINE]
        texts = Texts(samples, weights, declines)
        if not texts.is_declined:
            return texts
        self.kind, self.decisions = Kind.DECLINE, self.decisions + texts.decisions
        ranking = Ranking(declines, weights)
        ranking.decisions = []
        return ranking


def _counting_weights(decision: Decision) -> Decision:
    counts = tuple(round(weight, 9) for weight in decision.weights)
    return decision._replace(counts=counts or decision.counts)


def _without_odd_endings(samples: Sequence[ReadSample]) -> Sequence[ReadSample]:
    """An ending that we do not know may be a fault, or this server's word for a normal one."""
    odd = {sample for sample in samples if sample.sample.odd_ending}
    if not odd or not any(s.reading.takes_a_side for s in samples if s not in odd):
        return samples
    return [
        replace(s, reading=broken(f"ended with {s.sample.odd_ending!r}")) if s in odd else s
        for s in samples
    ]


def _as_score(sample: ReadSample) -> ReadSample:
    """For a median, a record of one number is that number, and text with none is invalid."""
    reading = sample.reading
    if reading.number is not None:
        return replace(sample, reading=replace(reading, kind=Kind.TEXT, key=reading.number))
    return replace(sample, reading=invalid("not a number")) if reading.kind is Kind.TEXT else sample


def _usefulness(read: ReadSample) -> tuple[bool, ...]:
    sample = read.sample
    has_content = bool(sample.text.strip() or sample.tool_calls)
    is_invalid = read.reading.kind is Kind.INVALID
    return not read.missing, is_invalid, not sample.error, has_content, not sample.truncated
