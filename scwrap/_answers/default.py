"""Reading a reply when nothing says what kind of answer to expect, from coarse to fine."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from scwrap._answers.find.declines import declines
from scwrap._answers.find.documents import last_document, line_fields
from scwrap._answers.find.labels import several_labels
from scwrap._answers.find.mentions import mentions_in, mentions_of
from scwrap._answers.find.reply import Reply
from scwrap._answers.find.spans import exactly, read_span
from scwrap._answers.find.text import inferred, outright, record_in, short_phrase, stated
from scwrap._answers.markup import trim, without_markup
from scwrap._answers.question import NEW_QUESTION, Question
from scwrap._answers.reading import (
    DECLINED,
    HEDGE,
    Field,
    Kind,
    Reading,
    Value,
    broken,
    invalid,
    number_of,
)
from scwrap._answers.values.records import ANSWER_FIELD, fields_of
from scwrap._answers.values.schemas import Schema
from scwrap._answers.wording import Wording
from scwrap._answers.words import GLUE, VERBS, listed, stems, words

_LONGEST_ANSWER = 7  # Words, past which two samples seldom put one answer the same way.
_OPENERS = GLUE | listed("sure okay well based given step answer certainly")


def read_reply(text: str, question: Question, names: Sequence[str], schema: Schema) -> Reading:
    """`names` are the fields that count, and `schema` is the caller's for a record."""
    reply = Reply(text, question)
    record = record_in(text, reply, wanted=bool(names) or question.wants_json)
    is_options = isinstance(record, list) and question.options and question.wants_several
    if record is not None and not is_options:
        if problem := schema.problem(record):
            return invalid(f"invalid: {problem}")
        return _read_record(record, question, names, schema)
    if question.wants_several and (labels := several_labels(text, question)) is not None:
        return read_labels(labels, labels.union(question.options or question.labels))
    value = outright(reply)
    if value in (None, HEDGE) and declines(reply):
        return DECLINED
    if value is None and re.match(r'\{\s*+"', text):
        return broken("malformed JSON")
    form = line_fields(text) if value is None else {}
    if len(form) > 1 and ("yaml" in question.whole or all(f"{x}:" in question.whole for x in form)):
        return _read_record(form, question, names, schema)
    if value and _is_restatement(value, reply):
        reply, value = Reply(f"{value.shown}.", question), None
    value = value or inferred(reply)
    if value and value is not HEDGE:
        return _answered(value, question, is_sure=not reply.is_writing)
    if reply.is_writing:
        wording = Wording(reply.code or text, is_code=bool(reply.code))
        return Reading(wording=wording, reason="open-ended")
    if not value and (value := short_phrase(reply)):
        return _answered(value, question, is_sure=" " not in value.shown)
    mentions = tuple if value is HEDGE else partial(mentions_in, reply)
    return Reading(
        wording=Wording(reply.text, mentions, is_factual=reply.is_factual), reason="no answer"
    )


def _is_restatement(value: Value, reply: Reply) -> bool:
    """Whether a stated answer is a sentence such as "Lima is the capital of Peru"."""
    is_sentence = value.kind == "text" and sum(map(VERBS.__contains__, value.shown.split())) == 1
    return is_sentence and reply.is_factual and bool(stems(value.shown) & reply.question.given)


def _answered(value: Value, question: Question, *, is_sure: bool = True) -> Reading:
    reading = Reading(Kind.TEXT, value.shown, value.key, value.details, number_of(value.key))
    if value.kind != "text":
        return reading if is_sure else replace(reading, is_sure=False)
    is_long = value.shown.count(" ") >= _LONGEST_ANSWER and not question.is_closed
    is_free = is_long or question.wants_writing
    mentions = tuple if is_free else partial(mentions_of, value.shown, question)
    return replace(reading, wording=Wording(value.shown, mentions), is_sure=is_sure and not is_long)


def _read_record(record: Any, question: Question, names: Sequence[str], schema: Schema) -> Reading:
    fields = fields_of(record, schema, question, names)
    if names and not fields:
        return invalid(f"has none of the fields {', '.join(names)}")
    closed = [field for field in fields if field.style in ("choice", "value")]
    name = next(filter(ANSWER_FIELD.fullmatch, record), "") if isinstance(record, dict) else ""
    # Beside an answer, steps are the way to it. Elsewhere they may be what was asked for.
    is_lone = name and all(
        re.match(rf"(?i){name}\b|steps?|solution|reason", f.path) for f in closed
    )
    answer = None
    if is_lone or isinstance(record, list):
        answer = _lone_answer(record[name] if name else record, question)
    if answer is None:
        number = number_of(closed[0].key) if len(closed) == 1 else None
        return Reading(Kind.RECORD, record, number=number, fields=tuple(fields))
    own = answer.fields or (Field(name, name, answer.key, "value", str(answer.value)),)
    return answer if answer.reason else replace(answer, value=record, fields=own)


def _lone_answer(leaf: Any, question: Question) -> Reading | None:
    """A record of only an answer and commentary is read as any stated answer is."""
    if not isinstance(leaf, str | None):
        leaf = json.dumps(leaf)
        if '"' in leaf or leaf in ("[]", "{}"):
            return None
    elif leaf is None or (leaf.count(" ") > 1 and declines(Reply(leaf, question))):
        return DECLINED
    elif (inner := last_document(leaf)) and inner.end - inner.start == len(leaf):
        return _read_record(inner.value, question, (), Schema())
    value = read_span(leaf, question, formal=True)
    return _answered(value, question) if value and value is not HEDGE else None


def read_labels(labels: set[Any], offered: Collection[Any]) -> Reading:
    paths = {str(getattr(label, "value", label)): label in labels for label in offered}
    fields = (Field(path, path, paths[path] or None, "value", path) for path in sorted(paths))
    return Reading(Kind.RECORD, labels, fields=tuple(fields))


def before_run_on(text: str, question: Question) -> str | None:
    """The reply up to where a base model, having answered, makes up the next question."""
    match = NEW_QUESTION.search(text)
    if not match or NEW_QUESTION.match(f"\n{text}"):
        return None
    head, tail = text[: match.start()].strip(), text[match.start() :]
    asked = text[match.end() :].strip().partition("\n")[0][:80]
    if len(asked) > 15 and question.quotes(asked):
        return None  # It is only copying out the question that it was asked.
    if "final answer" in tail.lower() and "final answer" not in head.lower():
        return None  # It was asking itself questions on the way.
    reply = Reply(head, question)
    if "\n" in head and question.options:
        value = stated(reply)
    else:
        value = outright(reply) or inferred(reply) or short_phrase(reply)
    return head if value and value is not HEDGE and not reply.is_writing else None


def is_bare(text: str, question: Question) -> bool:
    """Whether `text` is nothing but a label or a number, and so whole even if it was cut off."""
    if len(text) > 60 or "\n" in text:
        return False
    text = trim(without_markup(text))
    said = words(text)
    if len(said) == 1 and text.replace("_", "").replace("-", "").isalpha():
        return text == "A" or said[0] not in _OPENERS or text in question.options
    value = exactly(text, question)
    if value and value.kind in ("number", "choice") and not any(x in text for x in "=+*"):
        return len(said) == 1 or (len(said) <= 3 and said[-1] not in GLUE)
    return text.lower() in question.labels
