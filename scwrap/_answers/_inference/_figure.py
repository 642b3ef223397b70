"""The number, date or expression that prose arrives at."""

import re
from itertools import takewhile

from scwrap._answers._markup import plain
from scwrap._answers._prose import RESULT, number_in
from scwrap._answers._question import Question
from scwrap._answers._reading import Grade, Value
from scwrap._answers._reply import CONCLUDING, Found, Reply
from scwrap._answers._spans import exactly
from scwrap._answers._words import DECLINING, stems

_BOLD = re.compile(r"(?<![\w)])\*\*([^*\n]{1,80}+)(?<!:)\*\*(?!:)")
# A sentence that guesses, or says what is still to be done.
_UNSETTLED = re.compile(
    r"(?i)\b(?:might|could|may) be\b.{0,60}\bor\b|\beither \$?\d|\d or \$?\d"
    r"|\b(?:multiply|divide|add|subtract|calculate)\b[^=]{0,200}\bto (?:get|find) \D*+$"
    r"|\bwe need to (?:find|calculate|determine)\b[^=]*+$"
)


def figure(reply: Reply) -> Found | None:
    """The number, date or expression that a calculation ends on, or that opens a factual reply."""
    question, closing = reply.question, reply.closing
    if not closing or question.options or (question.wants_truth and not question.wants_number):
        return None
    if question.wants_name and not (reply.shows_working or reply.concludes):
        return None  # A figure in reply to "Which film?" is a remark.
    first = exactly(reply.opening, question)
    if first and first.kind == "number" and not re.search(r"=|^\d++[.)]", reply.opening):
        return first, Grade.FIRM  # "84 pens. That is 6 boxes of 14."
    if is_calculation(reply):
        return _calculated(reply)
    # Prose with no working is read only where it ends on a result or opens with what was asked.
    last, concludes = closing[0], reply.concludes
    asks = question.wants_number or question.wants_date
    is_reckoning = question.has_figures and (concludes or question.wants_fact)
    may_end = (asks or is_reckoning) if question.known else (concludes or len(reply.text) < 400)
    sentences = [last] if may_end and RESULT.search(plain(last)[-200:]) else []
    if asks:
        sentences.insert(int(question.has_figures), last if concludes else reply.first_sentence)
    values = (_figure_in(sentence, question, sure=not question.known) for sentence in sentences)
    return next(((value, Grade.LOOSE) for value in values if value), None)


def is_calculation(reply: Reply) -> bool:
    """Whether the reply works towards a figure, and so is no essay even if it reaches none."""
    question = reply.question
    if reply.shows_working:
        return question.wants_number or question.has_figures or not question.known
    # "How much should I feed a 3-month-old puppy?" is answered at length and with no working.
    is_brief = len(reply.text) < 600 or any(map(CONCLUDING.match, reply.closing))
    asks = question.wants_number or question.wants_date
    return asks and question.has_figures and is_brief


def _calculated(reply: Reply) -> Found | None:
    question, sentences = reply.question, reply.closing
    last, first = sentences[0], reply.first_sentence
    is_headline = "**" in first and "**" not in last and RESULT.search(reply.opening)
    if is_headline and not reply.concludes:
        sentences = [first]  # The answer comes first, in bold, and its reasons after.
    elif not (reply.concludes or "=" in last or _on_topic(last, question)):
        # "The price is $30. You save $10." ends on a remark, after the sentence that answers.
        sentences = [s for s in (*sentences[1:2], first) if _on_topic(s, question)] + sentences
    given = None
    settled = takewhile(lambda s: not (DECLINING.search(s) or _UNSETTLED.search(s)), sentences)
    for value in filter(None, (_figure_in(s, question, sure=False) for s in settled)):
        # A last remark that only repeats a given is passed over, unless working led to it.
        if reply.shows_working or value.shown not in question.numbers:
            return value, Grade.FIRM
        given = given or value
    return (given, Grade.FIRM) if given and not DECLINING.search(reply.opening) else None


def _on_topic(sentence: str, question: Question) -> bool:
    return "**" in sentence or not question.given.isdisjoint(stems(sentence))


def _figure_in(sentence: str, question: Question, *, sure: bool) -> Value | None:
    if DECLINING.search(sentence):
        return None
    bold = (number_in(plain(span), question) for span in _BOLD.findall(sentence)[::-1])
    return next(filter(None, bold), None) or number_in(plain(sentence), question, sure=sure)
