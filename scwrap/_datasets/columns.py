"""Which columns hold the question, its options and its gold answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from scwrap._datasets.row import name_of

# Each string is a rank. A better rank wins, and two names of one rank must hold the same.
_QUESTION = (
    "question questiontext squestion prompt problem query messages",
    "input inputs",
    "instruction",
    "text sentence",
    "q body column1",
)
_GOLD = (
    "gold goldanswer goldlabel expected expectedanswer expectedoutput groundtruth correctanswer "
    "finalanswer answerkey lsolutions targetscores",
    "answer target",
    "answers goldenanswers acceptedanswers possibleanswers answersspans",
    "correct label reference ideal",
    "solution output column2",
)
_OPTIONS = ("choices options answerchoices endings", "targetscores")
_CONTEXT = ("instruction", "context", "article", "story", "paragraph", "passage", "premise", "body")
ALIASES = ("aliases", "answeraliases")
_ONE_OPTION = re.compile(r"(?:option|choice|answer)?([a-j])|(?:option|choice|ending)(\d)")
FIELD = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


@lru_cache(maxsize=1024)
def folded(key: object) -> str:
    return re.sub(r"[\W_]+", "", name_of(str(key)).casefold())


def as_names(given: str | Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


class Layout(NamedTuple):
    question: tuple[str, ...]  # Joined in this order, or put in the template.
    options: str | None  # One column with a list of them,
    lettered: dict[str, str]  # or a column for each, by its label.
    rivals: tuple[str, ...] = ()  # Columns with as good a claim to be the question.


@dataclass(frozen=True, slots=True)
class Columns:
    """What the user said of a table. Names that are left out are looked for among the usual."""

    question: tuple[str, ...] = ()
    gold: str | None = None
    options: str | None = None
    template: str | None = None
    has_header: bool = True

    def __post_init__(self) -> None:
        if self.template is not None and (self.question or not self.named):
            raise ValueError(
                'A template names its columns, as in "{premise} So: {hypothesis}", and takes the '
                "place of the question column."
            )

    @property
    def named(self) -> tuple[str, ...]:
        return self.question or tuple(filter(None, FIELD.findall(self.template or "")))

    def fit(self, names: Sequence[str]) -> int:
        found, named = set(map(folded, (name[:200] for name in names))), self.named
        asked = set(map(folded, named)) or set(" ".join(_QUESTION).split())
        others = {*" ".join(_GOLD + _OPTIONS).split(), folded(self.gold or "gold")}
        if {"samples", "gold"} <= found:  # A recording may leave its questions out.
            return 2
        return 1 + bool(named) + bool(found & others) if found & asked else 0


@lru_cache(maxsize=256)
def layout_of(names: tuple[str, ...], given: Columns) -> Layout:
    rivals: list[str] = []
    if given.named:
        question = tuple(_named(names, name) for name in given.named)
    else:
        main, *rivals = _usual(names, _QUESTION) or [_refuse(names, "question")]
        before = [n for usual in _CONTEXT for n in names if folded(n) == usual and n != main]
        question = (*before, main)
    if given.options is not None:
        own = _named(names, given.options) if given.options else None
        return Layout(question, own, {}, tuple(rivals))
    free = [name for name in names if name not in question]
    matches = {name: _ONE_OPTION.fullmatch(folded(name)) for name in free}
    lettered = {(m[1] or m[2]).upper(): name for name, m in matches.items() if m}
    in_a_row = "".join(sorted(lettered))
    runs = ("ABCDEFGHIJ", "123456789", "0123456789")
    is_run = len(lettered) > 1 and any(run.startswith(in_a_row) for run in runs)
    lettered = dict(sorted(lettered.items())) if is_run else {}
    if len(listed := _usual(free, _OPTIONS)) > 1:
        raise ambiguous(listed, "options")
    return Layout(question, listed[0] if listed else None, lettered, tuple(rivals))


def gold_column(values: Mapping[str, Any], given: Columns) -> str:
    names = tuple(values)
    if given.gold:
        return _named(names, given.gold)
    found = _usual([name for name in names if name not in given.named], _GOLD)
    if any(values[name] != values[found[0]] for name in found[1:]):
        raise ambiguous(found, "gold")
    return found[0] if found else _refuse(names, "gold")


def ambiguous(names: Sequence[str], role: str) -> ValueError:
    first, second = map(name_of, names[:2])
    if first == second:
        return ValueError(f"two columns are named {first!r}. Rename one.")
    return ValueError(f"both {first!r} and {second!r} could be the {role} column. {_fix(role)}")


def _usual(names: Sequence[str], ranks: Sequence[str]) -> list[str]:
    for rank in ranks:
        if found := [name for name in names if folded(name) in rank.split()]:
            return found
    return []


def _named(names: Sequence[str], wanted: str) -> str:
    found = [name for name in names if name_of(str(name)) == wanted]
    found = found or [n for n in names if folded(n) in (folded(wanted), f"column{wanted}")]
    if len(found) > 1:
        raise ValueError(f"two columns are named {wanted!r}. Rename one.")
    if not found:
        raise ValueError(f"there is no column {wanted!r} among {_listed(names)}.")
    return found[0]


def _refuse(names: Sequence[str], role: str) -> str:
    others = " For any other layout, see --template and --no-header." * (role == "question")
    raise ValueError(f"no {role} column is among {_listed(names)}. {_fix(role)}{others}")


def _fix(role: str) -> str:
    return f"Name it with --{role}-column ({role}_column= in Python)."


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name_of(str(name))!r:.40}" for name in names[:20]) or "its names"
