"""The answer that one sentence of prose gives."""

import re
from collections.abc import Sequence
from itertools import pairwise

from scwrap._answers._choices import mentioned, option_with
from scwrap._answers._dates import MOMENT
from scwrap._answers._numbers import DIGITS, SPELLED
from scwrap._answers._question import Question
from scwrap._answers._reading import Value
from scwrap._answers._units import CURRENCY, leading_measure
from scwrap._answers._values import typed, value_of
from scwrap._answers._words import stems

NEGATION = re.compile(
    r"(?i)\b(?:not|no|never|neither|nor|cannot|incorrect|wrong|unlikely|eliminated?|except)\b"
    r"|n't|rule[sd]? out|不|错误"
)
_CONTRAST = re.compile(
    r"(?i)(?:,? (?:rather than|instead of|despite)|, not|, and not) [^,.;]++"
    r"|\bnot (?:[\w-]++,? ){1,4}?but\b"
)


def affirmed(sentence: str) -> str:
    """`sentence` without what it sets its claim against: "rather than B", "not B but"."""
    return _CONTRAST.sub("", sentence)


_SUPPOSING = r"^(?:Since|If|Because|After|Given|With)\b.*?, "
_PREMISE = re.compile(rf", (?:so|thus|therefore|leaving|giving|making|for a total)\b|{_SUPPOSING}")
_REASON = re.compile(r",? (?:because|although|whereas)\b|, (?:since|as|while|but|meaning) |; ")
_PREAMBLE = re.compile(
    r"^(?:(?:So|Thus|Hence|Therefore),? |(?:\w+ly|According|Based|In|On|By|When|Before|During)\b"
    r"[^,]{0,80}+, (?:\d{4}, )?)|.*, (?:so|thus|therefore) "
    r"|^(?:Since|If|Because|After|Given|While|Although)\b.*, (?!\d)"
)
_BRACKETED = re.compile(r" ?\([^()]*+\)| ?\[\d++\]|[\u2600-\u27bf\U0001f000-\U0001faff]")


def claim_of(sentence: str) -> str:
    """What plain `sentence` asserts, without its premise, its asides or its reason."""
    claim = _PREAMBLE.sub("", _BRACKETED.sub("", sentence[:600]).strip(), count=1)
    return affirmed(_REASON.split(claim, maxsplit=1)[0]).strip()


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
    gives up; otherwise it is the one that a verb announces, in the clause about what was asked.
    """
    sentence = affirmed(_NOISE.sub("", sentence))
    outcome = _PREMISE.split(sentence)[-1]
    sentence = outcome if re.search(r"\d", outcome) else sentence
    claim = _REASON.split(sentence, maxsplit=1)[0]
    if set(re.findall(r"\d++(?:\.\d++)?", claim.replace(",", ""))) - question.numbers:
        sentence = claim  # "It is 12, because 12 x 12 = 144."
    *working, sentence = _EQUALS.split(sentence)
    figures = list(_FIGURE.finditer(sentence))
    if not figures and question.wants_number:
        figures = list(_SPELLED.finditer(sentence))
    if working and (value := typed(sentence.strip(), question)):
        return option_with(value, question) or value
    figures = [f for f in figures if not _BOUND.search(sentence, max(0, f.start() - 9), f.start())]
    if len(figures) > 1:
        new = [f for f in figures if f[0].strip("$€£").replace(",", "") not in question.numbers]
        figures = _narrowed(sentence, new, question, sure) or _announced(sentence, figures, sure)
    if not figures:
        return None
    value = _with_unit(figures[-1][0], sentence[figures[-1].end() :], question)
    return value and (option_with(value, question) or value)


def _announced(sentence: str, figures: list[re.Match[str]], sure: bool) -> list[re.Match[str]]:
    found = [f for f in figures if _ANNOUNCED.search(sentence, max(0, f.start() - 30), f.start())]
    return [] if sure and len(found) > 1 else found


def _narrowed(
    sentence: str, figures: list[re.Match[str]], question: Question, sure: bool
) -> list[re.Match[str]]:
    if len(figures) < 2:
        return figures
    if sure:
        return []
    figures = _announced(sentence, figures, sure) or figures
    # "The ball costs 5 and the bat 105": take the clause that is most about what was asked.
    ends = [f.end() + len(re.split(r"(?<=\w)\W", sentence[f.end() :][:30])[0]) for f in figures]
    clauses = [sentence[start:end] for start, end in pairwise([0, *ends])]  # Each with its noun.
    overlaps = [len(question.given & stems(clause)) for clause in clauses]
    return [f for f, overlap in zip(figures, overlaps, strict=True) if overlap == max(overlaps)]


def _with_unit(figure: str, after: str, question: Question) -> Value | None:
    if question.wants_year and (year := re.search(r"(?<=\D)\d{4}$", figure)):
        return typed(year[0], question)  # The rest of a date was not asked for.
    tokens = re.split(r"[,;:()]|[.!](?!\w)", after, maxsplit=1)[0].split()[:5]
    unit, _ = leading_measure(tokens)
    return (unit and typed(f"{figure} {unit}", question)) or typed(figure, question) or None


def label_in(sentence: str, labels: Sequence[str]) -> Value | None:
    """The one of `labels` that plain `sentence` affirms."""
    # A label may hold its own "not", as "not spam" does.
    text = sentence.lower() if any("not " in x for x in labels) else affirmed(sentence.lower())
    found = [
        label
        for label in mentioned(text, labels)
        if not NEGATION.search(re.split(r"[,;]| but | so ", text.partition(label)[0])[-1])
        and (label != "no" or re.search(r"\bno(?:,|\W*+$)", text))  # Not as in "no way to know".
    ]
    if len(found) != 1:
        return None
    written = re.search(rf"(?i)\b{re.escape(found[0])}", sentence)
    return value_of(written[0] if written else found[0], Question(None))
