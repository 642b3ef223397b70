"""The sample most like the others, in time linear in their total length."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from itertools import pairwise

from scwrap._voting._paper import Paper

# Scripts that are written without spaces are taken a character at a time.
_TOKEN = r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+|[-+*/<>=%]+"


def _terms(text: str) -> set[Hashable]:
    tokens = re.findall(_TOKEN, text.casefold())
    return {*tokens, *pairwise(tokens)}


def _likeness(sets: Sequence[Collection[Hashable]]) -> list[float]:
    """Each set's summed cosine with all the others, by one product with their sum."""
    parts: dict[Hashable, list[float]] = {}
    for terms in sets:
        for term in terms:
            parts.setdefault(term, []).append(len(terms) ** -0.5)
    total = {term: math.fsum(shares) for term, shares in parts.items()}
    return [
        round(math.fsum(map(total.__getitem__, terms)) * len(terms) ** -0.5 - 1, 9) if terms else 0
        for terms in sets
    ]


def centrality(papers: Sequence[Paper]) -> dict[Paper, float]:
    """How much of its wording, in words and pairs of words, each shares with the rest."""
    scores = _likeness([_terms(paper.reading.prose) for paper in papers])
    return dict(zip(papers, scores, strict=True))


def field_support(papers: Sequence[Paper]) -> dict[Paper, int]:
    """For each record, the times that another agrees with it on a field, or on leaving one out."""
    pairs = Counter(pair for paper in papers for pair in paper.reading.fields.items())
    present = Counter(path for paper in papers for path in paper.reading.fields)
    # Every record starts from the support of an empty one, which is the same for all.
    return {
        paper: sum(
            pairs[path, key] - 1 - max(0, len(papers) - present[path] - 1)
            for path, key in paper.reading.fields.items()
        )
        for paper in papers
    }
