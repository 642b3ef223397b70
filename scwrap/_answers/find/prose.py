"""The figure or label that one sentence of prose gives."""

import re
from collections.abc import Sequence
from itertools import pairwise

from scwrap._answers.question import Question
from scwrap._answers.reading import Value
from scwrap._answers.values.choices import mentioned, option_with
from scwrap._answers.values.dates import MOMENT
from scwrap._answers.values.numbers import DIGITS, SPELLED
from scwrap._answers.values.parse import DURATION, typed, value_of
from scwrap._answers.values.units import CURRENCY, leading_measure
from scwrap._answers.words import DIRECTIONS, NEGATION, Details, stems, words

_CONTRAST = re.compile(
    r"(?i)(?:,? (?:rather than|instead of|despite)|, not|, and not) [^,.;]++"
    r"|\bnot (?:[\w-]++,? ){1,4}?but\b"
)
_PREMISE = re.compile(
    r", (?:so|thus|therefore|leaving|giving|making|for a total)\b"
    r"|^(?:Since|If|Because|After|Given|With)\b.*?, "
)
_REASON = re.compile(r",? (?:because|although|whereas)\b|, (?:since|as|while|but) |; ")

_ATOM = rf"(?:{DIGITS}|\\(?:frac|sqrt|pi)|[√π]|sqrt\()"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_OPERATOR = r"(?: ?(?:[-+*/×^÷]|\\times|\\cdot) ?| x |:| (?=\d++/|\\[fsp]))"
_TUPLE = r"[(\[]-?[\d./]++(?:, ?-?[\d./]++)++[)\]]"
_END = rf"\$?(?:[\d.]++|{SPELLED})"
_RANGE = rf"(?i:between {_END} and {_END}|(?<!from ){_END} to {_END})(?<!\.)"
_EXPRESSION = (
    rf"(?:(?<![\w)])-|(?i:minus|negative) )?(?:(?:{CURRENCY}) ?)?{_ATOM}"
    rf"(?:{_ATOM}|{_GROUP}|[a-zA-Z]|(?<=\(\d)\)|{_OPERATOR}[-($]?(?:{_ATOM}|{_GROUP}))*+"
    r"(?: out of \d++| (?:hundred|thousand|[mb]illion|trillion)\b)?"
)
# A number with all the notation that touches it, so that no part is taken for the whole.
FIGURE = re.compile(
    rf"(?<![a-zA-Z\d_^.{{/])(?<![a-zA-Z]-)(?:{MOMENT}(?!\d)|{_TUPLE}|{_RANGE}|{DURATION}|{_EXPRESSION})"
)
_SPELLED = re.compile(
    rf"\b(?!(?i:one of|the one|a half))(?:minus |negative )?{SPELLED}(?: and a half)?"
)
_NOISE = re.compile(
    r"<<[^<>]*+>>|(?<=[\w.] )\[\d++\]|^(?:Step )?\d\d?[.):] | \([^()=]*+\)(?=\W*+$)"
)
_VERB = r"\b(?:is|are|was|were|be|as|equals|ha(?:s|ve)|(?:give|get|make|earn|pay|need|cost|take)s?)"
_ANNOUNCING = re.compile(rf"(?:{_VERB}|(?:total|score) of|[:是为]) ?(?:about |only |an? )?$")
# A sentence that ends on a figure which it announces.
RESULT = re.compile(
    rf"(?:^(?:So|Therefore|Thus|Hence)\b.*|{_VERB}|comes to) (?:[A-Z]\w++ |about )?\W{{0,3}}\d\S*+"
    r"(?: [a-z\d]\S*+){0,3}$"
)
_NO_ANSWER = re.compile(r"(?i)\b(?:not|step|table|figure) ?$")
# Each bound, with what may come before its figure and what after.
_BOUNDS = {
    "at least": (
        r"at least|not? (?:less|fewer) than|minimum[a-z ]*|≥|>=",
        r"or (?:more|over|above|older|\w+ger)",
    ),
    "at most": (
        r"at most|not? more than|maximum[a-z ]*|(?<!adds )up to|≤|<=",
        r"or (?:less|fewer)",
    ),
    "more than": (r"(?:more|greater) than|\bover|>", r"(?!)"),
    "less than": (r"(?:less|fewer) than|\bunder|<", r"(?!)"),
}


def affirmed(sentence: str) -> str:
    """`sentence` without what it sets its claim against: "rather than B", "not B but"."""
    return _CONTRAST.sub("", sentence)


def number_in(sentence: str, question: Question, *, sure: bool = False) -> Value | None:
    """The number, date or expression that plain `sentence` arrives at.

    Among several it is the one that the question did not give. If that leaves a choice, `sure`
    gives up; otherwise it is the one that a verb announces, in the clause about what was asked.
    """
    sentence = affirmed(_NOISE.sub("", sentence))
    outcome = _PREMISE.split(sentence)[-1]
    sentence = outcome if re.search(r"\d", outcome) else sentence
    claim = _REASON.split(sentence, maxsplit=1)[0]
    if set(re.findall(r"\d++(?:\.\d++)?", claim.replace(",", ""))) - question.numbers:
        sentence = claim  # "It is 12, because 12 x 12 = 144."
    *working, sentence = re.split(r"(?<![<>])=|≈|\\approx", sentence)
    if working and (value := typed(sentence.strip(), question)):
        return option_with(value, question) or value
    figures = list(FIGURE.finditer(sentence))
    if not figures and question.wants_number:
        figures = list(_SPELLED.finditer(sentence))
    figures = [f for f in figures if not _NO_ANSWER.search(_before(f))]
    if len(figures) > 1:
        new = [f for f in figures if not _is_given(f[0], question)]
        if sure and len(new) > 1:
            return None
        announced = [f for f in new or figures if _ANNOUNCING.search(_before(f))]
        figures = _most_on_topic(announced or new, question)
    value = figure_at(sentence, *figures[-1].span(), question) if figures else None
    return value and (option_with(value, question) or value)


def _before(figure: re.Match[str]) -> str:
    return figure.string[max(0, figure.start() - 30) : figure.start()]


def _is_given(figure: str, question: Question) -> bool:
    return set(figure.strip("$€£").replace(",", "").split(" to ")) <= question.numbers


def _most_on_topic(figures: list[re.Match[str]], question: Question) -> list[re.Match[str]]:
    """In "The ball costs 5 and the bat 105", those whose clause is most about what was asked."""
    ends = [f.end() + len(re.split(r"(?<=\w)\W", f.string[f.end() :][:30])[0]) for f in figures]
    clauses = [figures[0].string[start:end] for start, end in pairwise([0, *ends])]
    overlaps = [len(question.given & stems(clause)) for clause in clauses]
    return [f for f, overlap in zip(figures, overlaps, strict=True) if overlap == max(overlaps)]


def figure_at(sentence: str, start: int, end: int, question: Question) -> Value | None:
    """The figure at that place, with the unit, direction, subject and bound around it."""
    figure, before = sentence[start:end], sentence[max(0, start - 40) : start].lower()
    if question.wants_year and (year := re.search(r"(?<=\D)\d{4}$", figure)):
        return typed(year[0], question)  # The rest of a date was not asked for.
    after = re.split(r"[,;:()\0]|[.!](?!\w)", sentence[end : end + 80], maxsplit=1)[0]
    unit, rest = leading_measure(after.split()[:8])
    if rest[:2] == ["below", "zero"]:
        unit, rest = f"{unit} below zero", []
    if not (value := (unit and typed(f"{figure} {unit}", question)) or typed(figure, question)):
        return None
    near = [*words(" ".join(rest[:3])), *(w for w in words(before)[:-5:-1] if w not in _OF_TIME)]
    details = value.details._replace(
        direction=next((DIRECTIONS[word] for word in near if word in DIRECTIONS), ""),
    )
    if unit == "%" and rest[:1] == ["of"]:
        details = details._replace(subject=" ".join(sorted(stems(" ".join(rest[1:3])))))
    for bound, (leading, trailing) in () if question.wants_bound else _BOUNDS.items():
        if re.search(rf"(?:{leading}) ?$", before) or re.search(trailing, " ".join(rest[:3])):
            return Value("maths", f"{bound} {value.shown}", (bound, value.key), Details(unit))
    return value._replace(details=details)


_OF_TIME = ("before", "after", "later", "earlier")  # Ahead of a figure, these begin a premise.


def label_in(sentence: str, labels: Sequence[str]) -> Value | None:
    """The one of `labels` that plain `sentence` affirms."""
    found = labels_affirmed(sentence, labels)
    if len(found) != 1:
        return None
    written = re.search(rf"(?i)\b{re.escape(found[0])}", sentence)
    return value_of(written[0] if written else found[0], Question(None))


def labels_affirmed(sentence: str, labels: Sequence[str]) -> list[str]:
    # A label may hold its own "not", as "not spam" does.
    text = sentence.lower() if any("not " in x for x in labels) else affirmed(sentence.lower())
    return [
        label
        for label in mentioned(text, labels)
        if not NEGATION.search(re.split(r"[,;]| but | so ", text.partition(label)[0])[-1])
        and (label != "no" or re.search(r"\bno(?:,|\W*+$)", text))  # Not as in "no way to know".
    ]
