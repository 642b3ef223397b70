"""The answer to a who, what or which: the part of a sentence that the question does not hold.

Each token is given a letter for its role, and the answer is found in the string of those letters.
Asked who wrote Emma, "Emma was written by the novelist Jane Austen" is `nvggaWNN`, and ends on a
name. Capitals stand for what is new, and small letters for what is not:

    B    in bold          N n  capitalised or quoted    W w  any other word    D  a figure
    v    a verb           a    an article               o    "of", "van"       &  "and"
    p    "in", "at"       g    other glue               x    a denial or doubt
"""

import re

from scwrap._answers._dates import MOMENT
from scwrap._answers._markup import plain, trim
from scwrap._answers._numbers import SPELLED
from scwrap._answers._prose import NEGATION, claim_of, number_in
from scwrap._answers._question import Question
from scwrap._answers._reading import Value
from scwrap._answers._values import value_of
from scwrap._answers._words import GLUE, VERBS, stems

_MARKED = re.compile(r"(\*\*|`)([^*`\n]{1,80}+)\1")
_NEXT_CLAUSE = re.compile(r"(?:,? and|,) (?=\S++ (?:is|was) )")
_SPAN = r"""⟦[^⟦⟧]++⟧|"[^"]++"|'[^']++'(?!\w)"""
_TOKEN = re.compile(rf"{_SPAN}|{MOMENT}(?!\w)|(?:[^\s,;:⟦]|[,:](?=\d))++|[,;:]")
_WORDS = {
    "g": " ".join(GLUE) + " between through up him known written made found type kind name one",
    "p": "in on at near within during",
    "v": " ".join(VERBS) + " it's that's became means : = - —",
    "x": "or than whether either might could depends unknown unclear",
    "a": "a an the",
    "o": "of da de del der van von",
    "&": "and &",
    ",": ", ;",
}
_ROLES = {word: role for role, group in _WORDS.items() for word in group.split()}
_FIGURE = re.compile(rf"\W?\d|{SPELLED}$|{MOMENT}")
_INFLECTED = re.compile(r"[a-z-]{3,}(?:ed|ly)")  # "located", "mainly"

_NAME = r"(?:(?<!n)n)?N(?:[Nn]|(?:oa?|,?&a?)[Nn]|aN|,N(?=N*+(?:[,&gp]|$)))*+"
_PHRASE = r"N?W{1,3}+(?:oW{1,2}+)?(?:(?:,W{1,2}+)*+,?&W{1,2}+)?"
_ALONE = re.compile(rf"^({_NAME}|D$)(?=$|,[agpW])")
_SUBJECT = re.compile(rf"^a?({_NAME}|D(?!w))(?=$|[vwgp]|,(?!.*v.*N)|(?<=NN)W)")
_COMMON_SUBJECT = re.compile(rf"^a?({_PHRASE})[vw]")
# A name that does not just describe the next word; a figure; or a phrase that none of those follow.
_COMPLEMENT = re.compile(
    rf"(?<!N)(?P<name>{_NAME})(?!W|(?<![Nn]N)w)|(?P<figure>D)"
    rf"|(?<=[vagop])({_PHRASE})(?=$|[,gp])(?![^,]*[ND])|(?<=[wn])({_PHRASE})(?=$|,|(?<=WW)[gp])"
)


def fact_in(sentence: str, question: Question, *, concludes: bool = False) -> Value | None:
    """What `sentence`, in Markdown, adds to the question, if that is one short phrase.

    It must be about what was asked: it shares a word with the question, or it `concludes`.
    """
    text = trim(claim_of(plain(_MARKED.sub(lambda match: _mark(match[2], question), sentence))))
    clauses = _NEXT_CLAUSE.split(text)
    if VERBS & set(clauses[0].split()):  # "Tom is the tallest and Joe is the shortest."
        text = max(clauses, key=lambda clause: len(stems(clause) & question.given))
    tokens = _TOKEN.findall(text.partition(" than ")[0] if question.offers_sides else text)
    roles = "".join(_role(token, place, question) for place, token in enumerate(tokens))
    # One new word does not make a new name of the "FIFA World Cup" that was asked about.
    shape = re.sub(r"(?<!N)Nnn", "nnn", roles)
    echoes = "w" in shape or "n" in shape
    if not (echoes or (concludes and shape)) or not (slot := _slot(shape, question, echoes)):
        return None
    start, end = slot.span(slot.lastindex or 0)
    if "x" in shape[:end] or "x" in shape[end:].partition(",")[0]:
        return None
    if question.is_foreign and shape[start] != "B" and shape.count("W") > 1:
        return None  # Its glue is not known, so nothing but the answer may be new.
    if shape[start] == "D" and not question.wants_name:  # It may have a unit.
        return number_in(" ".join(tokens[start : start + 4]), question, sure=True)
    return value_of(re.sub(r"[⟦⟧]| (?=,)", "", " ".join(tokens[start:end])), question)


def _mark(span: str, question: Question) -> str:
    """Keep the emphasis on a phrase through `plain`. That on a whole clause marks nothing."""
    lower = " ".join(word for word in span.split() if word.islower())
    is_clause = VERBS & set(lower.split()) or stems(lower) & question.given
    return span if is_clause or span.endswith(":") or NEGATION.search(lower) else f"⟦{span}⟧"


def _role(token: str, place: int, question: Question) -> str:
    word = token.lower()
    if word in _ROLES:
        return "n" if place and token.istitle() else _ROLES[word]  # "Doctor Who"
    is_new = not stems(word) <= question.given
    if token[0] in "⟦\"'":
        return "n" if not is_new else "B" if token[0] == "⟦" else "N"
    if is_new and NEGATION.search(word):
        return "x"
    if _FIGURE.match(token):
        return "D" if is_new else "w"
    if token[0].isupper():
        return "N" if is_new else "n"
    return "w" if not is_new else "g" if _INFLECTED.fullmatch(token) else "W"


def _slot(shape: str, question: Question, echoes: bool) -> re.Match[str] | None:
    """Where the answer stands: in bold, or as the subject, or after the verb."""
    if "B" in shape or not question.wants_fact:
        return re.search(r"(B(?:,?&?B)*+)", shape) or re.search(r"[vgp](N)$", shape)
    if not echoes and (shape[0] in "NW" or not {"v", "g", "p"} & set(shape)):
        return _ALONE.match(shape)
    # "Tom is the tallest" does not say who is the shortest, and in reply to "What did Tom buy?"
    # the subject is only Tom by another name.
    if echoes and not question.is_inverted and (subject := _SUBJECT.match(shape)):
        return subject
    for match in _COMPLEMENT.finditer(shape, shape.find("v") + 1):
        is_setting = shape[: match.start()].endswith(("p", "pa"))  # "in Boston", "in 1876"
        is_remark = match["figure"] and is_setting and question.wants_name
        if (match["name"] and not is_setting) if question.wants_person else not is_remark:
            return match
    return _COMMON_SUBJECT.match(shape) if echoes and not question.wants_person else None
