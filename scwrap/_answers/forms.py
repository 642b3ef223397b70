"""The forms that `answer=` takes, each a way to read a reply."""

import dataclasses
import inspect
import json
import re
import typing
from collections.abc import Awaitable, Callable, Collection, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from scwrap._answers.default import read_labels, read_reply
from scwrap._answers.find.declines import declines
from scwrap._answers.find.documents import last_document, marked_fields
from scwrap._answers.find.labels import several_labels
from scwrap._answers.find.prose import label_in
from scwrap._answers.find.reply import Reply
from scwrap._answers.find.spans import exactly
from scwrap._answers.markup import without_markup
from scwrap._answers.question import Question
from scwrap._answers.reading import DECLINED, Kind, Reading, invalid, number_of
from scwrap._answers.values.objects import key_for
from scwrap._answers.values.parse import value_of
from scwrap._answers.values.records import fields_of
from scwrap._answers.values.schemas import JsonSchema, Schema
from scwrap._sample import Sample


@dataclass
class Form:
    """The default, which works the kind of answer out from the reply and the prompt."""

    answer: Any
    question: Question
    names: Sequence[str]  # The fields that count.
    schema: Schema

    reads_declines = False  # Whether it may find an answer in a decline, such as "unknown".
    calls_out = False  # Whether it runs any of the caller's code.

    def describe(self) -> str | None:
        return None

    def read(
        self, text: str, sample: Sample, declined: Reading | None
    ) -> Reading | Awaitable[Reading]:
        """A reply that this form finds no answer in may still be a decline."""
        return self._or_decline(self._read(text, sample), text, declined)

    def read_calls(self, reading: Reading, sample: Sample) -> Reading:
        # Calls still vote under `answer=`, but they are not of the type that it promises.
        return reading if self.answer is None else replace(reading, value=None)

    def _read(self, text: str, sample: Sample) -> Reading:
        reading = self._default(text)
        if self.answer is None or isinstance(reading.value, str | None):
            return reading
        return replace(reading, value=json.dumps(reading.value, ensure_ascii=False, default=sorted))

    def _default(self, text: str) -> Reading:
        return read_reply(text, self.question, self.names, self.schema)

    def _or_decline(self, reading: Reading, text: str, declined: Reading | None) -> Reading:
        if not reading.takes_a_side and (declined or declines(Reply(text, self.question))):
            return declined or DECLINED
        return reading


class _Number(Form):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.question.expect(number=True)

    def describe(self) -> str:
        return "a whole number" if self.answer is int else "a number"

    def _read(self, text: str, sample: Sample) -> Reading:
        reading = self._default(text)
        number = reading.number
        if number is None or (self.answer is int and number.denominator != 1):
            return reading if reading is DECLINED else invalid(f"not {self.describe()}")
        try:
            return Reading(Kind.TEXT, self.answer(number), number, reading.details, number)
        except OverflowError:
            return invalid("too large for a float")


class _Labels(Form):
    """A closed set of answers, each known by one or more spellings."""

    reads_declines = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if not (spellings := _spellings(self.answer)):
            raise ValueError('answer has no labels. Give at least one, as in ["yes", "no"].')
        self._exact = dict(reversed(spellings))
        self._shown = list({key_for(label): name for name, label in spellings[::-1]}.values())[::-1]
        numeric = all(re.fullmatch(r"-?[\d.]+", name) for name in self._exact)
        self.question.expect(number=numeric, labels=[without_markup(name) for name in self._exact])
        self._by_key: dict[Hashable, list[Any]] = {}
        for name, label in spellings:
            for key in {self._key(name), self._key(name.lower())}:
                labels = self._by_key.setdefault(key, [])
                labels += [] if label in labels else [label]

    def _key(self, name: str) -> Hashable:
        name = without_markup(name)
        return (exactly(name, self.question) or value_of(name, self.question)).key

    def describe(self) -> str:
        return f"one of: {', '.join(self._shown)}"

    def _read(self, text: str, sample: Sample) -> Reading:
        labels = self._labels(text, sample.truncated)
        if len(labels) != 1:
            return invalid(f"not {self.describe()}"[:200])
        number = number_of(value_of(str(labels[0]), self.question).key)
        return Reading(Kind.TEXT, labels[0], key_for(labels[0]), number=number)

    def _labels(self, text: str, truncated: bool) -> list[Any]:
        if text in self._exact:
            return [self._exact[text]]
        reading = self._default(text)
        if isinstance(reading.value, str) and reading.value in self._exact:
            return [self._exact[reading.value]]
        if reading.key in self._by_key:
            return self._by_key[reading.key]
        if truncated:  # One token may be only the start of a label.
            return [x for name, x in self._exact.items() if name.lower().startswith(text.lower())]
        if reading.fields:
            return self._in_fields(reading)
        inside = label_in(str(reading.value or ""), self.question.labels)
        return self._by_key.get(self._key(str(inside.shown)), []) if inside else []

    def _in_fields(self, reading: Reading) -> list[Any]:
        keys = {self._key(field.text) for field in reading.fields if field.style != "prose"}
        return [label for key in keys for label in self._by_key.get(key, [])]


class _SeveralLabels(_Labels):
    def describe(self) -> str:
        return f"all that apply of: {', '.join(self._shown)}; or none"

    def _read(self, text: str, sample: Sample) -> Reading:
        if last_document(text) and (record := self._default(text)).kind is Kind.RECORD:
            marked = [f.path.rpartition(".")[2] for f in record.fields if f.key == key_for(True)]
            labels = self._in_fields(record) + self._named(marked)
        elif (names := several_labels(text, self.question)) is not None:
            labels = self._named(names)
        else:
            return invalid(f"not {self.describe()}"[:200])
        return read_labels(set(labels), self._exact.values())

    def _named(self, names: Collection[str]) -> list[Any]:
        return [label for name in names for label in self._by_key.get(self._key(name), [])]


class _Model(Form):
    """A Pydantic model, read from the reply's JSON or from its one tool call."""

    calls_out = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        for name in self.names:
            if name.partition(".")[0] not in self.answer.model_fields:
                raise ValueError(
                    f"{self.answer.__name__} has no field {name!r}. "
                    f"Give fields= some of: {', '.join(self.answer.model_fields)}."
                )
        self._json_schema = self.answer.model_json_schema(by_alias=False)

    def describe(self) -> str:
        return f"JSON on one line, with this schema: {json.dumps(self.answer.model_json_schema())}"

    def _read(self, text: str, sample: Sample) -> Reading:
        document = last_document(text)
        record = marked_fields(text) or (document and document.value)
        return invalid("no JSON") if record is None else self._validate(json.dumps(record))

    def read_calls(self, reading: Reading, sample: Sample) -> Reading:
        own = self._validate(sample.tool_calls[0].arguments)
        if len(sample.tool_calls) == 1 and own.kind is Kind.RECORD:
            return replace(own, kind=Kind.ACTION, tools=reading.tools)
        return super().read_calls(reading, sample)

    def _validate(self, text: str) -> Reading:
        try:
            record = self.answer.model_validate_json(text)
            dumped = record.model_dump(mode="json")
        except Exception as error:  # A model's own validators may raise anything.
            problem = " ".join(str(error).split("\n")[1:3]).partition(" [type")[0] or repr(error)
            return invalid(f"not a valid {self.answer.__name__}: {' '.join(problem.split())}")
        fields = fields_of(dumped, Schema(self._json_schema), self.question, self.names)
        return Reading(Kind.RECORD, record, fields=tuple(fields))


class _Record(Form):
    """JSON that fits a schema."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.schema = self.answer.rules

    def describe(self) -> str:
        return f"JSON on one line, with this schema: {json.dumps(self.answer.model_json_schema())}"

    def _read(self, text: str, sample: Sample) -> Reading:
        if (document := last_document(text)) is None:
            return invalid("no JSON")
        if problem := self.schema.problem(document.value):
            return invalid(f"invalid: {problem}")
        fields = fields_of(document.value, self.schema, self.question, self.names)
        return Reading(Kind.RECORD, document.value, fields=tuple(fields))


class _Pattern(Form):
    reads_declines = True

    def describe(self) -> str:
        return f"text that matches the regular expression {self.answer.pattern}"

    def _read(self, text: str, sample: Sample) -> Reading:
        for match in reversed(list(self.answer.finditer(text))):
            groups = [match["answer"]] if "answer" in match.re.groupindex else match.groups()
            if found := " ".join(filter(None, groups or [match[0]])).strip():
                number = number_of(value_of(found, self.question).key)
                return Reading(Kind.TEXT, found, found, number=number)
        return invalid("does not match the pattern")


class _Function(Form):
    reads_declines = calls_out = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        try:
            inspect.signature(self.answer).bind("")
        except TypeError as error:
            raise TypeError(
                f"An answer function must take one argument, the reply's text: {error}."
            ) from None
        except ValueError:
            pass  # Some built-ins have no signature.

    def read(
        self, text: str, sample: Sample, declined: Reading | None
    ) -> Reading | Awaitable[Reading]:
        def reading(value: Any = None, error: Exception | None = None) -> Reading:
            if value is not None:
                return Reading(Kind.TEXT, value, key_for(value), number=number_of(key_for(value)))
            outcome = f"raised {type(error).__name__}: {error}" if error else "returned None"
            return self._or_decline(
                invalid(f"the answer function {outcome}", error), text, declined
            )

        try:
            value = self.answer(sample.text)
            return _Pending(value, reading) if inspect.isawaitable(value) else reading(value)
        except Exception as error:
            return reading(error=error)


class _Pending:
    """The reading that an async answer function will give."""

    def __init__(self, value: Awaitable[Any], reading: Callable[..., Reading]) -> None:
        self._value, self._reading = value, reading

    def __await__(self) -> Generator[Any, None, Reading]:
        try:
            return self._reading((yield from self._value.__await__()))
        except Exception as error:
            return self._reading(error=error)

    def __del__(self) -> None:
        # A vote that ends first never awaits it, which is no mistake for Python to warn of.
        if inspect.iscoroutine(self._value):
            self._value.close()


def form_for(answer: Any, question: Question, names: Sequence[str], schema: Schema) -> Form:
    origin, inner = typing.get_origin(answer), next(iter(typing.get_args(answer)), None)
    if origin is set and _spellings(inner) is not None:
        return _SeveralLabels(inner, question, names, schema)
    form = _form(answer)
    if names and form in (_Pattern, _Function):
        raise ValueError("fields= does not apply to a regex or a function. Pass only one of them.")
    return form(answer, question, names, schema)


def _form(answer: Any) -> type[Form]:
    if answer is None or answer is str:
        return Form
    if answer is int or answer is float:
        return _Number
    if isinstance(answer, JsonSchema):
        return _Record
    if _spellings(answer) is not None:
        return _Labels
    if isinstance(answer, type) and hasattr(answer, "model_validate_json"):
        return _Model
    if isinstance(answer, re.Pattern) and isinstance(answer.pattern, str):
        return _Pattern
    is_container = answer in (list, dict, set, tuple) or typing.get_origin(answer) is not None
    is_record = isinstance(answer, type) and dataclasses.is_dataclass(answer)
    if callable(answer) and not (is_container or is_record or typing.is_typeddict(answer)):
        return _Function
    hint = " For a pattern, pass re.compile(...)." if isinstance(answer, str) else ""
    raise TypeError(
        "answer must be int, float, bool, a list of labels, a Literal, an Enum, a set of either, "
        "a Pydantic model, a regex compiled from a str or a function of the reply's text, not "
        f"{answer!r}.{hint}"
    )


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
