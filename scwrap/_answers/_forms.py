"""The forms that `answer=` takes, each a way to read a reply."""

import dataclasses
import inspect
import json
import re
import typing
from collections.abc import Awaitable, Callable, Collection, Generator, Hashable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

from scwrap._answers import _calls
from scwrap._answers._default import before_run_on, is_bare, read_reply
from scwrap._answers._markup import plain, visible
from scwrap._answers._objects import key_for
from scwrap._answers._prose import label_in
from scwrap._answers._question import Question
from scwrap._answers._reading import Grade, Reading, blank, number_of, void
from scwrap._answers._records import counted_fields, document_in, read_record
from scwrap._answers._spans import exactly
from scwrap._answers._values import value_of
from scwrap._sample import Sample


class Form:
    """The default, which works the kind of answer out from the reply and the prompt."""

    def __init__(self, question: Question, fields: Sequence[str]) -> None:
        self.question = question
        self.fields = fields

    def describe(self) -> str | None:
        return None

    def read_sample(self, sample: Sample) -> Reading | Awaitable[Reading]:
        text = visible(sample.text)
        answered = before_run_on(text, self.question)
        if sample.truncated and not answered and not is_bare(text, self.question):
            return void("truncated")
        if not text:
            return void("nothing but thinking")
        return self.read(answered or text, sample)

    def read(self, text: str, sample: Sample) -> Reading | Awaitable[Reading]:
        return read_reply(text, self.question, self.fields)

    def read_calls(self, sample: Sample) -> Reading:
        reading = _calls.read_calls(sample.tool_calls)
        # Calls still vote under `answer=`, but they are not of the type that it promises.
        return reading if type(self) is Form else replace(reading, value=None)


class _Text(Form):
    def read(self, text: str, sample: Sample) -> Reading:
        reading = read_reply(text, self.question, self.fields)
        if reading.reason or isinstance(reading.value, str):
            return reading
        return replace(reading, value=json.dumps(reading.value, ensure_ascii=False))


class _Number(Form):
    def __init__(self, question: Question, fields: Sequence[str], kind: type) -> None:
        super().__init__(question, fields)
        self._kind = kind
        question.expect(number=True)

    def describe(self) -> str:
        return "a whole number" if self._kind is int else "a number"

    def read(self, text: str, sample: Sample) -> Reading:
        reading = read_reply(text, self.question, self.fields)
        number = reading.number
        if number is None or (self._kind is int and number.denominator != 1):
            return blank(f"not {self.describe()}")
        try:
            return Reading(self._kind(number), key=number, unit=reading.unit, number=number)
        except OverflowError:
            return blank("too large for a float")


class _Labels(Form):
    """A closed set of answers, each known by one or more spellings."""

    def __init__(
        self, question: Question, fields: Sequence[str], spellings: Sequence[tuple[str, Any]]
    ) -> None:
        super().__init__(question, fields)
        if not spellings:
            raise ValueError('answer has no labels. Give at least one, as in ["yes", "no"].')
        self._exact = dict(reversed(spellings))
        self._names = list({key_for(label): name for name, label in spellings[::-1]}.values())[::-1]
        numeric = all(re.fullmatch(r"-?[\d.]+", name) for name in self._exact)
        question.expect(number=numeric, labels=[plain(name) for name in self._exact])
        self._by_key: dict[Hashable, list[Any]] = {}
        for name, label in spellings:
            for key in {self._key(name), self._key(name.lower())}:
                labels = self._by_key.setdefault(key, [])
                labels += [] if label in labels else [label]

    def _key(self, name: str) -> Hashable:
        name = plain(name)
        return (exactly(name, self.question) or value_of(name, self.question)).key

    def describe(self) -> str:
        return f"one of: {', '.join(self._names)}"

    def read(self, text: str, sample: Sample) -> Reading:
        labels = self._labels(text, sample.truncated)
        if len(labels) != 1:
            return blank(f"not {self.describe()}"[:200])
        number = number_of(value_of(str(labels[0]), self.question).key)
        return Reading(labels[0], key=key_for(labels[0]), number=number)

    def _labels(self, text: str, truncated: bool) -> list[Any]:
        if text in self._exact:
            return [self._exact[text]]
        reading = read_reply(text, self.question, self.fields)
        if isinstance(reading.value, str) and reading.value in self._exact:
            return [self._exact[reading.value]]
        if reading.key in self._by_key:
            return self._by_key[reading.key]
        if truncated:  # One token may be only the start of a label.
            return [x for name, x in self._exact.items() if name.lower().startswith(text.lower())]
        if reading.fields:
            keys = {self._key(x) if isinstance(x, str) else x for x in reading.fields.values()}
            return [label for key in keys for label in self._by_key.get(key, [])]
        if reading.grade >= Grade.WORDY:
            inside = label_in(str(reading.value), self.question.labels)
            return self._by_key.get(self._key(str(inside.shown)), []) if inside else []
        return []


class _Model(Form):
    """A Pydantic model, read from the reply's JSON or from its one tool call."""

    def __init__(self, question: Question, fields: Sequence[str], model: Any) -> None:
        super().__init__(question, fields)
        self._model = model
        for name in fields:
            if name.partition(".")[0] not in model.model_fields:
                raise ValueError(
                    f"{model.__name__} has no field {name!r}. "
                    f"Give fields= some of: {', '.join(model.model_fields)}."
                )

    def describe(self) -> str:
        return f"JSON on one line, with this schema: {json.dumps(self._model.model_json_schema())}"

    def read(self, text: str, sample: Sample) -> Reading:
        found = document_in(text)
        return self._validate(found[0].text) if found else blank("no JSON")

    def read_calls(self, sample: Sample) -> Reading:
        if len(sample.tool_calls) == 1:
            reading = self._validate(sample.tool_calls[0].arguments)
            if reading.reason is None:
                return replace(reading, tools=frozenset([sample.tool_calls[0].name]))
        return super().read_calls(sample)

    def _validate(self, text: str) -> Reading:
        try:
            record = self._model.model_validate_json(text)
            dumped = record.model_dump(mode="json")
        except Exception as error:  # A model's own validators may raise anything.
            problem = " ".join(str(error).split("\n")[1:3]).partition(" [type")[0] or repr(error)
            return blank(f"not a valid {self._model.__name__}: {' '.join(problem.split())}")
        return read_record(record, counted_fields(dumped, self.fields), self.fields)


class _Pattern(Form):
    def __init__(self, question: Question, pattern: re.Pattern[str]) -> None:
        super().__init__(question, ())
        if not isinstance(pattern.pattern, str):
            raise TypeError("answer is a bytes pattern. Compile it from a str.")
        self._pattern = pattern

    def describe(self) -> str:
        return f"text that matches the regular expression {self._pattern.pattern}"

    def read(self, text: str, sample: Sample) -> Reading:
        for match in reversed(list(self._pattern.finditer(text))):
            groups = [match["answer"]] if "answer" in match.re.groupindex else match.groups()
            found = " ".join(filter(None, groups or [match[0]])).strip()
            if found:
                number = number_of(value_of(found, self.question).key)
                return Reading(found, key=found, number=number)
        return blank("does not match the pattern")


class _Function(Form):
    def __init__(self, question: Question, function: Callable[[str], Any]) -> None:
        super().__init__(question, ())
        try:
            inspect.signature(function).bind("")
        except TypeError as error:
            raise TypeError(
                f"An answer function must take one argument, the reply's text: {error}."
            ) from None
        except ValueError:
            pass  # Some built-ins have no signature.
        self._function = function

    def read_sample(self, sample: Sample) -> Reading | Awaitable[Reading]:
        if sample.truncated and not is_bare(sample.text.strip(), self.question):
            return void("truncated")
        try:
            value = self._function(sample.text)
            return _Pending(value) if inspect.isawaitable(value) else _returned(value)
        except Exception as error:
            return _raised(error)


class _Pending:
    """The reading that an async answer function will give."""

    def __init__(self, value: Awaitable[Any]) -> None:
        self._value = value

    def __await__(self) -> Generator[Any, None, Reading]:
        try:
            return _returned((yield from self._value.__await__()))
        except Exception as error:
            return _raised(error)

    def __del__(self) -> None:
        # A vote that ends first never awaits it, which is no mistake for Python to warn of.
        if inspect.iscoroutine(self._value):
            self._value.close()


def _returned(value: Any) -> Reading:
    if value is None:
        return blank("the answer function returned None")
    key = key_for(value)
    return Reading(value, key=key, number=number_of(key))


def _raised(error: Exception) -> Reading:
    return Reading(
        reason=f"the answer function raised {type(error).__name__}: {error}",
        error=error,
        grade=Grade.BLANK,
    )


def form_for(answer: Any, question: Question, fields: Sequence[str]) -> Form:
    if answer is None:
        return Form(question, fields)
    if answer is str:
        return _Text(question, fields)
    if answer is int or answer is float:
        return _Number(question, fields, answer)
    if (spellings := _spellings(answer)) is not None:
        return _Labels(question, fields, spellings)
    if isinstance(answer, type) and hasattr(answer, "model_validate_json"):
        return _Model(question, fields, answer)
    is_container = answer in (list, dict, set, tuple) or typing.get_origin(answer) is not None
    is_container |= typing.is_typeddict(answer) or (
        isinstance(answer, type) and dataclasses.is_dataclass(answer)
    )
    if is_container or not (callable(answer) or isinstance(answer, re.Pattern)):
        hint = " For a pattern, pass re.compile(...)." if isinstance(answer, str) else ""
        raise TypeError(
            "answer must be int, float, bool, a list of labels, a Literal, an Enum, a Pydantic "
            f"model, a compiled regex or a function of the reply's text, not {answer!r}.{hint}"
        )
    if fields:
        raise ValueError("fields= does not apply to a regex or a function. Pass only one of them.")
    if isinstance(answer, re.Pattern):
        return _Pattern(question, answer)
    return _Function(question, answer)


def _spellings(answer: Any) -> list[tuple[str, Any]] | None:
    """How each label of a closed set may be written, or None if `answer` is not such a set."""
    if answer is bool:
        return [("yes", True), ("no", False), ("true", True), ("false", False)]
    if typing.get_origin(answer) is typing.Literal:
        answer = typing.get_args(answer)
    if isinstance(answer, str | bytes | Mapping) or not isinstance(answer, Collection):
        return None
    return [(name, label) for label in answer if label is not None for name in _names(label)]


def _names(label: object) -> list[str]:
    """A label's spellings, of which the first is the one that a model is asked for."""
    if not isinstance(label, Enum):
        return [str(label)]
    names = [str(label.value), label.name]
    return names if isinstance(label.value, str) else names[::-1]
