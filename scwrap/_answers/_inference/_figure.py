"""The number, date or expression that prose arrives at."""

import re

from scwrap._answers._markup import plain
from scwrap._answers._prose import RESULT, number_in
from scwrap._answers._question import Question
from scwrap._answers._reading import Grade, Value
from scwrap._answers._reply import CONCLUDING, Found, Reply
from scwrap._answers._spans import exactly
from scwrap._answers._words import DECLINING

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
    first = exactly(reply.opening, question)
    if first and first.kind == "number" and not re.search(r"=|^\d++[.)]", reply.opening):
        return first, Grade.FIRM  # "84 pens. That is 6 boxes of 14."
    if is_calculation(reply):
        return _calculated(reply)
    # Prose with no working is read only where it ends on a result or opens with what was asked.
    last, asks = closing[0], question.wants_number or question.wants_date
    concludes = CONCLUDING.match(last)
    if question.known:
        may_end = asks or (question.has_figures and (concludes or question.wants_fact))
    else:
        may_end = concludes or len(reply.text) < 400
    sentences = [last] if may_end and RESULT.search(plain(last)[-200:]) else []
    if asks:
        sentences.insert(int(question.has_figures), last if concludes else reply.opening)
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
    question = reply.question
    sentences = reply.closing
    is_announced = re.match(r"[^\n.]{0,99}\*\*", reply.text) and RESULT.search(reply.opening)
    if is_announced and "**" not in sentences[0] and not CONCLUDING.match(sentences[0]):
        sentences = [reply.opening]  # The answer comes first, in bold, and its reasons after.
    values = []
    for sentence in sentences:
        if DECLINING.search(sentence) or _UNSETTLED.search(sentence):
            break
        if value := _figure_in(sentence, question, sure=False):
            # A last remark that only repeats a given is passed over, unless working led to it.
            if reply.shows_working or value.shown not in question.numbers:
                return value, Grade.FIRM
            values.append(value)
    return (values[0], Grade.FIRM) if values and not DECLINING.search(reply.opening) else None


def _figure_in(sentence: str, question: Question, *, sure: bool) -> Value | None:
    if DECLINING.search(sentence):
        return None
    bold = filter(
        None, (number_in(plain(span), question) for span in _BOLD.findall(sentence)[::-1])
    )
    return next(bold, None) or number_in(plain(sentence), question, sure=sure)
