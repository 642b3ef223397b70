"""One reader a vote: it holds what the prompt and the caller say, and reads each sample."""

from collections import Counter
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from scwrap._answers.default import before_run_on, is_bare
from scwrap._answers.dialects import after_thinking, before_end_token
from scwrap._answers.find.actions import Call, calls_in
from scwrap._answers.find.documents import parse
from scwrap._answers.forms import form_for
from scwrap._answers.question import Question
from scwrap._answers.reading import DECLINED, Field, Kind, Reading, broken
from scwrap._answers.values.records import fields_of
from scwrap._answers.values.schemas import Schema
from scwrap._messages import Prompt
from scwrap._sample import Sample


class Definitions(NamedTuple):
    """The JSON Schemas in a request: that of each tool by its name, and that of the reply."""

    tools: Mapping[str, object] = {}
    reply: object = None
    is_whole: bool = False  # Whether `tools` are all that are on offer.


class Reader:
    """Reads samples of one prompt. A bad `answer=` is refused here, before any is drawn."""

    def __init__(
        self,
        prompt: Prompt | None,
        answer: object = None,
        fields: Sequence[str] | None = None,
        definitions: Definitions | None = None,
    ) -> None:
        if isinstance(prompt, Mapping | bytes) or not isinstance(prompt, Sequence | None):
            raise TypeError(
                f"prompt must be a str or a list of chat messages, not {type(prompt).__name__}."
            )
        tools, schema, self._knows_tools = definitions or Definitions()
        self._tools = {name: Schema(tool) for name, tool in tools.items()}
        self._question, self._names = Question(prompt), tuple(fields or ())
        self._form = form_for(answer, self._question, self._names, Schema(schema))
        self._is_default = answer is None
        self.calls_out = self._form.calls_out

    def answer_format(self) -> str | None:
        """A phrase that tells a model what `answer=` expects, if it expects anything."""
        return self._form.describe()

    def read(self, sample: Sample) -> Reading | Awaitable[Reading]:
        """Never raises. The result is awaitable only when the answer function is async."""
        form, question = self._form, self._question
        if sample.refused:
            declined = replace(DECLINED, reason=sample.error)
            is_readable = form.reads_declines and sample.text.strip() and sample.error == "refused"
            return form.read(sample.text, sample, declined) if is_readable else declined
        if sample.error is not None:
            return broken(sample.error or "failed")
        if sample.tool_calls:
            return broken("truncated") if sample.truncated else self._read_native_calls(sample)
        if not sample.text.strip():
            return broken("truncated" if sample.truncated else "empty")
        is_continued = not sample.text.lstrip().startswith(question.prefill.strip() or "\0")
        marked = after_thinking(question.prefill * is_continued + sample.text)
        text = before_end_token(marked)
        answered = before_run_on(text, question)
        if sample.truncated and not answered and not is_bare(text, question):
            return broken("truncated")
        if self._is_default and (calls := calls_in(marked, self._tools)):
            return self._read_calls(calls)
        return form.read(answered or text, sample, None) if text else broken("nothing but thinking")

    def _read_native_calls(self, sample: Sample) -> Reading:
        calls = []
        for name, arguments in sample.tool_calls:
            try:
                calls.append(Call(name, parse(arguments.strip() or "{}")))
            except (ValueError, AttributeError):
                return broken(f"malformed arguments to {name}")
        reading = self._read_calls(calls)
        return self._form.read_calls(reading, sample) if reading.kind is Kind.ACTION else reading

    def _read_calls(self, calls: Sequence[Call]) -> Reading:
        """Parallel calls are the same in any order."""
        fields: list[Field] = []
        times = Counter(call.name for call in calls)
        for place, (name, arguments) in enumerate(calls):
            if not isinstance(arguments, dict):
                return broken(f"malformed arguments to {name}")
            if self._knows_tools and name not in self._tools:
                return broken(f"calls {name}, which was not offered")
            schema = self._tools.get(name) or Schema()
            if problem := schema.problem(arguments):
                return broken(f"invalid arguments to {name}: {problem}")
            # `fields=` may name an argument with or without its tool. Other tools ignore it.
            names = [each.removeprefix(f"{name}.") for each in self._names]
            own = fields_of(arguments, schema, self._question, names) if names else []
            own = own or fields_of(arguments, schema, self._question, ())
            path, slot = (f"{name}.{place}", f"{name}.*") if times[name] > 1 else (name, name)
            fields += [
                f._replace(path=f"{path}.{f.path}", slot=f"{slot}.{f.slot}") for f in own if f.path
            ]
        shown = [call._asdict() for call in calls]
        return Reading(Kind.ACTION, shown, fields=tuple(fields), tools=frozenset(times))
