"""Which columns hold the question, its options and its gold answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

# Each string is a rank. A better rank wins, and two names of one rank are ambiguous.
_QUESTION = (
    "question questiontext prompt problem query messages",
    "input inputs",
    "instruction",
    "text sentence",
    "q",
)
_GOLD = (
    "gold goldanswer goldlabel expected expectedanswer expectedoutput groundtruth correctanswer "
    "finalanswer answerkey",
    "answer target",
    "correct label reference ideal",
    "solution output",
)
_OPTIONS = ("choices options answerchoices endings",)
_CONTEXT = ("instruction", "context", "passage", "body")
_ONE_OPTION = re.compile(r"(?:option|choice)?([a-j])|(?:option|choice)(\d)")


def _folded(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


class Layout(NamedTuple):
    question: tuple[str, ...]  # Joined in this order.
    options: str | None  # One column with a list of them,
    lettered: dict[str, str]  # or a column for each, by its label.


@dataclass(frozen=True, slots=True)
class Columns:
    """The names that the user gave. Those left out are looked for among the usual ones."""

    question: tuple[str, ...] = ()
    gold: str | None = None
    options: str | None = None

    def fit(self, names: Sequence[str]) -> int:
        folded = set(map(_folded, names))
        asked = set(map(_folded, self.question)) or set(" ".join(_QUESTION).split())
        others = {*" ".join(_GOLD + _OPTIONS).split(), _folded(self.gold or "gold")}
        return 1 + bool(self.question) + bool(folded & others) if folded & asked else 0


@lru_cache(maxsize=256)
def layout_of(names: tuple[str, ...], given: Columns) -> Layout:
    if given.question:
        question = tuple(_named(names, name) for name in given.question)
    else:
        main = _usual(names, _QUESTION, "question") or _refuse(names, "question")
        before = [n for usual in _CONTEXT for n in names if _folded(n) == usual and n != main]
        question = (*before, main)
    if given.options is not None:
        return Layout(question, _named(names, given.options) if given.options else None, {})
    matches = {name: _ONE_OPTION.fullmatch(_folded(name)) for name in names}
    lettered = {(m[1] or m[2]).upper(): name for name, m in matches.items() if m}
    in_a_row = "".join(sorted(lettered))
    is_run = len(lettered) > 1 and any(x.startswith(in_a_row) for x in ("ABCDEFGHIJ", "123456789"))
    lettered = dict(sorted(lettered.items())) if is_run else {}
    return Layout(question, _usual(names, _OPTIONS, "options"), lettered)


@lru_cache(maxsize=256)
def gold_column(names: tuple[str, ...], given: Columns) -> str:
    if given.gold:
        return _named(names, given.gold)
    return _usual(names, _GOLD, "gold") or _refuse(names, "gold")


def _usual(names: Sequence[str], ranks: Sequence[str], role: str) -> str | None:
    for rank in ranks:
        found = [name for name in names if _folded(name) in rank.split()]
        if len(found) > 1:
            raise ValueError(
                f"both {found[0]!r} and {found[1]!r} could be the {role} column. {_fix(role)}"
            )
        if found:
            return found[0]
    return None


def _named(names: Sequence[str], wanted: str) -> str:
    found = [wanted] if wanted in names else [n for n in names if _folded(n) == _folded(wanted)]
    if len(found) != 1:
        raise ValueError(f"there is no column {wanted!r} among {_listed(names)}.")
    return found[0]


def _refuse(names: Sequence[str], role: str) -> str:
    raise ValueError(f"no {role} column is among {_listed(names)}. {_fix(role)}")


def _fix(role: str) -> str:
    return f"Name it with --{role}-column ({role}_column= in Python)."


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:20]) or "its names"
