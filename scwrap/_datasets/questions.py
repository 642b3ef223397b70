"""From a row to the prompt that it asks, with any options written out."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any, NamedTuple

from scwrap._datasets.columns import FIELD, Columns, ambiguous, folded, layout_of
from scwrap._datasets.row import Row, name_of
from scwrap._messages import Prompt, as_messages, turns

_OWN_LABEL = re.compile(r"\s*\(?([A-Za-z]) ?[).:]\s*")
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")


class Option(NamedTuple):
    letter: str
    text: str
    label: str | None  # What the data set calls it.


class Asked(NamedTuple):
    prompt: Prompt
    options: list[Option]
    last_turn: str | None = None


def asked_or_error(row: Row, columns: Columns) -> Asked | ValueError:
    try:
        return _asked(row.values, columns)
    except (ValueError, TypeError) as error:
        return ValueError(f"{row.place}: {error}")


def require_most(rows: int, bad: int, first_error: ValueError | None) -> None:
    """A row with no question fails alone. If most have none, the file has been misread."""
    if not rows:
        raise ValueError("The data set has no rows.")
    if first_error and 2 * bad > rows:
        raise first_error


def _asked(values: Mapping[str, Any], columns: Columns) -> Asked:
    layout = layout_of(tuple(values), columns)
    *before, main = (values[name] for name in layout.question)
    if any(values[name] != main for name in layout.rivals):
        raise ambiguous([layout.question[-1], *layout.rivals], "question")
    listed = values[layout.options] if layout.options else None
    if folded(layout.options) == "targetscores":  # BIG-bench, where the keys are the options.
        listed = list(parsed(listed) or ())
    listed = listed or {label: values[name] for label, name in layout.lettered.items()}
    if columns.template:
        question = _filled(columns.template, [*before, main])
    else:
        if isinstance(main, Mapping) and "stem" in main:  # ARC and CommonsenseQA, as published.
            main, listed = main["stem"], main.get("choices")
        elif isinstance(main, Mapping):  # A request, as in a provider's batch file.
            main = main.get("messages") or main.get("input") or main.get("prompt") or main
        if isinstance(main, list) and not before:
            return _conversation(main)
        question = "\n\n".join(filter(None, map(_text, [*before, main])))
        question *= bool(_text(main) or _is_instruction(layout.question[0], columns))
    if not question:
        raise ValueError(
            f"{name_of(layout.question[-1])!r} is empty. Fill it in, or remove the row."
        )
    if not listed:
        return Asked(question, [])
    if isinstance(listed := parsed(listed), str):
        return Asked(f"{question}\n{_text(listed)}".strip(), [])
    options = _options(listed)
    # Columns a and b may hold the numbers that a generated question was made from.
    is_terse = "a" in layout.lettered.values() and len(options) < 4
    if is_terse and all(option.text in question for option in options):
        options = []
    lines = [f"({option.letter}) {option.text}" for option in options]
    if all(_is_written(option, question) for option in options):
        lines = []
    return Asked("\n".join([question, *lines]), options)


def _filled(template: str, values: list[object]) -> str:
    """It is empty if all its values are."""
    texts = [
        json.dumps(x, ensure_ascii=False, default=str) if isinstance(x, dict | list) else _text(x)
        for x in values
    ]
    each = iter(texts)
    return FIELD.sub(lambda match: next(each) if match[1] else match[0][0], template) * any(texts)


def _conversation(given: list[Any]) -> Asked:
    """A last turn of the assistant's is the answer, which must not be sent."""
    *earlier, last = messages = as_messages(given)
    if earlier and last["role"] == "assistant":
        return Asked(as_messages(earlier), [], next((text for _, text in turns([last])), None))
    return Asked(messages, [])


def words_of(prompt: Prompt | None) -> str:
    return next((text for role, text in turns(prompt) if role == "user"), "")


def _is_instruction(name: str, columns: Columns) -> bool:
    """Whether the first part may stand alone, as an instruction that needs no input does."""
    return bool(columns.question) or name.lower() == "instruction"


def _text(value: object) -> str:
    if isinstance(value, Mapping | list):
        raise ValueError(f"expected text, not {value!r:.60}.")
    if value is None or value != value:  # NaN is how a data frame leaves a cell empty.
        return ""
    return str(value).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip()


def parsed(cell: Any) -> Any:
    """A list or an object in a table's cell, as JSON, Python or NumPy writes it."""
    if not isinstance(cell, str):
        return cell
    cell = cell.strip()
    if cell.startswith(("[", "{")):
        with suppress(ValueError, SyntaxError, RecursionError):
            if not _QUOTED.sub("", cell).strip("[] \r\n"):  # NumPy leaves out the commas.
                return [ast.literal_eval(item) for item in _QUOTED.findall(cell)]
            return ast.literal_eval(cell)
    return cell


def _options(listed: Any) -> list[Option]:
    pairs: Sequence[tuple[Any, Any]]
    if isinstance(listed, Mapping) and "text" in listed:
        texts = listed["text"]
        pairs = list(zip(listed.get("label", [None] * len(texts)), texts, strict=True))
    elif isinstance(listed, Mapping):
        pairs = [(label, text) for label, text in listed.items() if _text(text)]
        if any(len(str(label)) > 2 for label, _ in pairs):
            raise ValueError(f"expected a list of options, not {listed!r:.60}.")
    elif all(isinstance(item, Mapping) and "text" in item for item in listed):
        pairs = [(item.get("label"), item["text"]) for item in listed]
    elif all(isinstance(item, int | float) for item in listed):
        pairs = [(item, item) for item in listed]  # A gold number is then a value, not a place.
    else:
        pairs = _unlabelled([_text(item) for item in listed])
    if len(pairs) > len(ascii_uppercase):
        raise ValueError(f"{len(pairs)} options are too many to letter. List them in the question.")
    labels = [None if label is None else _text(label).upper() for label, _ in pairs]
    # Options keep their own letters, in whatever order they come.
    is_lettered = all(label and len(label) == 1 and label.isalpha() for label in labels)
    letters = map(str, labels) if is_lettered else ascii_uppercase
    texts = (" ".join(_text(text).split("\n")) for _, text in pairs)
    return sorted(Option(*parts) for parts in zip(letters, texts, labels, strict=False))


def _unlabelled(texts: list[str]) -> Sequence[tuple[str | None, str]]:
    """Take off labels that are part of the text, as in AQuA's "A)21"."""
    matches = list(filter(None, map(_OWN_LABEL.match, texts)))
    if "".join(match[1].upper() for match in matches) == ascii_uppercase[: len(texts)]:
        return [(match[1], match.string[match.end() :]) for match in matches]
    return [(None, text) for text in texts]


def _is_written(option: Option, question: str) -> bool:
    text = re.escape(option.text)
    return re.search(rf"(?i)\b{option.letter}[).:]\s*{text}", question) is not None
