"""Whether weighing samples by their length helps this model on this task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from scwrap._evaluation.replay import Replay, Replayed, length_of
from scwrap._options import LENGTH_POWERS, Adaptive, VoteOptions

FOLDS = 5
Z = 1.2816  # For 90% assurance, on one side.
# The accuracy that counts for as much as all of a vote's tokens.
TOKENS_WORTH = 0.01
FEWEST_QUESTIONS = 20
# Enough votes for each setting. More would only make a large evaluation slow.
MOST_VOTES = 2_000
# A recording with no token counts, and no longer text than this, may hold bare answers.
BARE_ANSWER = 80


@dataclass(frozen=True, slots=True)
class LengthTrial:
    """The best `weighting` by length, and how such a choice did on questions with no part in it.

    `gain` is in accuracy, and `tokens` is a multiple of the output tokens used without it.
    """

    weighting: str
    gain: float
    tokens: float
    is_recommended: bool


class _Change(NamedTuple):
    """What a weighting changes on one question. Tokens are in units of a mean vote's."""

    right: float
    tokens: float

    @property
    def worth(self) -> float:
        return self.right - TOKENS_WORTH * self.tokens


async def try_lengths(
    replays: Sequence[Replay],
    usual: Sequence[Sequence[Replayed]],
    rule: int | Adaptive,
    options: VoteOptions,
) -> LengthTrial | None:
    """`usual` has each question's votes under the `options` in use."""
    has_lengths = all(replay.has_tokens for replay in replays) or any(
        len(read.sample.text) > BARE_ANSWER for replay in replays for read in replay.pool
    )
    if len(replays) < FEWEST_QUESTIONS or not has_lengths:
        return None
    runs = max(1, MOST_VOTES // len(replays))
    usual = [votes[:runs] for votes in usual]
    unit = fmean(_tokens(vote) for votes in usual for vote in votes) or 1
    changes: dict[str, list[_Change]] = {}
    for weighting in LENGTH_POWERS:
        if weighting != options.get("weighting"):
            own = options | {"weighting": weighting}
            pairs = zip(replays, usual, strict=True)
            changes[weighting] = [await _change(*pair, rule, own, unit) for pair in pairs]
    held_out: list[_Change] = []
    for fold in range(FOLDS):
        chosen = max(changes.values(), key=lambda each: _worth(each) - _worth(each[fold::FOLDS]))
        held_out += chosen[fold::FOLDS]
    worth, gain = [each.worth for each in held_out], fmean(each.right for each in held_out)
    is_clear = fmean(worth) > Z * stdev(worth) / math.sqrt(len(worth))
    return LengthTrial(
        max(changes, key=lambda weighting: _worth(changes[weighting])),
        gain,
        1 + fmean(each.tokens for each in held_out),
        is_recommended=is_clear and gain >= 0,
    )


async def _change(
    replay: Replay,
    usual: Sequence[Replayed],
    rule: int | Adaptive,
    options: VoteOptions,
    unit: float,
) -> _Change:
    right = tokens = 0
    for run, before in zip(replay.runs, usual, strict=False):
        if not before.is_unanimous:  # Else no weight could change it.
            after = await replay.vote(run, rule, options)
            right += after.right - before.right
            tokens += _tokens(after) - _tokens(before)
    return _Change(right / len(usual), tokens / len(usual) / unit)


def _tokens(vote: Replayed) -> int:
    return sum(length_of(read.sample) for read in vote.samples)


def _worth(changes: Sequence[_Change]) -> float:
    return sum(change.worth for change in changes)
