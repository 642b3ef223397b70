"""Reading a question's samples, once each, and telling right answers from wrong."""

import inspect
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import get_origin

from scwrap._answers.reader import Reader
from scwrap._answers.reading import Kind, Reading
from scwrap._evaluation.cases import Case, statement
from scwrap._sample import Ballot, Sample
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides


class Grader:
    """An answer is right if a vote would count it together with the gold answer."""

    def __init__(self, case: Case, answer: object, fields: Sequence[str] | None) -> None:
        self.case = case
        self.samples: list[ReadSample] = []
        self.greedy: ReadSample | None = None
        answer = case.answer if answer is None else answer
        self._reader = Reader(case.prompt, answer, fields)
        self._is_function = callable(answer) and not (
            isinstance(answer, type) or get_origin(answer)
        )
        # A function or a pattern reads replies, not gold answers, so its values are compared.
        is_own = self._is_function or isinstance(answer, re.Pattern)
        self._by_value = Reader(case.prompt) if is_own else None
        reader = self._by_value or self._reader
        golds = [_read(reader, each) for each in _accepted(case.gold, reader)]
        self._golds = [gold for gold in golds if gold.reason is None or gold.kind is Kind.DECLINE]
        if not self._golds and answer is not None and not is_own:
            problem = f"the gold answer {case.gold!r:.60} is {golds[0].reason}"
            raise ValueError(f"{case.place}: {problem}.")
        self.is_readable = bool(self._golds) or is_own
        self._golds = self._golds or golds
        # By each reading's id, which holding the reading keeps from being used again.
        self._verdicts: dict[int, tuple[Reading, bool]] = {}

    async def read(self) -> None:
        known: dict[Hashable, Reading] = {}

        async def read_one(index: int, sample: Sample) -> ReadSample:
            said = sample.text, sample.truncated, sample.error, sample.tool_calls
            if said not in known:
                reader = self._reader
                if self._is_function and isinstance(sample, Ballot):
                    # The function has read this one already, and may be costly.
                    reader = Reader(None, lambda _: sample.answer)
                reading = reader.read(sample)
                reading = await reading if inspect.isawaitable(reading) else reading
                known[said] = reading
            return ReadSample(index, sample, known[said])

        self.samples = [await read_one(*pair) for pair in enumerate(self.case.samples)]
        if self.case.greedy is not None:
            self.greedy = await read_one(0, self.case.greedy)

    def is_right(self, reading: Reading) -> bool:
        if id(reading) not in self._verdicts:
            self._verdicts[id(reading)] = reading, self._matches(reading)
        return self._verdicts[id(reading)][1]

    def _matches(self, reading: Reading) -> bool:
        if self._by_value is None or reading.reason:
            return any(_same(reading, gold) for gold in self._golds)
        accepted = _accepted(self.case.gold, self._by_value)
        if any(statement(reading.value) == statement(each) for each in accepted):
            return True
        return any(_same(_read(self._by_value, reading.value), gold) for gold in self._golds)


def _accepted(gold: object, reader: Reader) -> list[object]:
    """A list may be the answer itself, and is the only one if several labels are asked for."""
    if not isinstance(gold, list):
        return [gold]
    is_whole = isinstance(_read(reader, gold).value, set) or any(isinstance(x, dict) for x in gold)
    return [gold] if is_whole else [*gold, gold]


def _read(reader: Reader, value: object) -> Reading:
    reading = reader.read(Sample(statement(value)))
    assert isinstance(reading, Reading)
    return reading


def _same(reading: Reading, gold: Reading) -> bool:
    if reading.kind is Kind.ACTION and not isinstance(reading.value, list | None):
        reading = replace(reading, kind=Kind.RECORD)  # A Pydantic model, given as a tool call.
    pair = [ReadSample(index, Sample(""), each) for index, each in enumerate((gold, reading))]
    ranking = Sides(pair, {"weighting": "majority"}).ranking
    return ranking is not None and ranking.groups[0].size == 2 and not ranking.groups[0].is_rest
