"""Recorded samples, and trials drawn from them.

A pool is a file DATASET__MODEL.jsonl.gz. Each line is a question, with its `gold` answer and its
`samples`. A sample has an `answer` (null for none) and either `tokens` or `text`. Answers become
plain labels, so reading them is not scored.
"""

import gzip
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# An answer is a small number that stands for its spelling.
ABSTAINED, RIGHT = -1, 0


@dataclass(frozen=True)
class Pool:
    """One model on one data set. A question is its samples' answers and their token counts."""

    dataset: str
    model: str
    questions: list[tuple[np.ndarray, np.ndarray]]

    @property
    def mean_tokens(self) -> float:
        return float(np.concatenate([tokens for _, tokens in self.questions]).mean())

    @property
    def family(self) -> str:
        return self.dataset.rstrip("0123456789")


@dataclass(frozen=True)
class Trials:
    """A row is one question's samples in a random order. Each pool's weights add up to 1."""

    pools: list[Pool]
    pool: np.ndarray  # The row's place in `pools`.
    weight: np.ndarray
    answers: np.ndarray
    tokens: np.ndarray  # In units of the pool's mean sample, so 1 is one plain call.
    favourite: np.ndarray  # 1 where the answer is the commonest of all the question's samples.

    def by_pool(self, *columns: np.ndarray) -> np.ndarray:
        """Each column's mean in each pool, a pool to a row."""
        return np.transpose([np.bincount(self.pool, self.weight * column) for column in columns])

    def shares(self, keep=lambda pool: True) -> np.ndarray:
        """Each row's weight in a mean in which the families of the kept pools count equally."""
        sizes = Counter(pool.family for pool in self.pools if keep(pool))
        parts = [1 / sizes[p.family] / len(sizes) if keep(p) else 0 for p in self.pools]
        return self.weight * np.take(parts, self.pool)


def load(folder: Path, at_least: int, at_most: int | None = None) -> list[Pool]:
    """The pools in `folder`, keeping the questions that have such a number of samples."""
    pools = []
    for path in sorted(folder.glob("*__*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows = [row for row in map(json.loads, lines) if len(row["samples"]) >= at_least]
        questions = [_question(r) for r in rows if not at_most or len(r["samples"]) <= at_most]
        if questions:
            pools.append(Pool(*path.name.removesuffix(".jsonl.gz").split("__", 1), questions))
    return pools


def _question(row: dict) -> tuple[np.ndarray, np.ndarray]:
    ids = {_spelling(row["gold"]): RIGHT, None: ABSTAINED}
    answers = [ids.setdefault(_spelling(s["answer"]), len(ids) - 1) for s in row["samples"]]
    tokens = [s.get("tokens") or len(s.get("text", "")) // 4 + 1 for s in row["samples"]]
    return np.array(answers, np.int16), np.array(tokens, np.float32)


def _spelling(answer: object) -> float | str | None:
    if answer is None:
        return None
    text = str(answer).replace(",", "").replace(" ", "").casefold()
    try:
        return float(text)
    except ValueError:
        return text


def shuffle(
    pools: list[Pool], samples: int, per_family: int, seed: int, replace: bool = False
) -> Trials:
    """About `per_family` trials for each family of tasks, of `samples` samples each.

    With `replace`, a question's samples are an endless population, so that its favourite is
    exactly what a far larger vote would pick.
    """
    rng = np.random.default_rng(seed)
    sizes = Counter(pool.family for pool in pools)
    parts = []
    for place, pool in enumerate(pools):
        unit = pool.mean_tokens
        repeats = per_family / sizes[pool.family] / len(pool.questions)
        for answers, tokens in pool.questions:
            counts = np.bincount(answers[answers != ABSTAINED], minlength=1)
            best = counts == counts.max()
            # Nearly all of the noise comes from the questions that split, so they get the trials.
            split = 1 - counts.max() / len(answers)
            rows = max(1, round(repeats * min(0.05 + 5 * split, 2)))
            if replace:
                order = rng.integers(len(answers), size=(rows, samples))
            else:
                order = rng.random((rows, len(answers))).argsort()[:, :samples]
            parts.append(
                (
                    np.full(rows, place),
                    np.full(rows, 1 / rows / len(pool.questions)),
                    answers[order],
                    tokens[order] / unit,
                    np.append(best / best.sum(), 0).astype(np.float32)[answers[order]],
                )
            )
    return Trials(pools, *map(np.concatenate, zip(*parts, strict=True)))


def by_family(pools: list[Pool], table: np.ndarray, keep=lambda pool: True) -> np.ndarray:
    """From a row for each pool to a row for each family, in the order they first appear."""
    rows: dict[str, list[np.ndarray]] = {}
    for pool, row in zip(pools, table, strict=True):
        if keep(pool):
            rows.setdefault(pool.family, []).append(row)
    return np.array([np.mean(group, axis=0) for group in rows.values()])


def tallies(answers: np.ndarray):
    """Yield every trial's count of each answer after 0, 1, 2... samples."""
    counts = np.zeros((len(answers), answers.max() + 3), np.int8)
    yield counts[:, :-1]
    for column in answers.T:
        counts[np.arange(len(answers)), column] += 1  # Abstentions land in the last place.
        yield counts[:, :-1]


def standings(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The top two counts, and the accuracy in points, after 0, 1, 2... samples. Ties share."""
    columns = []
    for counts in tallies(answers):
        first = counts.max(axis=1)
        leaders = (counts == first[:, None]).sum(axis=1)
        below = np.where(counts < first[:, None], counts, 0).max(axis=1)
        right = (counts[:, RIGHT] == first) & (first > 0)
        accuracy = (100 * right / leaders).astype(np.float32)
        columns.append((first, np.where(leaders > 1, first, below), accuracy))
    first, second, accuracy = (np.stack(part, axis=1) for part in zip(*columns, strict=True))
    return first, second, accuracy


def votes(trials: Trials, row: int, drawn: int) -> tuple[tuple[int, ...], float]:
    """A trial's counts after `drawn` samples, and whether their leader is the favourite."""
    answers = trials.answers[row, :drawn].tolist()
    ranked = Counter(answer for answer in answers if answer != ABSTAINED).most_common()
    kept = trials.favourite[row, answers.index(ranked[0][0])] if ranked else 0
    return tuple(count for _, count in ranked), float(kept)
