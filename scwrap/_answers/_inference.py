"""Answers that prose gives without saying so, each read as the kind that was asked for."""

import re
from itertools import islice

from scwrap._answers._choices import chosen, labels_in, options_in
from scwrap._answers._markup import SENTENCE_END, plain
from scwrap._answers._prose import NEGATION, RESULT, affirmed, fact_in, label_in, number_in
from scwrap._answers._question import Question
from scwrap._answers._reading import Grade, Value
from scwrap._answers._reply import CONCLUDING, ENDING, Found, Reply, backwards
from scwrap._answers._spans import exactly
from scwrap._answers._values import value_of
from scwrap._answers._words import DECLINING, GLUE, PRONOUNS, VERBS, singular, truth, words

_ITEM = re.compile(r"(?m)^[ \t*-]*+(?:\d\. )?(?:Option )?\(?([A-Z])[).:,]")
_INTRODUCED = re.compile(
    r"\b(?:is|are|be)(?: an?)?:\s++\**+\(?([A-Z])[).] [^\n]*+(?!\s*+\**+\(?[A-Z][).] )"
)
_PRAISE = re.compile(
    r"(?i)\b(?:(?:is|be|seems) (?:the )?(?:correct|right|best|better|answer)"
    r"|the (?:correct|best|closest)|(?:the|is) most \w++"
    r"|i(?: would|'d|'ll)? (?:choose|pick|select|go with))\b|是正确的|正确$"
)


def option(reply: Reply) -> Found | None:
    """The option that a reply opens with, closes on or praises."""
    if not reply.question.options:
        return None
    text = reply.text[-3 * ENDING :]
    is_survey = len(set(_ITEM.findall(text))) > 1  # It goes through the options one by one.
    value = (
        (not is_survey and _opening_option(reply))
        or _introduced_option(text, reply.question)
        or _closing_option(reply, is_survey)
        or _praised_option(text, reply.question)
        or (not is_survey and reply.closing and _named(reply.opening, reply.question))
    )
    return (value, Grade.FIRM) if value else None


def _opening_option(reply: Reply) -> Value | None:
    if re.match(r"\(?[a-z\d][.)] ", reply.opening):
        return None  # The first part of the working.
    if re.match(r"\w\w++ [A-Z] [a-z]", reply.opening):
        return None  # "Response A is vague" is about A, and may not be for it.
    for text in (reply.opening, _first_clause(reply)):
        value = exactly(text, reply.question)
        if value and value.kind == "choice" and not _denies(text, value.shown, reply.question):
            return value
    return None


def _introduced_option(text: str, question: Question) -> Value | None:
    """An option set on a line of its own after "...is:"."""
    labels = [label for label in _INTRODUCED.findall(text) if label in question.options]
    return chosen(labels[-1]) if labels else None


def _closing_option(reply: Reply, is_survey: bool) -> Value | None:
    question = reply.question
    if is_survey and _ITEM.match(reply.text.rpartition("\n")[2]):
        return None
    for place, sentence in enumerate(map(plain, reply.closing)):
        if DECLINING.search(sentence):
            return None
        value = _named(sentence, question) or (None if place else number_in(sentence, question))
        if value and value.kind == "choice":
            return value
        if is_survey or labels_in(sentence, question):
            return None
    return None


def _praised_option(text: str, question: Question) -> Value | None:
    """The option last called correct or best, or else the one item that says so of itself."""
    items = set()
    for line in filter(_PRAISE.search, reversed(text.split("\n"))):
        item = _ITEM.match(line)
        for sentence in map(plain, filter(_PRAISE.search, islice(backwards(line), 20))):
            if item and item[1] in question.options and not NEGATION.search(sentence):
                items.add(item[1])
            elif not items and (value := _named(sentence, question)):
                return value
    return chosen(items) if len(items) == 1 else None


def _named(sentence: str, question: Question) -> Value | None:
    """The one option that a plain sentence puts forward."""
    sentence = affirmed(sentence).partition(" better than ")[0]
    labels = labels_in(sentence, question) or options_in(sentence, question)
    if len(labels) > 1:  # "Of A and B, the larger is B."
        claim = re.split(r"\b(?:is|be):? ", sentence)[-1]
        labels = labels_in(claim, question) or options_in(claim, question)
    if len(labels) != 1 or _denies(sentence, labels[0], question):
        return None
    return chosen(labels)


def _denies(sentence: str, label: str, question: Question) -> bool:
    """Whether a sentence rejects the option, and does not just echo a "not" in the question."""
    claim = re.split(r", (?:so|which|as) |,? because | - ", sentence)
    clause = next((part for part in claim if label in labels_in(part, question)), sentence)
    negation = NEGATION.search(clause)
    body = question.options.get(label, "")
    is_echo = negation and (
        singular(negation[0].lower()) in question.subject or NEGATION.search(body)
    )
    return bool(negation) and not is_echo and truth(body) is None


def _first_clause(reply: Reply) -> str:
    return re.split(r"[,.!:;]| - | ?—| \(", reply.opening, maxsplit=1)[0].strip()


def verdict(reply: Reply) -> Found | None:
    """A yes or no, or one of the labels that the prompt offers."""
    question = reply.question
    if question.wants_number or question.options:
        return None
    lead = _first_clause(reply)
    if (question.wants_truth or not question.known) and (value := truth(lead)):
        return value, Grade.LOOSE
    labels = question.labels
    if question.wants_truth:
        labels = (*labels, "yes", "no", "true", "false")
    if not labels:
        return None
    places = [lead] if lead.lower() in labels else []
    for sentence in (*places, *reply.closing[:1], reply.opening, *reply.closing[1:2]):
        if value := label_in(plain(sentence), labels):
            return value, Grade.LOOSE
    return None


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
    return (values[0], Grade.FIRM) if values else None


def _figure_in(sentence: str, question: Question, *, sure: bool) -> Value | None:
    if DECLINING.search(sentence):
        return None
    bold = filter(
        None, (number_in(plain(span), question) for span in _BOLD.findall(sentence)[::-1])
    )
    return next(bold, None) or number_in(plain(sentence), question, sure=sure)


_COMPARISON = re.compile(r"(\S++) is (?:\w++ )?(\w+er|less) than (\S*\w)")
_MORE = frozenset({"larger", "bigger", "greater", "higher"})
_LESS = frozenset({"smaller", "less", "lower"})


def comparison(reply: Reply) -> Found | None:
    """For "Which is larger, X or Y?", the side that "X is larger than Y" picks."""
    question = reply.question
    if " than " not in reply.text or not {"which", "or"} <= question.words:
        return None
    for sentence in (*map(plain, reply.closing[:1]), reply.opening):
        match = _COMPARISON.search(sentence)
        if (
            not match
            or NEGATION.search(sentence)
            or not set(words(match[1] + " " + match[3])) <= question.words
        ):
            continue
        same, opposite = (_LESS, _MORE) if match[2] in _LESS else (_MORE, _LESS)
        if match[2] in question.words or (match[2] in same and same & question.words):
            return value_of(match[1], question), Grade.LOOSE
        if match[2] in same and opposite & question.words:
            return value_of(match[3], question), Grade.LOOSE
    return None


_ECHO = re.compile(r"((?:[\w'-]++ ){0,5}?[\w'-]++)(?: is:?| was|:) ((?:\S++ ){0,4}\S++)")


def echo(reply: Reply) -> Found | None:
    """The Y of a lone "The X is Y" or "X: Y", where X only repeats the question."""
    question = reply.question
    match = _ECHO.fullmatch(plain(reply.text)) if len(reply.text) < 200 else None
    if not match or question.options or NEGATION.search(match[2]) or SENTENCE_END.search(match[2]):
        return None
    subject, rest = set(words(match[1])) - GLUE, words(match[2])
    if question.known:
        is_echo = subject and subject <= question.words - {"answer"} and not question.wants_truth
    else:
        is_echo = match[1].startswith("The ") and match[2][0].isupper()
    if not is_echo or not rest or (VERBS | PRONOUNS) & set(rest) or rest[-1] in GLUE:
        return None
    return value_of(match[2], question), Grade.LOOSE


def fact(reply: Reply) -> Found | None:
    """The name that a short reply gives to a who, what or where."""
    question = reply.question
    if not question.wants_fact or question.is_closed or len(reply.text) > ENDING:
        return None
    conclusions = [plain(sentence) for sentence in reply.closing[:1] if CONCLUDING.match(sentence)]
    sentence = (*conclusions, reply.opening)[0]
    is_whole = reply.closing and not DECLINING.search(sentence)
    value = fact_in(sentence, question) if is_whole else None
    return (value, Grade.LOOSE) if value else None
