"""A sample with its reading, and the groups that samples form."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from scwrap._answers.reading import Reading
from scwrap._answers.wording import Wording
from scwrap._sample import Ballot, Missing, Sample

_SAMPLE_FIELDS = tuple(field.name for field in fields(Sample))


@dataclass(frozen=True, slots=True, eq=False)
class ReadSample:
    """One launched sample. `missing` says why its place is empty, if it is."""

    index: int
    sample: Sample
    reading: Reading
    missing: Missing | None = None

    @property
    def is_counted(self) -> bool:
        return self.missing is None or self.missing.is_counted

    @property
    def wording(self) -> Wording:
        return self.reading.wording or Wording(self.sample.text)

    def ballot(self, weight: float | None = None, shared_answer: object = None) -> Ballot:
        """The sample as a caller sees it. An unread one may have the answer of its group."""
        own: dict[str, Any] = {name: getattr(self.sample, name) for name in _SAMPLE_FIELDS}
        answer = shared_answer if self.reading.reason else self.reading.value
        reason = self.reading.reason if answer is None else None
        if weight is None:  # Until the vote is counted, each side taken weighs 1.
            weight = float(self.reading.takes_a_side)
        return Ballot(**own, index=self.index, answer=answer, weight=weight, reason=reason)


class Group(NamedTuple):
    """Samples that agree, in launch order."""

    members: list[ReadSample]
    term: Hashable = None  # What its unread members have in common.
    is_rest: bool = False  # It is all the unread replies that agree with no other.

    @property
    def size(self) -> int:
        return len(self.members)


def grouped(
    samples: Iterable[ReadSample], key: Callable[[ReadSample], Hashable]
) -> list[list[ReadSample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[key(sample)].append(sample)
    return list(groups.values())
