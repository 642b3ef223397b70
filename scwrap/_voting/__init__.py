"""From read samples to a result. Pure: no I/O and no asyncio."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Unpack

from scwrap._answers import Reader, Reading
from scwrap._options import Prompt, VoteOptions
from scwrap._result import Entry, Result
from scwrap._sample import Ballot, Sample, as_sample
from scwrap._stopping import Standing, confidence


@dataclass(frozen=True, slots=True)
class Paper:
    index: int
    sample: Sample
    reading: Reading
    counted: bool = True


def ballot(paper: Paper) -> Ballot:
    own = {f.name: getattr(paper.sample, f.name) for f in fields(Sample)}
    return Ballot(**own, index=paper.index, answer=paper.reading.value, reason=paper.reading.reason)


def _tally(papers: Sequence[Paper]) -> list[tuple[Any, int]]:
    return Counter(p.reading.value for p in papers if p.reading.reason is None).most_common()


def standing(papers: Sequence[Paper], options: VoteOptions) -> Standing:
    counts = tuple(n for _, n in _tally(papers))
    first, second = (*counts, 0, 0)[:2]
    return Standing(counts, len(papers), first - second)


def count(papers: Sequence[Paper], options: VoteOptions, *, pick: int | None = None) -> Result[Any]:
    tally = _tally(papers)
    answer = tally[0][0] if tally else None
    winner = next(i for i, p in enumerate(papers) if p.reading.value == answer)
    counts, drawn = tuple(n for _, n in tally), sum(p.counted for p in papers)
    return Result(
        answer=answer,
        text=papers[winner].sample.text,
        tally=tuple(Entry(a, n, n) for a, n in tally),
        samples=tuple(map(ballot, papers)),
        winner=winner,
        agreement=counts[0] / drawn if counts else 0.0,
        tied=len(counts) > 1 and counts[0] == counts[1],
        confidence=confidence(counts, drawn),
        weighting="majority",
    )


def judge_prompt(prompt: Prompt | None, papers: Sequence[Paper]) -> str:
    raise NotImplementedError


def read_verdict(reply: str, papers: Sequence[Paper]) -> int | None:
    raise NotImplementedError


def vote(
    samples: Iterable[str | Sample],
    *,
    prompt: Prompt | None = None,
    answer: Any = None,
    **options: Unpack[VoteOptions],
) -> Result[Any]:
    reader = Reader(prompt, answer, options.get("fields"))
    papers = []
    for index, sample in enumerate(map(as_sample, samples)):
        reading = reader.read(sample)
        assert isinstance(reading, Reading)
        papers.append(Paper(index, sample, reading))
    return count(papers, options)
