"""The number, date or expression that prose arrives at."""

import re
from itertools import takewhile

from scwrap._answers.find.prose import RESULT, number_in
from scwrap._answers.find.reply import Reply
from scwrap._answers.find.spans import exactly
from scwrap._answers.markup import without_markup
from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.words import stems

_BOLD = re.compile(r"(?<![\w)])\*\*([^*\n]{1,80}+)(?<!:)\*\*(?!:)")
# A sentence that guesses, or says what is still to be done.
_UNSETTLED = re.compile(r"(?i)\d or \$?\d|\bto (?:get|find) \D*+$|\bwe need to\b[^=]*+$")


def figure(reply: Reply) -> Value | None:
    """The figure that a calculation ends on, or that opens a reply to a question that asks one."""
    question, closing = reply.question, reply.closing
    if not closing or question.options or (question.wants_truth and not question.wants_number):
        return None
    if question.wants_name and not (reply.shows_working or reply.concludes):
        return None  # A figure in reply to "Which film?" is a remark.
    opening = exactly(reply.opening, question)
    if opening and opening.kind == "number" and not re.search(r"=|^\d++[.)]", reply.opening):
        return opening  # "84 pens. That is 6 boxes of 14."
    first, last = reply.sentences[0], closing[0]
    asks = question.wants_number or question.wants_date
    if reply.shows_working and (asks or question.has_figures or not question.known):
        return _calculated(reply)
    # "How much should I feed a 3-month-old puppy?" is answered at length and with no working.
    is_brief = reply.concludes or len(reply.text) < 600
    if asks and question.has_figures and is_brief:
        return _calculated(reply)
    may_end = asks or (question.has_figures and (question.wants_fact or reply.concludes))
    ends_on_result = (may_end if question.known else is_brief) and RESULT.search(
        without_markup(last)[-200:]
    )
    if ends_on_result and (question.has_figures or not asks):
        return _figure_in(last, question, sure=not question.known)
    sentences = [last if reply.concludes else first, *[last] * bool(ends_on_result)] if asks else []
    return next(filter(None, (_figure_in(each, question, sure=False) for each in sentences)), None)


def _calculated(reply: Reply) -> Value | None:
    question, sentences = reply.question, reply.closing
    first, last = reply.sentences[0], sentences[0]
    if not reply.concludes and "**" in first and "**" not in last and RESULT.search(reply.opening):
        sentences = [first]  # The answer comes first, in bold, and its reasons after.
    elif not (reply.concludes or "=" in last or question.wants_score or _on_topic(last, question)):
        # "The price is $30. You save $10." ends on a remark, after the sentence that answers.
        sentences = [s for s in (*sentences[1:2], first) if _on_topic(s, question)] + sentences
    settled = takewhile(lambda sentence: not _UNSETTLED.search(sentence), sentences)
    values = (_figure_in(sentence, question, sure=False) for sentence in settled)
    return next(filter(None, values), None)


def _on_topic(sentence: str, question: Question) -> bool:
    return "**" in sentence or not question.given.isdisjoint(stems(sentence))


def _figure_in(sentence: str, question: Question, *, sure: bool) -> Value | None:
    whole = number_in(without_markup(sentence), question, sure=sure)
    bold = (number_in(without_markup(span), question) for span in _BOLD.findall(sentence)[::-1])
    stressed = next(filter(None, bold), None)
    # The whole sentence may give the same figure with its bound or direction.
    return whole if not stressed or (whole and whole.shown.endswith(stressed.shown)) else stressed
