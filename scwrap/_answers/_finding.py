"""The ways to find an answer in a reply, in the order that they are tried."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from scwrap._answers._choices import choice, chosen, labels_in, options_in
from scwrap._answers._markup import SENTENCE_END, plain, trim
from scwrap._answers._numbers import number
from scwrap._answers._prose import NEGATION, fact_in, label_in, number_in
from scwrap._answers._question import Question
from scwrap._answers._reading import HEDGE, Grade, Value
from scwrap._answers._spans import exactly, read_span
from scwrap._answers._statements import span_at, statements
from scwrap._answers._words import GLUE, PRONOUNS, VERBS, phrase, truth, words

Found = tuple[Value, Grade]

_ENDING = 1_500  # Characters at each end of a reply in which prose is read.
_LETTER = re.compile(r"(?:Dear|Subject:|(?:Hi|Hello|Hey) \w++,\n)|```(?!text|math|latex)[a-z]")
_WORKING = re.compile(r"[\d)] ?(?:=|[+*×÷] ?\d)|= ?[-$\d\\]|\b(?:Step \d|Therefore|Thus|Hence)\b")
DECLINING = re.compile(
    r"(?i)\b(?:i|we)(?: am|'m| are)?(?: really| still| simply)? (?:can ?not|can't|don't know"
    r"|do not know|(?:don't|do not) have|won't|unable|not (?:sure|able|certain))\b|\bno idea\b"
    r"|(?:cannot|can't) be (?:determined|answered|solved)|(?:not enough|insufficient) information"
    r"|\b(?:impossible|hard|not possible) to (?:say|tell|determine)|please provide"
)
_GUESSING = re.compile(r"(?i)\b(?:might|could|may) be\b.{0,60}\bor\b|\beither\b|\d or \$?\d")
_ASIDE = re.compile(
    r"(?i)\W*+(?:let me know|i hope|hope th|feel free|if you|would you|ask |note\b|confidence"
    r"|source|reference|(?:this|that|which) (?:matches|confirms|checks))"
)
_CHECK = re.compile(
    r"(?i)(?:^|[\n.(] ?)[#* ]*+(?:(?:to|let's|let me|we can|quick|sanity) )?(?:double.)?"
    r"(?:check|checking|verify|verifying|verification)\b"
)
_CONCLUDING = re.compile(r"(?i)\W*+(?:so|therefore|thus|hence|in (?:total|conclusion))\b")
_UNFINISHED = re.compile(
    r"[-=+*/,:(\[{\\^]$|\b(?:%s)$"
    % "|".join(GLUE - {"left", "total", "each", "altogether", "remaining", "all", "now", "it"})
)


class Reply:
    """A reply's visible text, and the views of it that the finders share."""

    def __init__(self, text: str, question: Question) -> None:
        self.text = text
        self.question = question

    @cached_property
    def is_writing(self) -> bool:
        return self.question.wants_writing or _LETTER.match(self.text) is not None

    @cached_property
    def shows_working(self) -> bool:
        return "```" not in self.text and _WORKING.search(self.text[-_ENDING:]) is not None

    @cached_property
    def opening(self) -> str:
        line = self.text[:_ENDING].partition("\n")[0]
        return SENTENCE_END.split(plain(line), maxsplit=1)[0].lstrip("# ")

    @cached_property
    def closing(self) -> list[str]:
        """The last sentences, last first, less sign-offs and checks. Empty if it breaks off."""
        text = self.text[-_ENDING:]
        sentences = list(islice(_backwards(text), 4))
        check = _CHECK.search(text, 1)
        if check and sentences and not _CONCLUDING.match(sentences[0]):
            if any(
                map(
                    str.isdigit,
                    text[: check.start()].rstrip(".0123456789\n ")[-200:] + text[check.start() - 1],
                )
            ):
                return list(islice(_backwards(text[: check.start() + 1]), 3))
        return [] if sentences and _UNFINISHED.search(plain(sentences[0])[-20:]) else sentences[:3]


def _backwards(text: str) -> Iterator[str]:
    for line in reversed(text.split("\n")):
        for sentence in reversed(
            SENTENCE_END.split(line.removesuffix("?") + "\0" * line.endswith("?"))
        ):
            is_question = sentence.endswith("\0")
            if any(map(str.isalnum, sentence)) and not is_question and not _ASIDE.match(sentence):
                yield sentence.strip()


def stated(reply: Reply) -> Found | None:
    """A tag, a box or "the answer is". The last counts, so a correction replaces its error."""
    question = reply.question
    fallback: Found | None = None
    for span, formal in islice(statements(reply.text), 12):
        inner = (
            stated(Reply(span, question))
            if formal and len(span) < len(reply.text) and _nests(span)
            else None
        )
        value = inner[0] if inner else read_span(span, question, formal=formal)
        if value is None:
            continue
        if value.kind == "choice" or value is HEDGE:
            return value, Grade.FIRM
        # Keep looking past a loose phrase, or a value that is not an option, for something better.
        if formal or value.kind != "text":
            if not question.options:
                return value, Grade.FIRM if formal or not reply.is_writing else Grade.LOOSE
            if not fallback or fallback[1] == Grade.LOOSE:
                fallback = value, Grade.FIRM
        elif not fallback and not reply.is_writing:
            fallback = value, Grade.LOOSE
    if fallback and question.options:
        return _option(reply) or fallback
    return fallback


def _nests(span: str) -> bool:
    """Whether a span holds a statement of its own, as a tag may hold a paragraph and a box."""
    return 0 < len(re.findall(r"\\boxed|[Aa]nswer(?: is|:)", span)) <= 3


_FIELD = re.compile(
    r"(?im)^[ \t#*>-]*+(?:\w++: )?(?P<final>(?:final|overall|total|predicted) )?(?P<name>sentiment|label|category"
    r"|class|classification|intent|verdict|decision|prediction|result|output|score|rating|grade"
    r"|winner|judge?ment|language|priority|a(?=: [^\n]{1,30}+\Z))\**+:"
    r"|<(?P<tag>label|category|verdict|score|rating|result|sentiment)>|\[\[(?=[^\[\],]{1,9}\]\])"
)


def labelled(reply: Reply) -> Found | None:
    """A line such as "Sentiment: negative" or "Score: 7/10"."""
    question = reply.question
    matches = list(islice(_FIELD.finditer(reply.text[-4 * _ENDING :]), 50))
    if not matches or reply.is_writing:
        return None
    matches = [match for match in matches if match["final"]] or matches
    names = [(match["name"] or match["tag"] or "score").lower() for match in matches]
    scores = [m for m, name in zip(matches, names, strict=True) if name in ("score", "rating")]
    if scores and (question.wants_score or len(scores) == len(matches)):
        matches = scores
    elif len(set(names)) > 1 or (names[-1] == "a" and question.options):
        return None  # A form with several fields, of which no one is the answer.
    match = matches[-1]
    span = re.split(r"</|\]\]", span_at(match.string, match.end()))[0].removeprefix("[[")
    if match in scores:
        question = _SCORING
    value = read_span(span, question, formal=True)
    return (value, Grade.FIRM) if value and len(str(value.shown).split()) <= 6 else None


_SCORING = Question("Rate it on a scale of 1 to 10.")


def bare(reply: Reply) -> Found | None:
    """A reply that is nothing but its answer."""
    if "\n" in reply.text or len(reply.text) > 10 * _ENDING:
        return None
    text = plain(reply.text)
    if value := exactly(text, reply.question):
        return value, Grade.FIRM
    said = words(text)
    is_sentence = not (VERBS | PRONOUNS).isdisjoint(said) or SENTENCE_END.search(text)
    if not said or is_sentence or said[-1] in GLUE or text.endswith(("?", ":", "...")):
        return None
    is_list = text.count(",") * 3 >= len(said)
    if (len(said) > 6 or len(text) > 20 * len(said) + 20) and not is_list and not text.isdecimal():
        return None
    if not text.isascii() and re.search(r"[\u3040-\u9fff]{12}|[,.].*[\u3040-\u9fff]", text):
        return None  # A sentence in a script without spaces.
    found = concluded(reply) if len(said) > 1 and not is_list else None
    if found and (found[0].kind != "text" or reply.question.labels):
        if (
            reply.question.known
            and not reply.question.wants_fact
            or reply.question.wants_number
            or reply.question.options
            or reply.shows_working
        ):
            return found
    return None if DECLINING.search(text) else (phrase(trim(text)), Grade.LOOSE)


def concluded(reply: Reply) -> Found | None:
    """What the prose opens or closes on, read as the kind of answer that was asked for."""
    if reply.is_writing:
        return None
    if reply.question.options:
        return _option(reply) or _figure(reply)
    return _verdict(reply) or _figure(reply) or _fact(reply) or _alone(reply)


_PRAISED = re.compile(
    r"(?:\b[Oo]ption |\b[Cc]hoice |\(|\b)([A-Z])\b\)?[^.\n]{0,60}? (?:is|would be|seems) (?:the )?"
    r"(?:correct|best|right|most \w++|answer)\b"
)
_WALK = re.compile(r"(?m)^[ \t*-]*+(?:Option )?\(?([A-Z])[).:]")


def _option(reply: Reply) -> Found | None:
    question, text = reply.question, reply.text[-4 * _ENDING :]
    walks = len(set(_WALK.findall(text))) > 1  # It goes through the options one by one.
    first = None if walks else exactly(reply.opening, question)
    if first and first.kind == "choice":
        return first, Grade.FIRM
    for place, sentence in enumerate(map(plain, reply.closing)):
        if DECLINING.search(sentence):
            return None
        labels = labels_in(sentence, question) or options_in(sentence, question)
        if len(labels) > 1 and (match := re.search(r"\b(?:is|be|are):? (.*)", sentence)):
            labels = labels_in(match[1], question) or options_in(match[1], question)
        if (
            walks
            and _WALK.match(sentence)
            and not text.rpartition(sentence[:3])[0].rstrip().endswith(":")
        ):
            break
        if len(labels) == 1 and not _denies(sentence, question.options[labels[0]], question):
            return chosen(labels), Grade.FIRM
        if place == 0 and (value := number_in(sentence, question)) and value.kind == "choice":
            return value, Grade.FIRM
        if walks or labels:
            break
    praised = {label for label in _PRAISED.findall(text) if label in question.options}
    if len(praised) == 1:
        return chosen(praised), Grade.FIRM
    labels = [] if walks or not reply.closing else options_in(reply.opening, question)
    if len(labels) == 1 and not NEGATION.search(reply.opening):
        return chosen(labels), Grade.FIRM
    answer = truth(re.split(r"[,.!]", reply.opening)[0])
    value = answer and exactly(answer.shown, question)
    return (value, Grade.FIRM) if value else None


def _denies(sentence: str, option: str, question: Question) -> bool:
    """Whether a sentence rejects the option that it names, and does not just echo a "not"."""
    negation = NEGATION.search(
        re.split(r", | but | because ", sentence)[-1] if "," in sentence else sentence
    )
    return (
        negation is not None
        and not NEGATION.search(option)
        and negation[0].lower() not in question.words
    )


def _verdict(reply: Reply) -> Found | None:
    question = reply.question
    lead = re.split(r"[,.!:;]| - | ?—", reply.opening, maxsplit=1)[0].strip()
    if (question.wants_truth or not question.known) and (value := truth(lead)):
        return value, Grade.FIRM if question.known else Grade.LOOSE
    if question.wants_number:
        return None
    labels = question.labels or (("yes", "no", "true", "false") if question.wants_truth else ())
    if "yes" in labels or "true" in labels:
        labels = (*labels, "yes", "no", "true", "false")
    if not labels:
        return None
    for sentence in (
        lead if lead.lower() in labels else "",
        *reply.closing[:1],
        reply.opening,
        *reply.closing[1:2],
    ):
        if value := label_in(plain(sentence), labels):
            return value, Grade.LOOSE
    return None


_BOLD = re.compile(r"(?<![\w)])\*\*([^*\n]{1,80}+)(?<!:)\*\*(?!:)")


def _figure(reply: Reply) -> Found | None:
    question = reply.question
    asked = question.wants_number or (
        reply.shows_working and (not question.known or bool(question.numbers))
    )
    is_brief = len(reply.text) < 200 and "\n" not in reply.text
    if question.known:
        likely = (
            question.wants_fact
            and (
                bool(question.numbers)
                or bool(re.search(r"(?i)\b(?:when|time|date|temperature)\b", question.text))
            )
            and not re.search(r"(?i)\b(?:who|which|where|name)\b", question.text)
        )
    else:
        likely = (
            is_brief
            and len(reply.closing) == 1
            or bool(reply.closing and _CONCLUDING.match(reply.closing[0]))
        )
    if (
        not (asked or likely)
        or (question.wants_truth and not question.wants_number)
        or not reply.closing
    ):
        return None
    grade = Grade.FIRM if asked else Grade.LOOSE
    first = exactly(reply.opening, question)
    if (
        first
        and first.kind == "number"
        and "=" not in reply.opening
        and not re.match(r"\d++[.)] ", reply.text + " " * 0)
    ):
        return first, grade
    sentences = reply.closing if asked and not question.options else reply.closing[:1]
    for sentence in sentences:
        text = plain(sentence)
        if DECLINING.search(text) or _GUESSING.search(text):
            return None
        bold = [
            v for span in _BOLD.findall(sentence + "**") if (v := number_in(plain(span), question))
        ]
        value = bold[-1] if bold else number_in(text, question, sure=not asked)
        if value:
            return value, grade
    value = (
        number_in(reply.opening, question, sure=True)
        if question.wants_number and not reply.shows_working
        else None
    )
    return (value, Grade.LOOSE) if value and not DECLINING.search(reply.opening) else None


def _fact(reply: Reply) -> Found | None:
    question = reply.question
    if (
        not question.wants_fact
        or question.wants_number
        or len(reply.text) > _ENDING
        or DECLINING.search(reply.opening)
    ):
        return None
    ends = [reply.opening, *(plain(s) for s in reply.closing[:1] if _CONCLUDING.match(s))]
    value = fact_in(ends[-1], question)
    return (value, Grade.LOOSE) if value else None


def _alone(reply: Reply) -> Found | None:
    """A value on a line of its own, after the reasoning or before it."""
    lines = reply.text[-_ENDING:].rpartition("\n")[2], reply.text[:_ENDING].partition("\n")[0]
    if "\n" not in reply.text or not reply.closing or re.match(r"[-*•|] |\d++[.)] ", lines[0]):
        return None
    for line in lines:
        value = exactly(plain(line), reply.question) if len(line) < 80 and "=" not in line else None
        if value and not re.fullmatch(r"[\d\s.,-]*+", reply.text):
            return value, Grade.LOOSE
    return None


FINDERS: tuple[Callable[[Reply], Found | None], ...] = (stated, labelled, bare, concluded)


def find(reply: Reply) -> Found | None:
    return next(filter(None, (finder(reply) for finder in FINDERS)), None)
