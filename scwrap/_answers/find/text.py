"""The ways to find a record or an exact answer in a reply."""

import re
from itertools import islice
from typing import Any

from scwrap._answers.find.documents import last_document, marked_fields, tagged_fields
from scwrap._answers.find.figure import figure
from scwrap._answers.find.labels import label, yes_or_no
from scwrap._answers.find.option import option
from scwrap._answers.find.reply import ENDING, Reply
from scwrap._answers.find.spans import exactly, read_span
from scwrap._answers.find.statements import MAX_STATEMENTS, span_at, statements
from scwrap._answers.markup import SENTENCE_END, trim, without_markup
from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.values.parse import phrase
from scwrap._answers.words import GLUE, PRONOUNS, VERBS, listed, stems, words

_FIELD = re.compile(
    r"""(?x) (?:^|(?<=[\n.,!]))[ \t\#*>-]*+ (?P<final>(?i:final|overall|total|predicted)[ ]?)?
        (?P<name>(?:\w++(?:[ ]\w++)?)?) \**+ (?:[ ]\([^()]{1,12}\))? \**+ :      # Score (1-5):
    | \b(?P<capitals>[A-Z]{4,}+): | <(?P<tag>\w++)> | \[(?P<marker>[A-Z]{4,}+)\]
    | \[\[(?=[^\[\]\#]{1,12}\]\])"""
)
_NESTED_TAGS = re.compile(r"<(\w{3,}+)>\s*+((?:<(\w{3,}+)>[^<]*+</\3>\s*+)++)</\1>")
_MOST_FIELDS = 30
_VERDICTS = listed("verdict grade rating score winner judgement judgment decision")
_LABELLING = listed("""sentiment label category class classification intent prediction language
    priority conclusion result output""")
_SCORING = Question("Rate it on a scale of 1 to 10.")


def record_in(text: str, reply: Reply, *, wanted: bool) -> Any:
    """The record that a reply gives as its answer, as against one that it shows in passing."""
    if "[[ ##" in text and (marked := marked_fields(text)):
        return marked
    is_markup = reply.question.wants_writing or "<answer>" in text
    if not is_markup and (nested := _NESTED_TAGS.findall(text[-ENDING:])):
        return {name: tagged_fields(body) for name, body, _ in nested}
    if text.startswith("<") and text.endswith(">") and len(tagged := tagged_fields(text)) > 1:
        return None if reply.code or "answer" in tagged else tagged
    document = last_document(text) if "{" in text or "[" in text else None
    if document is None or (text.startswith("[[") and verdict(reply)):
        return None
    before, after = text[: document.start][-20:], text[document.end :].strip("`*.\n ")
    stands_alone = not after or re.search(r"(?:^|\n|: )\W*+$", before)
    in_passing = len(after) > 200 and len(text) > 3 * (document.end - document.start)
    is_example = reply.code and before and not re.search(r"```\s*+$", before)
    is_asked_for = wanted and isinstance(document.value, dict)
    is_answer = is_asked_for or (stands_alone and not (in_passing or is_example))
    return document.value if is_answer and not stated(Reply(after, reply.question)) else None


def outright(reply: Reply) -> Value | None:
    """The answer that a reply gives in so many words. Writing is read for no other."""
    if reply.is_writing:
        return (reply.question.markers and verdict(reply)) or stated(reply) or _bare(reply)
    ways = verdict, stated, _labelled, _last_line, yes_or_no, _bare, label, _first_line
    return next(filter(None, (way(reply) for way in ways)), None)


def inferred(reply: Reply) -> Value | None:
    """The answer that prose arrives at, read as the kind that was asked for."""
    return None if reply.is_writing else option(reply) or figure(reply)


def stated(reply: Reply) -> Value | None:
    """A tag, a box or "the answer is". The last counts, so a correction replaces its error."""
    question = reply.question
    doubtful = []
    for statement in islice(statements(reply.text), MAX_STATEMENTS):
        if reply.is_writing and not (statement.formal or reply.text.endswith(statement.span)):
            continue
        # A tag may hold a whole paragraph, with a box or a cue of its own.
        spans = *islice(statements(statement.span), 1), statement
        values = (read_span(span, question, formal=formal) for span, formal in spans)
        if (value := next(filter(None, values), None)) is None:
            continue
        if question.judges and not question.offers(value.shown, is_formal=statement.formal):
            continue  # It is the answer that is being judged.
        is_last_word = value.kind in ("choice", "hedge") or str(value.shown)[:5].lower() == "none "
        if is_last_word or ((statement.formal or value.kind != "text") and not question.options):
            return value
        doubtful.append(value)  # An earlier statement may be plainer.
    if not doubtful:
        return None
    return option(reply) or min(doubtful, key=lambda value: value.kind == "text")


def verdict(reply: Reply) -> Value | None:
    """A value in the format that the prompt asks for, or a judge's own verdict."""
    question = reply.question
    if not (question.markers or question.judges or "[[" in reply.text):
        return None
    fields = _fields(reply)
    asked = [value for name, value in fields.items() if name in question.markers]
    if question.wants_score:  # A score may go by the name of what it measures.
        named = [name for name in fields if stems(name) & stems(question.whole)]
        asked = asked or [fields[name] for name in named if fields[name].kind == "number"]
    given = [value for name, value in fields.items() if name in _VERDICTS]
    values = [fields["final"]] if "final" in fields else asked or given
    return values[0] if len({value.key for value in values}) == 1 else None


def _labelled(reply: Reply) -> Value | None:
    """A line such as "Sentiment: negative". Of a form with several, no one is the answer."""
    fields = _fields(reply)
    names = fields.keys() & {"final"} or fields.keys() & (_VERDICTS | _LABELLING)
    is_step = names <= {"result", "output"} and ":" not in reply.text.rpartition("\n")[2]
    return fields[names.pop()] if len(names) == 1 and not is_step else None


def _fields(reply: Reply) -> dict[str, Value]:
    """The last short value under each name that could be the answer's."""
    text, question = reply.text, reply.question
    if len(text) > 2 * ENDING:
        text = f"{text[:ENDING]}\n{text[-ENDING:]}"
    fields = {}
    for match in list(_FIELD.finditer(text))[-_MOST_FIELDS:]:
        name = match["name"] or match["capitals"] or match["tag"] or match["marker"] or ""
        name = name.lower() or ("verdict" if match[0] == "[[" or match["final"] else "")
        is_score = question.wants_score or name in ("score", "rating")
        if not (is_score or name in _VERDICTS or name in _LABELLING or name in question.markers):
            continue
        span = re.split(r"</|\]\]", span_at(text, match.end()))[0].removeprefix("[[")
        value = read_span(
            span, _SCORING if is_score and not question.options else question, formal=True
        )
        if value and len(str(value.shown).split()) <= 6 and name != "answer":
            fields["final" if match["final"] or match[0] == "[[" else name] = value
    return fields


def _bare(reply: Reply) -> Value | None:
    """A reply that is nothing but a value."""
    if "\n" in reply.text or len(reply.text) > ENDING:
        return phrase(reply.text) if reply.text.isdecimal() else None
    value = exactly(without_markup(reply.text), reply.question)
    # "Option A is wrong" is about A, and not for it.
    is_remark = value and value.kind == "choice" and re.search(r" is |^\w\w++ \w [a-z]", reply.text)
    return None if is_remark else value


def _last_line(reply: Reply) -> Value | None:
    """A value on a line of its own, after the reasoning."""
    before, _, line = reply.text[-ENDING:].rpartition("\n")
    follows_prose = (before.endswith(("\n", ".", ":")) or line[:3] == "A: ") and len(
        words(before[-200:])
    ) > 2
    return _line(line, reply.question) if follows_prose else None


def _first_line(reply: Reply) -> Value | None:
    """A value on a line of its own, ahead of the reasons for it."""
    line, _, after = reply.text[:ENDING].partition("\n")
    return _line(line, reply.question) if after and reply.question.known else None


def _line(line: str, question: Question) -> Value | None:
    line = line.removeprefix("A: ") if not question.options else line  # As in a few-shot prompt.
    if (
        len(line) > 80
        or "```" in line
        or re.match(r"\s*+(?:[-*•|#]++|\d++[.)]|\(?[A-Z][.):]) ", line)
    ):
        return None  # An item of a list, or a heading.
    text = without_markup(line)
    is_word = re.fullmatch(r"[^\W\d][\w-]{0,30}", text) and question.known and not question.options
    return None if "=" in text else exactly(text, question) or (phrase(text) if is_word else None)


def short_phrase(reply: Reply) -> Value | None:
    """A reply that is a name, a label or a list of them, with no sentence around it."""
    if "\n" in reply.text or len(reply.text) > ENDING:
        return None
    text = without_markup(reply.text)
    said = text.lower().strip(".!").split()
    is_list = 3 * text.count(",") >= len(said)
    longest = (
        6 if text.istitle() or reply.question.wants_name else 2 if re.search(r"\d", text) else 4
    )
    if not said or (len(said) > longest and not is_list) or text.endswith(("?", ":", "...", "[]")):
        return None
    if SENTENCE_END.search(text) or re.search(
        r"[\u3040-\u9fff]{9}|(?:[\uac00-\ud7af]++ ){2}|[,.] ?[\u3040-\u9fff]", text
    ):
        return None
    # Capitals mark a title, as in "Some Like It Hot".
    is_sentence = any(word in VERBS for word in text.split()) or said[0] in PRONOUNS
    is_sentence |= len(said) > 2 and not reply.question.given.isdisjoint(stems(text))
    is_sentence |= said[-1] in GLUE or "answer" in words(text) or "**" in reply.text.strip("*.")
    return None if is_sentence and len(said) > 1 else phrase(trim(text))
