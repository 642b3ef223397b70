"""Gold answers as data sets write them. Some conventions show only across the whole file."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from scwrap._datasets.columns import ALIASES, Columns, folded, gold_column
from scwrap._datasets.questions import Asked, Option, parsed
from scwrap._datasets.row import Row, located

_FIGURE = re.compile(r"[-+−]?\d+(?:[., \xa0\u202f']\d+)*(?: ?[%€])?")
_BROKEN = re.compile(r"#(?:N/A|[A-Z/0]+[!?])|NaN")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}(?: ?[%€])?")


def golds_in(rows: Sequence[Row], asked: Sequence[Asked], columns: Columns) -> list[Any]:
    """A list is one of accepted answers. Options give a letter, or a set of letters."""
    # A column that is null throughout is no column.
    filled = {name for row in rows for name, value in row.values.items() if value is not None}
    golds = [_gold(row, each, filled, columns) for row, each in zip(rows, asked, strict=True)]
    options = [each.options for each in asked]
    if rows[0].dialect and not any(options) and all(isinstance(gold, str) for gold in golds):
        golds = _with_points(rows, golds)
    return _as_letters(rows, golds, options)


def _gold(row: Row, asked: Asked, filled: Collection[str], columns: Columns) -> Any:
    values = {name: x for name, x in row.values.items() if name in filled or name == columns.gold}
    with located(row):
        try:
            name = gold_column(values, columns)
        except ValueError:
            if asked.last_turn is None or columns.gold:
                raise
            return _cleaned(asked.last_turn)
        gold = _unpacked(values[name])
        if folded(name) == "targetscores":
            return _best_of(gold, asked.options)
        aliases = [x for key in values if folded(key) in ALIASES for x in _listed(values[key])]
        accepted = [x for x in map(_cleaned, [*_listed(gold), *aliases]) if x not in (None, "")]
        if not accepted or accepted[0] != accepted[0]:
            raise ValueError(f"{name!r} is empty. Fill in the gold answer, or remove the row.")
        if isinstance(gold, str) and _BROKEN.fullmatch(gold):
            raise ValueError(f"{name!r} holds the spreadsheet error {gold}. Fill in the answer.")
        return accepted if len(accepted) > 1 else accepted[0]


def _unpacked(gold: Any) -> Any:
    """The answers in a cell that holds a list, or in one of the objects that data sets use."""
    if isinstance(gold, str) and re.match(r"""\s*(?:[\[{]\s*['"{]|\[[^,]*\]\s*$)""", gold):
        gold = parsed(gold)  # But not [2, 5], which may be an interval.
    if isinstance(gold, list) and gold and all(isinstance(x, dict) and "text" in x for x in gold):
        return [item["text"] for item in gold]
    if not isinstance(gold, dict):
        return gold
    if "aliases" in gold:  # TriviaQA
        return [gold.get("value"), *gold["aliases"]]
    if "answer_start" in gold:  # SQuAD
        return gold.get("text")
    if "spans" in gold and "types" in gold:  # DROP, where each span is one person's answer,
        return gold["spans"]
    if "spans" in gold:  # and as it was published.
        day = " ".join(filter(None, (gold.get("date") or {}).values()))
        return gold.get("number") or ", ".join(gold["spans"]) or day
    return gold


def _listed(value: Any) -> list[Any]:
    value = _unpacked(value)
    return value if isinstance(value, list) else [value]


def _cleaned(gold: Any) -> Any:
    if not isinstance(gold, str):
        return gold
    gold = re.sub(r"(?s)^(?:.*\s)?#### ?(?=[^\n]*$)", "", gold.strip())  # GSM8K's working.
    return re.sub(r"^([-+$]?[\d.,/]+) ?\(([^\d()]+)\)$", r"\1 \2", gold.strip())  # "36 (ft)"


def _best_of(scores: dict[str, float], options: list[Option]) -> Any:
    pairs = zip(options, scores.values(), strict=True)
    best = [option.letter for option, score in pairs if score == max(scores.values())]
    return best if len(best) > 1 else best[0]


def _with_points(rows: Sequence[Row], golds: list[str]) -> list[str]:
    """Respell the numbers of a spreadsheet that writes 2,5 for two and a half."""
    figures = list(filter(_FIGURE.fullmatch, golds))
    has_semicolons = rows[0].dialect is not None and rows[0].dialect.delimiter == ";"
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


def _letter(gold: object, options: list[Option], way: str) -> Any:
    """The option's letter, a list for a list, or a set for a gold such as "AC"."""
    if isinstance(gold, list):
        letters = [_letter(each, options, way) for each in gold]
        return letters if all(letters) else None
    several = re.sub(r"[\s,;()]|\band\b", "", str(gold))
    texts = {option.text for option in options}
    is_several = len(set(several)) == len(several) > 1 and gold not in texts
    if way == "label" and is_several and set(several) <= {option.letter for option in options}:
        return set(several)
    gold = {True: "yes", False: "no"}[gold] if isinstance(gold, bool) and "Yes" in texts else gold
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
