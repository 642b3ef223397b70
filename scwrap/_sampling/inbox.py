"""The samples of a vote that have arrived. Each is read once."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol

from scwrap._answers.reading import Reading, broken
from scwrap._options import PollOptions
from scwrap._sample import Missing, Sample
from scwrap._sampling.caller import as_caller, callers_thread
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides

# Reading a reply this long, in characters, takes milliseconds.
LONG_TO_READ = 20_000


class SampleReader(Protocol):
    #: Whether it runs any of the caller's code.
    calls_out: bool

    def read(self, sample: Sample) -> Reading | Awaitable[Reading]: ...


class Inbox:
    """`check` may mark a sample as invalid before it is read. `on_paid` saves it."""

    def __init__(
        self,
        reader: SampleReader,
        options: PollOptions,
        check: Callable[[int, Sample], Sample] | None = None,
        on_paid: Callable[[int, Sample], None] | None = None,
    ) -> None:
        self.samples: dict[int, ReadSample] = {}
        #: The options to count with. A weighting function is called once for each sample.
        self.options = options
        self._reader, self._check, self._on_paid = reader, check, on_paid
        self._on_sample = options.get("on_sample")
        self._unread: dict[int, Sample] = {}
        self._readings: dict[int, tuple[Sample, Reading | Awaitable[Reading]]] = {}
        self._sides: Sides | None = None
        self._long_reads = asyncio.Lock()
        self._weights: dict[int, float] = {}
        self._weigh = rule if callable(rule := options.get("weighting")) else None
        if self._weigh:
            weights = self._weights
            self.options = options | {"weighting": lambda sample: weights[id(sample)]}

    def in_order(self) -> list[ReadSample]:
        return [self.samples[index] for index in sorted(self.samples)]

    def sides(self) -> Sides:
        """How the vote stands. It is worked out again only once another sample has arrived."""
        if self._sides is None or len(self._sides.samples) != len(self.samples):
            self._sides = Sides(self.in_order(), self.options)
        return self._sides

    def receive(self, index: int, sample: Sample | Missing) -> None:
        """Take a sample in, so that it is kept even if the vote ends before it is read."""
        if isinstance(sample, Sample):
            self._unread[index] = sample
            if self._on_paid:
                self._on_paid(index, sample)

    async def read(self, index: int, sample: Sample | Missing) -> ReadSample:
        if isinstance(sample, Missing):
            self.samples[index] = self.stand_in(index, sample)
            return self.samples[index]
        if len(sample.text) > LONG_TO_READ:
            async with self._long_reads:  # One at a time, with other work between them.
                await asyncio.sleep(0)
        if self._reader.calls_out or self._check:
            sample, reading = await as_caller(self._reading, index, sample)
        else:
            sample, reading = self._reading(index, sample)
        if not isinstance(reading, Reading):
            reading = await reading
        if self._weigh and reading.takes_a_side:
            self._weights[id(sample)] = await as_caller(self._weigh, sample)
        self._unread.pop(index, None)
        self.samples[index] = ReadSample(index, sample, reading)
        return self.samples[index]

    async def report(self, read: ReadSample) -> None:
        if self._on_sample:
            called = await as_caller(self._on_sample, read.ballot())
            if inspect.isawaitable(called):
                await called

    async def read_the_rest(self) -> None:
        """The time is up, so only what can be read without a wait is."""
        may_be_slow = self._reader.calls_out and callers_thread.get() is not None
        for index, sample in sorted(self._unread.items()):
            if may_be_slow and self.samples and index not in self._readings:
                continue
            if isinstance((await as_caller(self._reading, index, sample))[1], Reading):
                await self.report(await self.read(index, sample))

    def stand_in(self, index: int, missing: Missing) -> ReadSample:
        """An abstention. It has the sample's text, if that came too late to be read."""
        sample = replace(self._unread.get(index, Sample("")), error=str(missing))
        return ReadSample(index, sample, broken(str(missing)), missing)

    def _reading(self, index: int, sample: Sample) -> tuple[Sample, Reading | Awaitable[Reading]]:
        if index not in self._readings:
            checked = self._check(index, sample) if self._check else sample
            self._readings[index] = checked, self._reader.read(checked)
        return self._readings[index]
