"""Voting on samples that are already in hand."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, Unpack, overload

from scwrap._answers.reader import Reader
from scwrap._answers.reading import Reading
from scwrap._messages import Prompt
from scwrap._options import SyncAnswer, VoteOptions, check
from scwrap._result import Result
from scwrap._sample import Sample, as_sample
from scwrap._sampling.observers import tell
from scwrap._voting.count import count
from scwrap._voting.read_sample import ReadSample
from scwrap._voting.sides import Sides

T = TypeVar("T")
Samples = Iterable[str | Sample]


@overload
def vote(
    samples: Samples,
    *,
    prompt: Prompt | None = None,
    answer: re.Pattern[str],
    **options: Unpack[VoteOptions],
) -> Result[str]: ...
@overload
def vote(
    samples: Samples,
    *,
    prompt: Prompt | None = None,
    answer: type[T],
    **options: Unpack[VoteOptions],
) -> Result[T]: ...
@overload
def vote(
    samples: Samples,
    *,
    prompt: Prompt | None = None,
    answer: SyncAnswer[T],
    **options: Unpack[VoteOptions],
) -> Result[T]: ...
@overload
def vote(
    samples: Samples,
    *,
    prompt: Prompt | None = None,
    answer: object = None,
    **options: Unpack[VoteOptions],
) -> Result[Any]: ...
def vote(
    samples: Samples,
    *,
    prompt: Prompt | None = None,
    answer: object = None,
    **options: Unpack[VoteOptions],
) -> Result[Any]:
    """Return the answer that most of `samples` reach. Synchronous, with no I/O.

    Each sample is a reply's text or a `Sample`. Pass the `prompt` if you have it: it tells what
    kind of answer to look for, and which option "nitrogen" is. `answer` says so outright.

        >>> vote(["The answer is $1,000.", "So she pays 1000.00", "Answer: 900"]).answer
        '1000'
    """
    check(options, VoteOptions)
    if isinstance(samples, str | bytes | Sample | Mapping) or not isinstance(samples, Iterable):
        raise TypeError(
            f"samples must be a list of replies, not {type(samples).__name__}. "
            "For a single reply, pass [reply]."
        )
    reader = Reader(prompt, answer, options.get("fields"))
    read = []
    for index, sample in enumerate(map(as_sample, samples)):
        reading = reader.read(sample)
        if not isinstance(reading, Reading):
            raise TypeError(
                "vote() cannot await an async answer function. Pass a plain function, or use "
                "`await scwrap.poll(...)`."
            )
        read.append(ReadSample(index, sample, reading))
    if not read:
        raise ValueError("There are no samples to vote on. Pass at least one.")
    result = count(Sides(read, options)).result
    if inspect.iscoroutine(told := tell(result, options)):
        told.close()
        raise TypeError("vote() cannot await an async on_result. Pass a plain function.")
    return result
