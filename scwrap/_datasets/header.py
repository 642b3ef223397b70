"""Which of a table's first records is its header."""

from collections.abc import Sequence
from string import ascii_uppercase

from scwrap._datasets.row import Fit

HEADER_WITHIN = 50  # Records. A title or notes may stand above the header.

Records = Sequence[Sequence[str]]


def width_of(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(records: Records, fit: Fit) -> tuple[int, int]:
    """How well the header fits, and its place. It is the first record, unless that is a title."""
    filled = [place for place, cells in enumerate(records) if width_of(cells)]
    if not filled:
        return 0, 0
    first = filled[0]
    own, widest = fit(records[first]), width_of(records[first])
    if own and widest > 1:
        return own, first
    for place in filled[1:]:
        score, width = fit(records[place]), width_of(records[place])
        # A ticket that is labelled "question" is one more row like the last, and no header.
        stands_out = width > width_of(records[place - 1])
        below = {len(cells) for cells in records[place + 1 :] if cells}
        if own:
            is_header = stands_out and below == {len(records[place])}
        else:
            is_header = stands_out or score > 1
        if score > own and is_header:
            return score, place
    return own, first


def is_lettered(records: Records) -> bool:
    """Whether each record is a question, its options and the right one's letter, as in MMLU."""
    rows = [cells for cells in records if width_of(cells)]
    widths = set(map(len, rows))
    letters = set(ascii_uppercase[: max(widths, default=0) - 2])
    return len(widths) == 1 and min(widths) > 3 and all(r[-1].strip() in letters for r in rows)


def made_up_header(records: Records, *, is_templated: bool) -> list[str]:
    width = max(map(len, records), default=1)
    if is_lettered(records) and not is_templated:
        return ["question", *ascii_uppercase[: width - 2], "answer"]
    return [f"column{number}" for number in range(1, width + 1)]
