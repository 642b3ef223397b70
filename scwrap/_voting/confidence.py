"""How likely a vote's winner is to stay the winner."""

import math

# Chosen with benchmarks/fit_stopping.py, whose best constants do about as well.
SHARPNESS = 3.5
UNSEEN = 6.5


def confidence(
    counts: tuple[float, ...], drawn: int, *, sharpness: float = SHARPNESS, unseen: float = UNSEEN
) -> float:
    """The chance that a far larger vote would pick the answer of `counts[0]`.

    The square root of a count has about the same noise at any size, so each answer's odds grow
    with that. Answers that nobody has given yet compete too, at a count of zero: there are more
    of them the more the votes scatter, and the more samples abstain.
    """
    if not counts:
        return 0.0
    top = math.sqrt(max(counts))
    odds = [math.exp(sharpness * (math.sqrt(count) - top)) for count in counts]
    hidden = unseen * len(counts) * max(1, drawn / sum(counts))
    return odds[0] / (sum(odds) + hidden * math.exp(-sharpness * top))


def rounded_down(confidence: float) -> float:
    """Short enough to type, and on the same side of any threshold that was rounded this way.

    Large votes differ only after a row of nines, so three digits are kept beyond those.
    """
    nines = int(-math.log10(max(1 - confidence, 1e-12)))
    scale: int = 10 ** (nines + 3)
    return math.floor(confidence * scale) / scale
