"""What replies share, in time linear in their total length."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

Terms = frozenset[Hashable]


def support(replies: Sequence[Terms]) -> list[int]:
    """For each reply, by how many samples its terms are held beyond half of them.

    Terms that fewer share count for nothing, so that a few identical replies gain nothing on
    many that are worded freely. Nor may those few lift a term over half by themselves.
    """
    holders = Counter(term for terms in replies for term in terms)
    scores = {}
    for terms, copies in Counter(replies).items():
        discount = int(1 < copies <= len(replies) / 2)
        margins = (2 * holders[term] - len(replies) for term in terms)
        scores[terms] = sum(margin for margin in margins if margin > discount)
    return [scores[terms] for terms in replies]


def likeness(own: Terms, others: Collection[Terms]) -> float:
    """How many of `others` agree with `own`. A copy counts 1, and any other half its cosine."""
    return math.fsum(
        1.0 if terms == own else 0.5 * len(own & terms) / math.sqrt(len(own) * len(terms) or 1)
        for terms in others
    )
