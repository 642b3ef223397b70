"""Reading a reply when nothing says what kind of answer to expect."""

import json
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from scwrap._answers._finding import find, stated
from scwrap._answers._inference import is_calculation
from scwrap._answers._markup import plain, trim
from scwrap._answers._question import NEW_QUESTION, Question
from scwrap._answers._reading import HEDGE, Grade, Reading, answered, blank
from scwrap._answers._records import (
    ANSWER_FIELD,
    Document,
    counted_fields,
    document_in,
    read_record,
)
from scwrap._answers._reply import Found, Reply
from scwrap._answers._spans import exactly, read_span
from scwrap._answers._words import DECLINING, GLUE, words

_WORDY = 6  # Words, past which two samples seldom put one answer the same way.


def read_reply(text: str, question: Question, fields: Sequence[str] = ()) -> Reading:
    if found := document_in(text):
        document, after = found
        # JSON in passing, in an explanation or ahead of a stated answer, is not the answer.
        in_passing = len(text) > 3 * len(document.text) and len(after) > 200
        if fields or not (in_passing or stated(Reply(after, question))):
            return _read_document(document, question, fields)
    if fields:
        return blank("no JSON")
    reply = Reply(text, question)
    answer = find(reply)
    return _graded(answer, reply, text) if answer else _unanswered(reply, text)


def _read_document(document: Document, question: Question, names: Sequence[str]) -> Reading:
    fields = counted_fields(document.exact, names)
    reading = read_record(document.value, fields, names)
    if len(fields) != 1:
        return reading
    [(path, leaf)] = fields.items()
    if not (ANSWER_FIELD.fullmatch(path) or (path == "" and reading.prose == "")):
        return reading
    # A lone "answer" field is read as any stated answer is, so "1,000" equals 1000.
    if leaf is None:
        return blank()
    span = leaf if isinstance(leaf, str) else json.dumps(leaf, default=float)
    value = read_span(str(leaf) if isinstance(leaf, Decimal) else span, question, formal=True)
    if value is None or value is HEDGE:
        return reading
    own = answered(value, prose=span)
    return replace(own, value=document.value, fields={path: own.key} if path else {})


def _graded(found: Found, reply: Reply, text: str) -> Reading:
    value, grade = found
    if value is HEDGE:
        return blank("no single answer")
    if value.kind != "choice" and "A" in reply.question.options:
        grade = Grade.STRAY
    elif value.kind == "text" and (value.shown.count(" ") >= _WORDY or reply.is_writing):
        grade = grade if reply.question.is_closed else Grade.WORDY
    return answered(value, grade, text)


def _unanswered(reply: Reply, text: str) -> Reading:
    if len(text) < 300 and DECLINING.search(text):
        return blank("declined to answer")
    if text[0] == "{" and text[1:20].lstrip().startswith('"'):
        return blank("malformed JSON")
    if not reply.is_writing and (reply.question.options or is_calculation(reply)):
        return blank()
    return Reading(reason="open-ended", grade=Grade.FREE, prose=text)


def before_run_on(text: str, question: Question) -> str | None:
    """The reply up to where a base model, having answered, makes up the next question."""
    match = NEW_QUESTION.search(text)
    if not match or NEW_QUESTION.match(f"\n{text}"):
        return None
    head, tail = text[: match.start()].strip(), text[match.start() :]
    if question.repeats(text[match.end() :].strip().partition("\n")[0][:80]):
        return None  # It is only copying out the question that it was asked.
    if "final answer" in tail.lower() and "final answer" not in head.lower():
        return None  # It was asking itself questions on the way.
    reply = Reply(head, question)
    found = stated(reply) if "\n" in head and question.options else find(reply) if head else None
    return head if found and found[0] is not HEDGE and not reply.is_writing else None


def is_bare(text: str, question: Question) -> bool:
    """Whether `text` is nothing but a label or a number, and so whole even if it was cut off."""
    if len(text) > 60 or "\n" in text:
        return False
    text = trim(plain(text))
    said = words(text)
    if len(said) == 1 and text.replace("_", "").replace("-", "").isalpha():
        return text == "A" or said[0] not in GLUE | _OPENERS or text in question.options
    value = exactly(text, question)
    if value and value.kind in ("number", "choice") and not any(x in text for x in "=+*"):
        return len(said) == 1 or (len(said) <= 3 and said[-1] not in GLUE)
    return text.lower() in question.labels


_OPENERS = frozenset({"sure", "okay", "well", "based", "given", "step", "answer", "certainly"})
