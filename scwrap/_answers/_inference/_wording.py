"""The yes or no, label or name that prose gives."""

import re

from scwrap._answers._facts import fact_in
from scwrap._answers._markup import plain
from scwrap._answers._prose import NEGATION, claim_of, label_in
from scwrap._answers._question import Question
from scwrap._answers._reading import HEDGE, Grade, Value
from scwrap._answers._reply import ENDING, Found, Reply
from scwrap._answers._values import value_of
from scwrap._answers._words import DECLINING, singular, stems, truth, words

_COLLOQUIAL = {"yep": "yes", "yeah": "yes", "nope": "no", "absolutely not": "no"}
_POINTING = re.compile(r"(?:This|That|The statement) (?:\w++ )?is (?:an? )?\w++(?: \w++)?\.")


def yes_or_no(reply: Reply) -> Found | None:
    """The word that opens a reply such as "No, it is not"."""
    question = reply.question
    may_be_polar = question.wants_truth or question.is_foreign or not question.known
    if question.wants_number or question.options or not may_be_polar:
        return None
    value = truth(_COLLOQUIAL.get(reply.lead.lower(), reply.lead))
    return value and (value, Grade.LOOSE)


def verdict(reply: Reply) -> Found | None:
    """One of the labels that the prompt offers, or a yes or no in the body of a reply."""
    question = reply.question
    labels = (*question.labels, *("yes", "no", "true", "false") * question.wants_truth)
    if question.wants_number or question.options or not labels:
        return None
    closing = list(map(plain, reply.closing[:2]))
    sentences = [*closing[:1], reply.opening, *closing[1:]]
    if reply.lead.count(" ") < 2 or _POINTING.fullmatch(reply.opening):
        ahead = int(reply.concludes)  # The verdict comes before its reasons.
        sentences[ahead:ahead] = reply.lead, reply.opening
    for sentence in sentences:
        if value := label_in(sentence, labels) or _restated(sentence, question):
            return value, Grade.FIRM if question.labels and question.classifies else Grade.LOOSE
    return None


_BE_OR_DO = "is|are|was|were|do|does|did|ca|can|wo|will"
_AUXILIARY = re.compile(rf"\b(?:(?:{_BE_OR_DO})(?:n't|not)?|not|an?|the|indeed|still)\b")


def _restated(sentence: str, question: Question) -> Value | None:
    """The yes or no of "91 is not prime", which puts the question's words back in their order."""
    if not question.wants_truth or NEGATION.search(question.asking):
        return None  # A yes to "Isn't it?" may mean either.
    claim = claim_of(sentence).lower().partition(",")[0]
    asked = list(map(singular, words(_AUXILIARY.sub("", question.asking))))
    said = list(map(singular, words(_AUXILIARY.sub("", claim))))
    if not asked or said[: len(asked)] != asked or len(said) > len(asked) + 1:
        return None
    return truth("no" if NEGATION.search(claim) else "yes")


_IDENTITY = re.compile(r"(?i)(?:it|that|the(?: \S++){1,5}?)(?:'s| is| was| will be):? (.{1,60})")
_BRIEF = 600  # Characters. A longer reply to "What is...?" is an explanation.


def fact(reply: Reply) -> Found | None:
    """The name or phrase that a reply opens with or concludes on."""
    question = reply.question
    if question.is_closed or question.wants_truth or (question.is_open and question.stands_alone):
        return None
    if len(reply.text) > ENDING and not question.wants_name:
        return None
    first, last = reply.first_sentence, "".join(reply.closing[:1])
    if not question.known:
        named = _IDENTITY.fullmatch(reply.opening) if first == reply.text else None
        return (value_of(named[1], question), Grade.LOOSE) if named and named[1].istitle() else None
    for sentence in _answering(reply, first, last):
        is_terse = len(words(claim_of(plain(sentence)))) < 8
        may_answer = question.stands_alone or sentence == last or sentence.startswith("It ")
        concludes = question.wants_fact and may_answer and (is_terse or sentence == reply.text)
        value = fact_in(sentence, question, concludes=concludes)
        if not value or value is HEDGE or DECLINING.search(sentence):
            continue
        if question.offers_sides and not question.words >= set(words(value.shown)):
            continue
        is_name = question.wants_fact and not (question.is_foreign or value.shown.islower())
        if is_name or question.wants_name:
            return value, Grade.LOOSE
        return (value, Grade.WORDY) if len(reply.text) < _BRIEF else None
    return None


def _answering(reply: Reply, first: str, last: str) -> list[str]:
    """Those of the first and last sentences that may hold the answer, the likelier first."""
    question = reply.question
    if not question.wants_fact:  # A task's result is read only if it is set in bold or quoted.
        return [last] if re.search(r"""[*`"“]|'\W*+$""", last) else []
    if reply.concludes:
        return [last]
    asked = stems(question.asking) & question.given
    if question.stands_alone:
        sums_up = not asked <= stems(first) and asked <= stems(last)
    else:  # A puzzle is worked through from its premises.
        sums_up = asked <= stems(last) or "**" in last or bool(_IDENTITY.match(claim_of(last)))
    return [last, first] if sums_up and not first.startswith("It ") else [first]
