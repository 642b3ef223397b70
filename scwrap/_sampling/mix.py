"""Several models that share one vote."""

from collections.abc import Sequence
from dataclasses import replace

from scwrap._result import Note
from scwrap._sample import Missing, Sample
from scwrap._sampling.source import Order, Source


class Mix(Source):
    """The models take turns: of k, the first has samples 0, k, 2k and so on."""

    def __init__(self, members: Sequence[Source], names: Sequence[str | None]) -> None:
        """A model with no name here goes by the one that its samples give."""
        super().__init__()
        self._members, self._names = members, names
        self.history = members[0].history
        self.has_few_slots = any(member.has_few_slots for member in members)
        self.hung_after = max(member.hung_after or 0 for member in members) or None
        for member in members:
            member.bill.total = self.bill

    @property
    def members(self) -> Sequence[Source]:
        return self._members

    def name_of(self, place: int) -> str:
        return self._names[place] or f"model {place + 1}"

    async def prepare(self) -> None:
        for member in self._members:
            await member.prepare()

    async def draw(self, order: Order) -> Sequence[Sample | Missing]:
        place = order.indices.start % len(self._members)
        return self._named(await self._members[place].draw(order), place)

    def samples_per_request(self) -> int:
        return min(member.samples_per_request() for member in self._members)

    def prompt_tokens(self) -> int:
        return self._members[0].prompt_tokens()

    def finished_part(self, order: Order) -> Sequence[Sample | Missing]:
        place = order.indices.start % len(self._members)
        return self._named(self._members[place].finished_part(order), place)

    def notes(self) -> Sequence[Note]:
        own = (note for member in self._members for note in member.notes())
        return list(dict.fromkeys((*super().notes(), *own)))

    def _named(self, samples: Sequence[Sample | Missing], place: int) -> list[Sample | Missing]:
        def named(sample: Sample) -> Sample:
            name = self._names[place] or sample.model or self.name_of(place)
            return sample if sample.model == name else replace(sample, model=name)

        return [named(each) if isinstance(each, Sample) else each for each in samples]


class Unreachable(Source):
    """Stands in for a model whose server did not answer when the vote was set up."""

    def __init__(self, error: Exception) -> None:
        super().__init__()
        self._error = error

    async def draw(self, order: Order) -> Sequence[Sample | Missing]:
        self.lasting_error = self._error
        raise self._error
