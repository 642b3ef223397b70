"""Reading a question's samples, once each, and telling right answers from wrong."""

import inspect
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import get_origin

from scwrap._answers import Grade, Reader, Reading
from scwrap._evaluation.cases import Case, statement
from scwrap._sample import Ballot, Sample
from scwrap._voting import Paper, standing


class Grader:
    """An answer is right if a vote would count it together with the gold answer."""

    def __init__(self, case: Case, answer: object, fields: Sequence[str] | None) -> None:
        self.case = case
        self.papers: list[Paper] = []
        self.greedy: Paper | None = None
        answer = case.answer if answer is None else answer
        self._reader = Reader(case.prompt, answer, fields)
        self._is_function = callable(answer) and not (
            isinstance(answer, type) or get_origin(answer)
        )
        # A function or a pattern reads replies, not gold answers, so its values are compared.
        is_own = self._is_function or isinstance(answer, re.Pattern)
        self._by_value = Reader(case.prompt) if is_own else None
        gold = _read(self._by_value or self._reader, case.gold)
        if gold.reason and answer is not None and not is_own:
            raise ValueError(f"{case.place}: the gold answer {case.gold!r:.60} is {gold.reason}.")
        self.is_readable = gold.reason is None or is_own
        self._gold = gold
        self._numbers: dict[Hashable, int] = {}
        self._verdicts: dict[Hashable, bool] = {}

    async def read(self) -> None:
        known: dict[Hashable, Reading] = {}

        async def paper(index: int, sample: Sample) -> Paper:
            said = sample.text, sample.truncated, sample.error, sample.tool_calls
            if said not in known:
                reader = self._reader
                if self._is_function and isinstance(sample, Ballot):
                    # The function has read this one already, and may be costly.
                    reader = Reader(None, lambda _: sample.answer)
                reading = reader.read(sample)
                reading = await reading if inspect.isawaitable(reading) else reading
                known[said] = self._marked(reading)
            return Paper(index, sample, known[said])

        self.papers = [await paper(*pair) for pair in enumerate(self.case.samples)]
        if self.case.greedy is not None:
            self.greedy = await paper(0, self.case.greedy)

    def is_right(self, reading: Reading) -> bool:
        return reading.reason is None and self._verdicts[reading.key, reading.unit]

    def _marked(self, reading: Reading) -> Reading:
        """Its key becomes a small number, as thousands of votes will hash it."""
        if reading.key is None and reading.reason is not None:
            return reading
        number = self._numbers.setdefault(reading.key, len(self._numbers))
        if (number, reading.unit) not in self._verdicts:
            self._verdicts[number, reading.unit] = self._matches(reading)
        return replace(reading, key=number)

    def _matches(self, reading: Reading) -> bool:
        if self._by_value is None:
            return _same(reading, self._gold)
        is_identical = statement(reading.value) == statement(self.case.gold)
        return is_identical or _same(_read(self._by_value, reading.value), self._gold)


def _read(reader: Reader, value: object) -> Reading:
    reading = reader.read(Sample(statement(value)))
    assert isinstance(reading, Reading)
    return reading


def _same(first: Reading, second: Reading) -> bool:
    pair = [
        Paper(index, Sample(""), replace(reading, grade=Grade.FIRM, fields={}, tools=frozenset()))
        for index, reading in enumerate((first, second))
    ]
    return standing(pair, {"weighting": "majority"}).counts == (2,)
