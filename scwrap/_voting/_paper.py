"""A sample with its reading, and the ballot that it becomes."""

from dataclasses import dataclass, fields
from typing import Any

from scwrap._answers import Reading
from scwrap._sample import Ballot, Sample

_SAMPLE_FIELDS = tuple(field.name for field in fields(Sample))


@dataclass(frozen=True, slots=True, eq=False)
class Paper:
    """One launched sample. It is not `counted` if it was cancelled once the vote was settled."""

    index: int
    sample: Sample
    reading: Reading
    counted: bool = True


def ballot(paper: Paper, weight: float = 1.0, reason: str | None = None) -> Ballot:
    """The paper as a caller sees it. Until the vote is counted, each answer weighs 1."""
    reason = reason or paper.reading.reason
    own: dict[str, Any] = {name: getattr(paper.sample, name) for name in _SAMPLE_FIELDS}
    if reason:
        return Ballot(**own, index=paper.index, reason=reason)
    return Ballot(**own, index=paper.index, answer=paper.reading.value, weight=weight)
