"""The answer that one sentence of prose gives."""

import re
from collections.abc import Sequence

from scwrap._answers._choices import mentioned, option_with
from scwrap._answers._dates import MOMENT
from scwrap._answers._markup import trim
from scwrap._answers._numbers import DIGITS, SPELLED
from scwrap._answers._question import Question
from scwrap._answers._reading import Value
from scwrap._answers._units import CURRENCY, leading_measure
from scwrap._answers._values import typed, value_of
from scwrap._answers._words import GLUE, singular, words

NEGATION = re.compile(
    r"(?i)\b(?:not|no|never|neither|nor|cannot|incorrect|wrong|unlikely|eliminated?|except)\b"
    r"|n't|rule[sd]? out|不|错误"
)
_CONTRAST = re.compile(
    r"(?i)(?:,? (?:rather than|instead of)|, not|, and not) [^,.;]++"
    r"|\bnot (?:[\w-]++,? ){1,4}?but\b"
)


def affirmed(sentence: str) -> str:
    """`sentence` without what it sets its claim against: "rather than B", "not B but"."""
    return _CONTRAST.sub("", sentence)


_ATOM = rf"(?:{DIGITS}|\\(?:frac|sqrt|pi)|[√π]|sqrt\()"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
# A number with all the notation that touches it, so that no part is taken for the whole.
_FIGURE = re.compile(
    rf"(?<![a-zA-Z\d_^.{{/])(?<![a-zA-Z]-)(?:{MOMENT}(?!\d)"
    rf"|[(\[]-?[\d./]++(?:, ?-?[\d./]++)++[)\]]"
    rf"|(?:(?<![\w)])-)?(?:(?:{CURRENCY}) ?)?{_ATOM}(?:{_ATOM}|{_GROUP}|[a-zA-Z]|(?<=\(\d)\)"
    rf"|(?: ?(?:[-+*/×^÷]|\\times|\\cdot) ?| x |:| (?=\d++/|\\[fsp]))[-($]?(?:{_ATOM}|{_GROUP}))*+"
    r"(?: out of \d++| (?:hundred|thousand|[mb]illion|trillion)\b)?)"
)
_SPELLED = re.compile(rf"\b(?!(?i:one of|the one|a half)){SPELLED}")
_NOISE = re.compile(
    r"<<[^<>]*+>>|(?<=[\w.] )\[\d++\]|^(?:Step )?\d\d?[.):] |\([^()]*+\)(?=\W*+$)(?<=[a-z]\))"
)
# What comes before these is a premise.
_SO = re.compile(
    r", (?:so|thus|therefore|leaving|giving|making|for a total)\b"
    r"|^(?:Since|If|Because|After|Given|With)\b.*?, "
)
_EQUALS = re.compile(r"=|≈|\\approx")
_VERB = (
    r"\b(?:is|are|was|were|be|as|equals|ha(?:s|ve)|total of|comes to"
    r"|(?:give|get|make|earn|pay|need|cost|take|leave)s?)"
)
_ANNOUNCED = re.compile(rf"(?:{_VERB}|[:是为]) ?(?:about |approximately |only )?$")
# A sentence that ends on a figure which it announces.
RESULT = re.compile(
    rf"(?:^(?:So|Therefore|Thus|Hence)\b.*|{_VERB}) (?:[A-Z]\w++ |about )?\W{{0,3}}\d\S*+"
    r"(?: [a-z\d]\S*+){0,3}$"
)
_BOUND = re.compile(r"(?:[<>≤≥]|\\[lg]eq?|\b(?:than|not|between|step|table|figure)) ?$", re.I)


def number_in(sentence: str, question: Question, *, sure: bool = False) -> Value | None:
    """The number, date or expression that plain `sentence` arrives at.

    Among several it is the one that the question did not give. If that leaves a choice, `sure`
    gives up; otherwise it is the one that counts what was asked, or that a verb announces.
    """
    sentence = affirmed(_NOISE.sub("", sentence))
    if sure and len(re.findall(r"\b[a-zA-Z] ?=", sentence)) > 1:
        return None
    outcome = _SO.split(sentence)[-1]
    sentence = outcome if re.search(r"\d", outcome) else sentence
    *working, sentence = _EQUALS.split(sentence)
    figures = list(_FIGURE.finditer(sentence))
    if not figures and question.wants_number:
        figures = list(_SPELLED.finditer(sentence))
    if working:
        if value := typed(sentence.strip(), question):
            return option_with(value, question) or value
        if figures and figures[0].start() <= 1 and not _more_announced(sentence, figures):
            figures = figures[:1]
    figures = [f for f in figures if not _BOUND.search(sentence, max(0, f.start() - 9), f.start())]
    if len(figures) > 1:
        new = [f for f in figures if f[0].strip("$€£").replace(",", "") not in question.numbers]
        figures = _narrowed(sentence, new, question, sure) or _announced(sentence, figures, sure)
    if not figures:
        return None
    value = _with_unit(figures[-1][0], sentence[figures[-1].end() :], question)
    return value and (option_with(value, question) or value)


def _more_announced(sentence: str, figures: list[re.Match[str]]) -> bool:
    return bool(_announced(sentence, figures[1:], sure=False))


def _announced(sentence: str, figures: list[re.Match[str]], sure: bool) -> list[re.Match[str]]:
    found = [f for f in figures if _ANNOUNCED.search(sentence, max(0, f.start() - 30), f.start())]
    return [] if sure and len(found) > 1 else found


def _narrowed(
    sentence: str, figures: list[re.Match[str]], question: Question, sure: bool
) -> list[re.Match[str]]:
    if len(figures) < 2:
        return figures
    following = (sentence[f.end() : f.end() + 30].lower().split()[:1] for f in figures)
    counting = [
        figure
        for figure, word in zip(figures, following, strict=True)
        if word and singular(word[0].strip(".,")) in question.counted
    ]
    if len(counting) == 1:
        return counting
    if sure:
        return []
    figures = _announced(sentence, counting or figures, sure) or counting or figures
    # "The ball costs 5 and the bat 105": take the clause that is most about what was asked.
    starts = [0, *(figure.end() for figure in figures[:-1])]
    clauses = [sentence[start : f.start()] for start, f in zip(starts, figures, strict=True)]
    overlaps = [len(question.subject & set(map(singular, words(c)))) for c in clauses]
    return [f for f, overlap in zip(figures, overlaps, strict=True) if overlap == max(overlaps)]


def _with_unit(figure: str, after: str, question: Question) -> Value | None:
    tokens = re.split(r"[,;:()]|[.!](?!\w)", after, maxsplit=1)[0].split()[:5]
    unit, _ = leading_measure(tokens)
    if not unit and tokens and tokens[0].endswith("s") and tokens[0] not in GLUE:
        unit = tokens[0]
    return (unit and typed(f"{figure} {unit}", question)) or typed(figure, question) or None


def label_in(sentence: str, labels: Sequence[str]) -> Value | None:
    """The one of `labels` that plain `sentence` affirms."""
    # A label may hold its own "not", as "not spam" does.
    text = sentence.lower() if any("not " in x for x in labels) else affirmed(sentence.lower())
    found = [
        label
        for label in mentioned(text, labels)
        if not NEGATION.search(re.split(r"[,;]| but | so ", text.partition(label)[0])[-1])
        and (label != "no" or re.search(r"\bno\W*+$", text))  # Not as in "no way to know".
    ]
    if len(found) != 1:
        return None
    written = re.search(rf"(?i)\b{re.escape(found[0])}", sentence)
    return value_of(written[0] if written else found[0], Question(None))


_TOKEN = re.compile(r"[^\s,;:()]++|[,;:()]")
_FILLER = GLUE | {"called", "known", "named", "located", "name", "became", ",", ":"}


def fact_in(sentence: str, question: Question) -> Value | None:
    """What plain `sentence` adds to the question's own words, if that is one short phrase."""
    if NEGATION.search(sentence) or "or" in question.words:
        return None  # Where the question holds the answer, what is added is only a remark.
    tokens = _TOKEN.findall(trim(re.sub(r" \([^()]*+\)", "", sentence)))
    stems = {word[:5] for word in question.words}
    places = [
        place
        for place, token in enumerate(tokens)
        if (word := token.strip("\"'.").lower()) not in _FILLER
        and word.removesuffix("'s")[:5] not in stems
    ]
    if not places or len(places) == len(tokens):
        return None
    if tokens[places[0]].endswith(("ed", "en")) and tokens[places[0] + 1 :][:1] in (["by"], ["in"]):
        places = places[1:] or places  # "...was written by" only turns the question's verb around.
    start, end = places[0], places[-1] + 1
    # A name keeps the words that it shares with the question: "Pacific Ocean", "King Charles".
    while end < len(tokens) and tokens[end].istitle() and tokens[end - 1].istitle():
        end += 1
    while start and tokens[start - 1].istitle() and tokens[start - 1].lower() not in GLUE:
        start -= 1
    found = tokens[start:end]
    if found[0].islower() and ("who" in question.words or not question.is_one_sentence):
        return None  # "Ann is the winner" does not mean "winner".
    if len(found) > 5 or any(t in _FILLER - {"of", "the", "and", ","} for t in found):
        return None
    return value_of(" ".join(found).replace(" ,", ","), question)
