"""The yes or no, label or labels that prose gives."""

import re

from scwrap._answers.find.declines import DECLINING
from scwrap._answers.find.prose import label_in, labels_affirmed
from scwrap._answers.find.reply import Reply
from scwrap._answers.find.statements import statements
from scwrap._answers.markup import trim, without_markup
from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.values.choices import mentioned, options_in
from scwrap._answers.values.parse import phrase, truth
from scwrap._answers.words import NEGATION, singular, words

_COLLOQUIAL = {"yep": "yes", "yeah": "yes", "nope": "no", "absolutely not": "no"}
_AUXILIARY = re.compile(
    r"\b(?:(?:is|are|was|were|do|does|did|ca|can|wo|will)(?:n't|not)?|not|an?|the|indeed|still)\b"
)
_LEFT_OUT = re.compile(
    r"(?i)\b(?:are|is) (?:out|wrong|incorrect|false)\b|n't|\b(?:are|is|do) not\b|\[ \]"
)


def yes_or_no(reply: Reply) -> Value | None:
    """The word that opens a reply such as "No, it is not"."""
    question = reply.question
    if (
        question.wants_number
        or question.options
        or (question.wants_fact and not question.wants_truth)
    ):
        return None
    return None if question.judges else truth(_COLLOQUIAL.get(reply.lead.lower(), reply.lead))


def label(reply: Reply) -> Value | None:
    """One of the labels that the prompt offers, or a yes or no in the body of a reply."""
    question = reply.question
    labels = (*question.labels, *("yes", "no", "true", "false") * question.wants_truth)
    if question.wants_number or question.options or not labels:
        return None
    closing = list(map(without_markup, reply.closing[:2]))
    sentences = [*closing[:1], reply.opening, *closing[1:]]
    if reply.lead.count(" ") < 2 or re.fullmatch(r"Th\w++(?: \w++){2,5}\.", reply.opening):
        ahead = int(reply.concludes)  # The verdict comes before its reasons.
        sentences[ahead:ahead] = reply.lead, reply.opening
    values = (label_in(each, labels) or _implied(each, question) for each in sentences)
    return next(filter(None, values), None)


def _implied(sentence: str, question: Question) -> Value | None:
    """The verdict of "it does not pass", or the no of "91 is not prime"."""
    if question.judges and len(question.labels) == 2:
        denied = mentioned(sentence.lower(), question.labels)
        if len(denied) == 1 and re.search(rf"(?i)(?:not|n't) {re.escape(denied[0])}", sentence):
            return phrase(question.labels[denied[0] == question.labels[0]])
    if not question.wants_truth or NEGATION.search(question.asking):
        return None  # A yes to "Isn't it?" may mean either.
    claim = re.sub(r"^(?:so|thus|therefore),? ", "", sentence.lower()).partition(",")[0]
    asked, said = ([*map(singular, words(_AUXILIARY.sub("", x)))] for x in (question.asking, claim))
    if not asked or said[: len(asked)] != asked or len(said) > len(asked) + 1:
        return None
    return truth("no" if NEGATION.search(claim) else "yes")


def several_labels(text: str, question: Question) -> set[str] | None:
    """The labels or options that `text` says apply, or None if it is not clear."""
    text = next((statement.span for statement in statements(text) if statement.span), text)
    if DECLINING.search(text[:200]):
        return None
    if text.isupper() and set(text) <= question.options.keys():
        return set(text)  # As in "ACD".
    clauses = [without_markup(x) for x in re.split(r"\n|(?<=[a-z)]\.) |; | but ", text[-3_000:])]
    clauses = [clause for clause in clauses if not _LEFT_OUT.search(clause)]
    if question.options:
        letters = {
            x for c in clauses for x in re.findall(r"\b(?:[B-Z]|A(?! (?!and|is|are)[a-z]))\b", c)
        }
        named = {x for clause in clauses for x in options_in(clause, question)}
        found = letters.intersection(question.options) or named
    elif question.labels:
        # What follows a label on its own line explains it, and may name others.
        heads = [re.split(r": | - ", x)[0] if re.match(r"[-•\d]", x) else x for x in clauses]
        found = {x for head in heads for x in labels_affirmed(head, question.labels)}
    else:
        items = re.split(r"[,;\n]|\band\b", text.rpartition(":")[2])
        found = {trim(without_markup(item)).lstrip("-•* ").lower() for item in items} - {""}
        found = found - {"none"} if all(item.count(" ") < 3 for item in found) else set()
    return found if found or re.match(r"(?i)\W*+(?:none\b|no \w++ appl|$)", text) else None
