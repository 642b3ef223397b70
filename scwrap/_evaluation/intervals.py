"""How far the luck of which questions were chosen could move a figure."""

import math
from collections.abc import Sequence

Z = 1.959964  # For 95%.


def interval(values: Sequence[float], lowest: float = 0.0) -> tuple[float, float]:
    """A 95% interval for the mean of values from `lowest` to 1, one for each question.

    Imagined questions at each extreme keep it honest on a few questions that all agree. For
    values of 0 and 1 it is Agresti and Coull's interval, and for differences Bonett and Price's.
    """
    imagined = 1.0 if lowest else Z**2 / 2
    size = len(values) + 2 * imagined
    centre = (math.fsum(values) + imagined * (lowest + 1)) / size
    square = (math.fsum(x * x for x in values) + imagined * (lowest**2 + 1)) / size
    half = Z * math.sqrt((square - centre**2) / size)
    return max(lowest, centre - half), min(1.0, centre + half)
