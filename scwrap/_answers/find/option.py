"""The option that prose settles on."""

import re

from scwrap._answers.find.prose import affirmed, number_in
from scwrap._answers.find.reply import ENDING, Reply
from scwrap._answers.find.spans import exactly
from scwrap._answers.markup import SENTENCE_END, without_markup
from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.values.choices import chosen, labels_in, options_in
from scwrap._answers.values.parse import truth
from scwrap._answers.words import NEGATION, words

_REJECTION = re.compile(
    NEGATION.pattern + r"| \b(?:incorrect|wrong|unlikely|eliminated?|except|rule[sd]?[ ]out)\b"
)
_ITEM = re.compile(r"(?m)^[ \t*-]*+(?:\d\. )?(?:Option )?\(?([A-Z])[).:,]")
_INTRODUCED = re.compile(
    r"\b(?:is|are|be)(?: an?)?:\s++\**+\(?([A-Z])[).] [^\n]*+(?!\s*+\**+\(?[A-Z][).] )"
)
_PRAISE = re.compile(
    r"(?i)\b(?:(?:is|be|seems) (?:the )?(?:correct|right|best|better|answer)"
    r"|the (?:correct|best|closest)|(?:the|is) most \w++"
    r"|i(?: would|'d|'ll)? (?:choose|pick|select|prefer|go with))\b|是正确的|正确$"
)


def option(reply: Reply) -> Value | None:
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
    return value or None


def _opening_option(reply: Reply) -> Value | None:
    if re.match(r"\(?[a-z\d][.)] ", reply.opening):
        return None  # The first part of the working.
    if re.match(r"\w\w++ [A-Z\d] (?!wins)[a-z]", reply.opening):
        return None  # "Response A is vague" is about A, and may not be for it.
    for text in (reply.opening, reply.lead):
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
    for place, sentence in enumerate(map(without_markup, reply.closing)):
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
        for sentence in map(
            without_markup, filter(_PRAISE.search, SENTENCE_END.split(line)[:-20:-1])
        ):
            if item and item[1] in question.options and not _REJECTION.search(sentence):
                items.add(item[1])
            elif not items and (value := _named(sentence, question)):
                return value
    return chosen(items) if len(items) == 1 else None


def _named(sentence: str, question: Question) -> Value | None:
    """The one option that a plain sentence puts forward."""
    sentence = re.sub(
        r".*(?=\bI prefer |\bgo with )|(?: better than| beats|;|, because) .*",
        "",
        affirmed(sentence),
    )
    labels = labels_in(sentence, question) or options_in(sentence, question)
    if len(labels) != 1 or _denies(sentence, labels[0], question):
        return None
    return chosen(labels)


def _denies(sentence: str, label: str, question: Question) -> bool:
    """Whether a sentence rejects the option, and does not just echo a "not" in the question."""
    claim = re.split(r", (?:so|which|as) |,? because | - ", sentence)
    clause = next((part for part in claim if label in labels_in(part, question)), sentence)
    negation = _REJECTION.search(clause)
    body = question.options.get(label, "")
    is_echo = negation and (
        negation[0].lower() in words(question.asking) or _REJECTION.search(body)
    )
    return bool(negation) and not is_echo and truth(body) is None
