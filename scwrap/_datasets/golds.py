"""Gold answers as data sets write them. Some conventions show only across the whole file."""

import re
from collections.abc import Sequence
from typing import Any

from scwrap._datasets.columns import Columns, gold_column
from scwrap._datasets.questions import Option, located
from scwrap._datasets.rows import Row

_FIGURE = re.compile(r"[-+−]?\d+(?:[., \xa0\u202f']\d+)*(?: ?[%€])?")
_BROKEN = re.compile(r"#(?:N/A|[A-Z/0]+[!?])|NaN")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}(?: ?[%€])?")


def golds_in(rows: Sequence[Row], options: Sequence[list[Option]], columns: Columns) -> list[Any]:
    golds = [_gold(row, columns) for row in rows]
    if rows[0].delimiter and not any(options):
        golds = _with_points(rows, golds)
    return _as_letters(rows, golds, options)


def _gold(row: Row, columns: Columns) -> Any:
    with located(row):
        name = gold_column(tuple(row.values), columns)
        gold = row.values[name]
        if isinstance(gold, list) and len(gold) == 1 and isinstance(gold[0], str):
            [gold] = gold
        if isinstance(gold, str):
            # GSM8K ends its working with "#### 42".
            gold = re.sub(r"(?s)^(?:.*\s)?#### ?(?=[^\n]*$)", "", gold.strip()).strip()
        if gold is None or gold == "" or gold != gold:
            raise ValueError(f"{name!r} is empty. Fill in the gold answer, or remove the row.")
        if isinstance(gold, str) and _BROKEN.fullmatch(gold):
            raise ValueError(f"{name!r} holds the spreadsheet error {gold}. Fill in the answer.")
        return gold


def _with_points(rows: Sequence[Row], golds: list[str]) -> list[str]:
    """Respell the numbers of a spreadsheet that writes 2,5 for two and a half."""
    figures = list(filter(_FIGURE.fullmatch, golds))
    has_semicolons = rows[0].delimiter == ";"
    if len(figures) < len(golds) and not has_semicolons:
        return golds  # Among other answers, "2,5" is a list.
    telling = [gold for gold in figures if not _GROUPED.fullmatch(gold)]
    commas, points = (
        any(gold.count(mark) == 1 and re.search(rf"[{mark}]\d+\D*$", gold) for gold in telling)
        for mark in ",."
    )
    if commas and not points:
        table = str.maketrans(",", ".", ".")
        return [gold.translate(table) if _FIGURE.fullmatch(gold) else gold for gold in golds]
    for row, gold in zip(rows, golds, strict=True):
        is_unclear = has_semicolons and not points and _GROUPED.fullmatch(gold) and gold[-1] != "0"
        is_mixed = commas and re.fullmatch(r"[-+−]?\d+,(?:\d\d?|\d{4,})", gold)
        if "," in gold and (is_unclear or is_mixed):
            raise ValueError(
                f"{row.place}: the comma in {gold!r} may or may not be a decimal mark. Write "
                "numbers with a decimal point and no thousands separator, and lists as (2, 5)."
            )
    return golds


def _as_letters(
    rows: Sequence[Row], golds: list[Any], options: Sequence[list[Option]]
) -> list[Any]:
    """A gold option may be given by its label, its text or its place from 0 or from 1."""
    asked = [place for place, listed in enumerate(options) if listed]
    if not asked:
        return golds
    readings = {
        way: [_letter(golds[place], options[place], way) for place in asked]
        for way in ("label", "text", "place from 0", "place from 1")
    }
    whole = {way: letters for way, letters in readings.items() if all(letters)}
    are_integers = all(type(golds[place]) is int for place in asked)
    if "label" in whole or (are_integers and "place from 0" in whole):
        letters = whole.get("label") or whole["place from 0"]
    elif "text" in whole or len(whole) == 1:
        letters = whole.get("text") or whole.popitem()[1]
    elif whole:
        raise ValueError(
            f"{rows[asked[0]].place}: the gold answer {golds[asked[0]]!r} could count the options "
            "from 0 or from 1. Give gold answers as letters."
        )
    else:
        letters = [a or b for a, b in zip(readings["label"], readings["text"], strict=True)]
    if not all(letters):
        place = asked[max(readings.values(), key=lambda x: -x.count(None)).index(None)]
        raise ValueError(
            f"{rows[place].place}: the gold answer {golds[place]!r:.60} is not one of the options. "
            "Give its letter or its text."
        )
    found = dict(zip(asked, letters, strict=True))
    return [found.get(place, gold) for place, gold in enumerate(golds)]


def _letter(gold: object, options: list[Option], way: str) -> str | None:
    said = " ".join(str(gold).casefold().split())
    for place, option in enumerate(options):
        letter, text = option.letter.lower(), " ".join(option.text.casefold().split())
        if way == "label":
            bare = said.removesuffix(text).strip(" ().:") if len(said) > len(text) else None
            names = letter, (option.label or letter).lower()
            matches = said.strip("().") in names or bare == letter
        else:
            matches = said == (text if way == "text" else str(place + way.endswith("1")))
        if matches:
            return option.letter
    return None
