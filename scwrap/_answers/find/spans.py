"""From the words that follow a cue to a value, leaving off any explanation."""

import re

from scwrap._answers.find.declines import DECLINING
from scwrap._answers.find.prose import RESULT, label_in, number_in
from scwrap._answers.markup import SENTENCE_END, trim, without_markup
from scwrap._answers.question import Question
from scwrap._answers.reading import HEDGE, Value
from scwrap._answers.values.choices import choice, option_with
from scwrap._answers.values.parse import MAX_PARSED, phrase, typed, unhedged
from scwrap._answers.words import VERBS, words

_PLACEHOLDER = re.compile(
    r"(?i)[\[{(]?(?:(?:your|insert|final|the) )*+(?:answer|number|letter)(?: here)?[\]})]?"
    r"(?::[ .…]*+)?"
    r"|<[a-z][\w ]*+>|\(?n/a\)?|[._?…\\ ]*+|\(|\\boxed\{?"
)
# After "the answer is", these begin a remark about the answer and not the answer.
_REMARK = re.compile(
    r"(?i)(?:not|n't|that|to|in|as|it|also|based|given|correct|incorrect|right|wrong|consistent"
    r"|one of|unclear|unknown|uncertain|reasonable|clear|confirmed|verified|simple|obvious|a bit"
    r"|complicated|found|among|expressed|rounded|supposed|expected|going|more|less|between"
    r"|dependent|the (?:same|following|one|option))\b"
)
_COMMENT = re.compile(r"(?:I|This|That|It|Let|Hope|Note|Please|Here|Because|The (?:other|rest))\b")
_REASON = re.compile(r",? (?:because|since|which is|as it|as this)\b|, (?:which|as) | ?— ?")
_ASIDE = re.compile(
    r"[,;:] (?!and\b|or\b)(?=[^\W\d]{2}|[aI] )|,(?=[^\x00-\x7f])| - (?=(?:an? )?[^\W\d]{3})"
    r"|(?<![-+*/=^]) \((?=[^()]*+\)\W*+$)| (?:across|out of the|for|when|after)\b"
)
_EMPHASISED = re.compile(r"\*\*([^*\n]++)\*\*(?!\w)(?!,? (?:and|or) |, ?\*)")


def read_span(span: str, question: Question, *, formal: bool) -> Value | None:
    """Samples that agree mostly state their answer alike, so each span is read once a vote."""
    if (span, formal) not in question.spans:
        question.spans[span, formal] = _read_span(span, question, formal=formal)
    return question.spans[span, formal]


def _read_span(span: str, question: Question, *, formal: bool) -> Value | None:
    text = without_markup(span) if len(span) <= 20 * MAX_PARSED else span
    if _PLACEHOLDER.fullmatch(trim(text)):
        return None
    if len(text) > MAX_PARSED and not SENTENCE_END.search(text, 0, MAX_PARSED):
        return phrase(trim(text))
    sentence, *later = SENTENCE_END.split(text, maxsplit=1)
    if not formal and sentence.endswith("?"):
        return None
    claim = _REASON.split(sentence, maxsplit=1)[0]
    cuts = [text, sentence, claim, _ASIDE.split(claim, maxsplit=1)[0]]
    if bold := _EMPHASISED.match(span):
        cuts.append(without_markup(bold[1]))
    for cut in dict.fromkeys(cuts):
        if value := exactly(cut, question):
            return value
    if not formal and _REMARK.match(unhedged(text)):
        return None
    if claim.count(" ") > 2 and DECLINING.search(claim):  # "Not enough information" is a label.
        return HEDGE
    if value := _within(claim, question):
        return value
    if bold:
        claim = cuts[-1]
    elif formal and later and not _COMMENT.match(later[0]):
        claim = text
    return phrase(trim(claim)) if trim(claim) else None


def exactly(text: str, question: Question) -> Value | None:
    """The option, label or typed value that plain `text` is, with nothing more."""
    if len(text) > MAX_PARSED:
        return None
    if value := choice(unhedged(text), question):
        return value
    value = typed(text, question)
    if question.options:
        return option_with(value or phrase(trim(text)), question) or value
    is_label = not value and text.count(" ") < 4 and trim(text).lower() in question.labels
    return phrase(trim(text)) if is_label else value


def _within(sentence: str, question: Question) -> Value | None:
    """The answer in a statement that is a sentence, such as "The shop has 84 pens"."""
    if len(sentence) > MAX_PARSED:
        return None
    said = words(sentence)
    is_sentence = not VERBS.isdisjoint(said)
    if question.wants_number:
        is_figure = is_sentence or len(said) > 2
    else:  # "Room 5 is empty" is not 5, and nor is "Ann has 5" if the question was who.
        is_figure = len(said) <= 12 and RESULT.search(sentence) is not None
        is_figure &= not (question.wants_writing or {"who", "which"} & question.words)
    figure = number_in(sentence, question, sure=True) if is_figure else None
    if figure or not is_sentence:
        return figure
    return label_in(sentence, question.labels)
