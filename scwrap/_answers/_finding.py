"""The ways to find an answer in a reply, in the order that they are tried."""

import re
from itertools import islice

from scwrap._answers._inference import inferred, option, yes_or_no
from scwrap._answers._markup import SENTENCE_END, plain, trim
from scwrap._answers._question import Question
from scwrap._answers._reading import Grade
from scwrap._answers._reply import ENDING, Found, Reply
from scwrap._answers._spans import exactly, read_span
from scwrap._answers._statements import MAX_STATEMENTS, span_at, statements
from scwrap._answers._words import DECLINING, GLUE, PRONOUNS, VERBS, phrase, words


def find(reply: Reply) -> Found | None:
    if reply.is_writing:  # It is never mined: only what it says outright is an answer.
        found = stated(reply) or _bare(reply)
        return found and (found[0], Grade.LOOSE)
    ways = stated, _labelled, _last_line, yes_or_no, _bare, inferred, _first_line, _short_phrase
    return next(filter(None, (way(reply) for way in ways)), None)


def stated(reply: Reply) -> Found | None:
    """A tag, a box or "the answer is". The last counts, so a correction replaces its error."""
    question = reply.question
    fallbacks: list[Found] = []
    for statement in islice(statements(reply.text), MAX_STATEMENTS):
        if reply.is_writing and not (statement.formal or reply.text.endswith(statement.span)):
            continue
        if question.wants_score and not statement.formal:
            continue  # A judge's "the answer is thin" is about the answer that it judges.
        # A tag may hold a whole paragraph, with a box or a cue of its own.
        spans = *islice(statements(statement.span), 1), statement
        values = (read_span(span, question, formal=formal) for span, formal in spans)
        if (value := next(filter(None, values), None)) is None:
            continue
        grade = Grade.FIRM if statement.formal or value.kind != "text" else Grade.LOOSE
        is_last_word = value.kind in ("choice", "hedge") or str(value.shown)[:5].lower() == "none "
        is_stray = question.options and not is_last_word
        if grade == Grade.FIRM and not is_stray:
            return value, grade
        fallbacks.append((value, grade))  # An earlier statement may be plainer.
    if not fallbacks:
        return None
    return option(reply) or max(fallbacks, key=lambda found: found[1])


_FIELD = re.compile(
    r"(?:^|(?<=[\n.]))[ \t#*>-]*+(?P<final>(?:final|overall|total|predicted) )?(?P<name>sentiment"
    r"|label|category|class|classification|intent|verdict|decision|prediction|result|output|score"
    r"|rating|grade|winner|judge?ment|language|priority|conclusion|solution"
    r"|a(?=: [^\n]{1,30}+\Z))\**+:"
    r"|<(?P<tag>label|category|verdict|score|rating|result|sentiment)>|\[\[(?=[^\[\],]{1,9}\]\])",
    re.I,
)
_SCORING = Question("Rate it on a scale of 1 to 10.")


def _labelled(reply: Reply) -> Found | None:
    """A line such as "Sentiment: negative" or "Score: 7/10"."""
    text, question = reply.text, reply.question
    if len(text) > 2 * ENDING:
        text = f"{text[:ENDING]}\n{text[-ENDING:]}"
    matches = list(_FIELD.finditer(text))
    fields = {
        (match["name"] or match["tag"] or "score").lower().replace("rating", "score"): match
        for match in [match for match in matches if match["final"]] or matches
    }
    if "score" in fields and (question.wants_score or len(fields) == 1):
        field, question = fields["score"], question if question.options else _SCORING
    elif len(fields) == 1 and not ("a" in fields and question.options):
        [field] = fields.values()
    else:
        return None  # Of a form with several fields, no one is the answer.
    span = re.split(r"</|\]\]", span_at(text, field.end()))[0].removeprefix("[[")
    value = read_span(span, question, formal=True)
    if not value or len(str(value.shown).split()) > 6:
        return None
    goes_on = "\n" in text[field.end() :].lstrip()
    if goes_on and fields.keys() & {"result", "output", "solution"}:
        return None  # One step of the working.
    return value, Grade.FIRM if question.is_closed else Grade.LOOSE


def _bare(reply: Reply) -> Found | None:
    """A reply that is nothing but its answer."""
    if "\n" in reply.text or len(reply.text) > ENDING:
        return (phrase(reply.text), Grade.FIRM) if reply.text.isdecimal() else None
    value = exactly(plain(reply.text), reply.question)
    if value and not (value.kind == "choice" and " is " in reply.text):  # "Option A is wrong."
        return value, Grade.FIRM
    is_word = " " not in reply.text and "**" not in reply.text.strip("*.")
    return _short_phrase(reply) if reply.is_writing or is_word else None


def _last_line(reply: Reply) -> Found | None:
    """A value or a word on a line of its own, after the reasoning."""
    before, _, line = reply.text[-ENDING:].rpartition("\n")
    follows_prose = before.endswith(("\n", ".", ":")) and len(words(before[-200:])) > 2
    return _line(line, reply.question) if follows_prose else None


def _first_line(reply: Reply) -> Found | None:
    """A value or a word on a line of its own, ahead of the reasons for it."""
    line, _, after = reply.text[:ENDING].partition("\n")
    leads_prose = len(words(after.lstrip().partition("\n")[0])) > 4
    return _line(line, reply.question) if leads_prose and reply.question.known else None


def _line(line: str, question: Question) -> Found | None:
    if len(line) > 80 or re.match(r"\s*+(?:[-*•|#]++|\d++[.)]|\(?[A-Z][.):]) ", line):
        return None  # An item of a list, or a heading.
    text = plain(line)
    if value := None if "=" in text else exactly(text, question):
        return value, Grade.FIRM if question.is_closed else Grade.LOOSE
    is_word = re.fullmatch(r"[^\W\d][\w-]{0,30}", text) and question.known and not question.options
    return (phrase(text), Grade.WORDY) if is_word else None


_UNSPACED_SENTENCE = re.compile(r"[\u3040-\u9fff]{12}|[,.]\s?[\u3040-\u9fff]")


def _short_phrase(reply: Reply) -> Found | None:
    """A name, a label or a list of them, with no sentence around it."""
    if "\n" in reply.text or len(reply.text) > ENDING:
        return None
    text = plain(reply.text)
    said = words(text)
    is_list = 3 * text.count(",") >= len(said)
    if not said or (len(said) > 6 and not is_list) or text.endswith(("?", ":", "...")):
        return None
    if SENTENCE_END.search(text) or _UNSPACED_SENTENCE.search(text) or DECLINING.search(text):
        return None
    # Capitals mark a title, as in "Some Like It Hot".
    is_sentence = any(word in VERBS for word in text.split()) or said[0] in PRONOUNS
    if len(said) > 1 and (is_sentence or said[-1] in GLUE or "answer" in said):
        return None
    return phrase(trim(text)), Grade.LOOSE
