"""The label, side or name that prose gives."""

import re

from scwrap._answers._markup import SENTENCE_END, plain
from scwrap._answers._prose import NEGATION, fact_in, label_in
from scwrap._answers._reading import Grade
from scwrap._answers._reply import CONCLUDING, ENDING, Found, Reply
from scwrap._answers._values import value_of
from scwrap._answers._words import DECLINING, GLUE, PRONOUNS, VERBS, singular, truth, words


def verdict(reply: Reply) -> Found | None:
    """A yes or no, or one of the labels that the prompt offers."""
    question = reply.question
    if question.wants_number or question.options:
        return None
    lead = reply.lead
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
        if not match or NEGATION.search(sentence):
            continue
        if not question.words.issuperset(words(f"{match[1]} {match[3]}")):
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
        is_field = ":" in match[0] or match[1].startswith("The ")
        is_echo = is_field and subject and subject <= question.words - {"answer"}
        is_echo = is_echo and "or" not in question.words and not question.wants_truth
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
    if not reply.closing or DECLINING.search(reply.opening):
        return None
    last = plain(reply.closing[0])
    value = None if CONCLUDING.match(last) else fact_in(reply.opening, question)
    if not value and (
        CONCLUDING.match(last) or question.subject <= set(map(singular, words(last)))
    ):
        value = fact_in(last, question)
    return (value, Grade.LOOSE) if value else None
