"""What a prompt says about the answer that it expects."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from scwrap._answers._options import options_of
from scwrap._answers._prompts import turns
from scwrap._answers._words import GLUE, singular, stems, words
from scwrap._options import Prompt

# A long message is a document with instructions before it or a question after it.
_HEAD, _TAIL = 1_500, 6_000

NEW_QUESTION = re.compile(r"\n[ \t#*]*+(?:Q|Question|Problem|QUESTION|Human|User)(?: \d++)?\**+:")

# Something quoted, a name, or a word with any modifier.
_LABEL = (
    r"""(?:["'`][^"'`\n]{1,40}+["'`]|(?<=.)[A-Z]\w++(?: [A-Z]\w++){1,3}"""
    r"|(?i:(?:not|very|somewhat|(?:strong|slight|most|partial|high)ly) )?[^\W\d][\w-]*+)"
)
_ALTERNATIVES = re.compile(
    rf"(?<![\w-]){_LABEL}(?:(?:, {_LABEL}){{0,30}}?,? or {_LABEL}|(?: ?[/|] ?{_LABEL}){{1,30}})"
)
_LABEL_LIST = re.compile(
    r"(?:one of|labels|categories|classes|options|intents)\b[^:\n.]{0,40}+:"
    r"(?:((?:\s*+[-*•] [^\n]++){2,})|\s*+([^\n.]++))"
)
_OFFERING = re.compile(r"classif|categori|label|sentiment|answer|reply|respond|output|whether|\?")
_SENTENCE = re.compile(r"(?:[^.?!\n]++|\.(?=\w))++[.?!]?")

# Requests are matched where a sentence begins, in text that has a newline put before it.
_START = r"[.?!:\n] ?(?:please |now |briefly |(?:can|could|would) you (?:please )?|help me )?"
_WRITE = re.compile(
    _START + r"(?:write(?! (?:down|your|the (?:final )?answer|only|it|\d))|draft|compose|rewrite"
    r"|summari[sz]e|paraphrase|translate|implement|refactor|proofread|tl;?dr)\b"
)
# A system prompt that says this makes every message something to be reworded, question or not.
_TRANSFORM = re.compile(_START + r"(?:rewrite|summari[sz]e|paraphrase|translate|proofread) ")
_DISCUSS = re.compile(
    _START + r"(?:describe|explain(?! your| each| step)|fix|debug|review|edit|improve|continue"
    r"|brainstorm|suggest|recommend|discuss|outline|create|generate|compare|tell me (?:a|about)"
    r"|(?:give me|provide) (?:a|an|some)|how (?:do|can|should) (?:i|we|you)|why) "
    r"|\b(?:advice|ideas|tips|takeaways|overview|opinion|a summary)\b"
)
_NUMBER = re.compile(
    r"how (?:many|much|old|far|long|fast|tall|high)\b|wh(?:at|ich) (?:year|percent|fraction)"
    r"|(?:what(?:'s| is| was| are| will be)|find) (?:the|his|her|its|their) "
    r"(?!(?:invoice|order|phone|account|serial|tracking) number)(?:\w++ )?(?:sum|total"
    r"|product|value|area|volume|number|probability|chance|average|mean|remainder|cost|price|speed"
    r"|perimeter|length|temperature)\b|what(?:'s| is| do) [-$(\\]*+\d|=\s*+\??$"
    r"|多少|wie ?viel|cuánt|combien|quant[oi]s?\b|сколько"
    rf"|{_START}(?:calculate|compute|solve|evaluate [^a-z]|simplify|count|convert \d"
    r"|add \d|subtract|multiply|divide)"
)
_CLASSIFY = re.compile(
    r"classif|categor|sentiment|\blabels?\b|\bintent|one word|one of:|extract the"
)
_SCORE = re.compile(
    r"(?:rate|score|grade|rating)\b(?<![a-z]rate)(?<!\ba rate)(?<!the rate)[^\n]{0,120}?"
    r"(?:\b[01] ?(?:-|–|to|and) ?(?:[3-7]|10|100)\b|out of \d|\bscale\b)|scale (?:of|from) \d"
)
_POLAR = re.compile(
    r"[.:,\n] ?(?:is|are|was|were|does|do|did|has|have|had|can|could|will|would|should)"
    r" (?!you\b)(?:(?! or )[^.?\n]){1,300}+\?|yes(?: or |/)no\b|true(?: or |/)false\b"
)
_CLOSED = (_NUMBER, _CLASSIFY, _POLAR)
_DATE = re.compile(r"[.,?\n] ?when\b|\bwh(?:at|ich) (?:is |was )?(?:the )?(?:time|date)\b")
_WH = re.compile(r"\b(?:who|whom|whose|what|which|where|when|name|extract|identify)\b|^and .*\?")
_NAME = re.compile(r"\b(?:who|whom|whose|which|where|what (?!is|are|was|were|do|did|will|would)\w)")
# Questions in the form of a who or a what, which ask for a definition, advice or an account.
_OPEN = re.compile(
    r"^(?:what|who)(?:'s| is| are| was| were) (?!the )(?:[a-z-]++ ?){1,3}(?<!est)\??$(?<!est\?)"
    r"|\b(?:should (?:i|we)|you think|can you do|your|my|happen\w*+|caused|causes of|mean|how|why"
    r"|ways?|steps|some|differences?|benefits|role|purpose|significance|impact|effects|pros)\b"
)
_CONDITION = re.compile(r"^(?:if|given|since|of|among|between)\b.*, (?=wh)")
_SIDES = re.compile(r"(?<=\w)[,:] .* or .*")
_SYNONYMS = stems("larger bigger greater higher"), stems("smaller less lower")
_FIGURES = re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|half|dozen)\b")
_ALL = re.compile(
    r"\b(?:(?:find|determine|list|enter) all|(?:all|possible) (?:the )?(?:\w++ )?values|roots"
    r"|solutions|zeros|solve)\b"
)
_ORDER = re.compile(r"\b(?:sort|(?<!any )order(?! to)|ordered|rank|arrange|respectively)\b")
_COMMA_LANGUAGES = re.compile(
    r"\b(?:ist|wie|und|sind|est|combien|les|cuánt[oa]s?|cuál|quant[oi]s?|qual|hoeveel|сколько)\b"
)


def _ends(text: str) -> str:
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n\n{text[-_TAIL:]}"


def _request(text: str) -> str:
    """The opening and closing paragraphs, where a request stands, without what lies between."""
    paragraphs = text.lower().strip().split("\n\n")
    return "\n" + "\n".join(dict.fromkeys([paragraphs[0][:600], paragraphs[-1][-600:]]))


def _sign(pattern: str | re.Pattern[str], part: str) -> cached_property[bool]:
    """A property that says whether `pattern` is in that `part` of a question."""
    return cached_property(lambda question: bool(re.search(pattern, getattr(question, part))))


class Question:
    """The last question of a prompt. Each property is worked out only if a reply needs it."""

    wants_score = _sign(_SCORE, "_whole")
    wants_date = _sign(_DATE, "_request")
    wants_order = _sign(_ORDER, "_request")
    classifies = _sign(_CLASSIFY, "_whole")
    is_open = _sign(_OPEN, "asking")
    wants_year = _sign(r"wh(?:at|ich) year", "asking")
    wants_person = _sign(r"^whom?\b", "asking")
    is_inverted = _sign(r"\b(?:do|does|did)\b", "asking")  # It names its own subject.

    def __init__(self, prompt: Prompt | None) -> None:
        asked = rules = ""
        for role, text in turns(prompt):
            if role in ("system", "developer"):
                rules = rules or _ends(text)
            elif role == "user":
                asked = asked or _ends(text)
        self.known = bool(asked or rules)
        self._rules = rules
        self._as_written = f"{rules}\n{asked}"
        self._whole = self._as_written.lower()
        starts = [match.start() for match in NEW_QUESTION.finditer(asked)]
        self._text = asked[starts[-1] :] if starts else asked  # Any before it are examples.
        self._request = _request(self._text)

    def expect(self, *, number: bool = False, labels: Sequence[str] = ()) -> None:
        """Take the caller's word, over the prompt's, for the kind of answer."""
        self.known = self.is_closed = self.has_figures = True
        self.wants_writing, self.wants_number = False, number
        self.labels = tuple({name.lower().replace("_", gap) for name in labels for gap in "_ "})
        if number:
            self.options = {}
        elif labels and not self.options and all(re.fullmatch("[A-Z]", name) for name in labels):
            self.options = dict.fromkeys(labels, "")

    @cached_property
    def options(self) -> dict[str, str]:
        """The text of each option by its label, for a multiple-choice question."""
        options = options_of(self._text) or options_of(self._rules)
        # "Summarise this: A: Hello. B: Hi." has speakers, not options.
        return {} if options and _WRITE.match(self._request) else options

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The words that the prompt offers as answers, as in "spam, ham or unsure"."""
        for bullets, line in _LABEL_LIST.findall(self._whole):
            items = bullets.strip().split("\n") if bullets else re.split(r",|\bor\b|\|", line)
            labels = [re.split(r":| - | \(", item.strip(" \t-*•"))[0] for item in items]
            labels = [label.strip("\"'`*[]{} ") for label in labels if label]
            if len(labels) > 1 and all(0 < len(label.split()) <= 4 for label in labels):
                return tuple(labels)
        for sentence in map(str.strip, _SENTENCE.findall(self._as_written)):
            listed = " or " in sentence or "/" in sentence or "|" in sentence
            offered = listed and _OFFERING.search(sentence.lower())
            if offered and (match := _ALTERNATIVES.search(sentence)):
                labels = [x.strip("\"'` ") for x in re.split(r",? or |, |[/|]", match[0].lower())]
                if re.fullmatch(r"(?i)wh[^,:]*+,", sentence[: match.start() + len(labels[0]) + 1]):
                    del labels[0]  # "Which is bigger, Oslo or Rome?" does not offer "bigger".
                if all(len(label) > 1 and label not in GLUE for label in labels):
                    return tuple(labels)
        return ()

    @cached_property
    def wants_writing(self) -> bool:
        """Whether it asks for a letter, a summary, code or the like."""
        request, rules = self._request, _request(self._rules)
        writing = _WRITE.search(request)
        if not (writing or _DISCUSS.search(request) or _TRANSFORM.search(rules)):
            return False
        if self.options or self.wants_score or _CLASSIFY.search(rules):
            return False
        closed = [match.start() for kind in _CLOSED if (match := kind.search(request))]
        # "Explain how many..." wants a number, but "Write a function to count how many" does not.
        if writing and closed:
            return writing.start() < min(closed)
        return not closed or _TRANSFORM.search(rules) is not None

    @cached_property
    def wants_number(self) -> bool:
        asks = _NUMBER.search(self._request) and not (self.wants_writing or self.offers_sides)
        return self.wants_score or bool(asks)

    @cached_property
    def wants_truth(self) -> bool:
        return _POLAR.search(self._request) is not None or "yes" in self.labels

    @cached_property
    def wants_fact(self) -> bool:
        return bool(_WH.search(self.asking)) or self.is_foreign

    @cached_property
    def wants_name(self) -> bool:
        """Whether it asks who, where or which, so that a figure in reply is only a remark."""
        return bool(_NAME.search(self.asking)) and not (self.wants_number or self.wants_date)

    @cached_property
    def offers_sides(self) -> bool:
        """Whether it holds its own answer, as in "Which is larger, 9.11 or 9.9?"."""
        return bool(_NAME.search(self.asking) and _SIDES.search(self.asking))

    @cached_property
    def is_foreign(self) -> bool:
        return self.asking.endswith(("?", "？")) and self.words & GLUE <= {"a", "do", "was", "in"}

    @cached_property
    def wants_all(self) -> bool:
        """Whether a list in reply is a set of solutions, in no order."""
        return _ALL.search(self._whole) is not None and not self.wants_order

    @cached_property
    def is_closed(self) -> bool:
        """Whether no essay could be the answer."""
        return bool(self.options) or (self.wants_number and self.has_figures)

    @cached_property
    def stands_alone(self) -> bool:
        """Whether it comes with no premises and no document."""
        text = self._text.strip()
        return len(_SENTENCE.findall(text)) == 1 and not _CONDITION.match(text.lower())

    @cached_property
    def has_figures(self) -> bool:
        return _FIGURES.search(self._text) is not None or self.wants_score

    @cached_property
    def counted(self) -> frozenset[str]:
        """The stems of the words after "how many"."""
        phrases = re.findall(r"how many((?: [\w-]++){1,4})", self._whole)
        nouns = takewhile(lambda word: word not in GLUE - {"total"}, "".join(phrases[-1:]).split())
        return frozenset(map(singular, nouns))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self._text))

    @cached_property
    def asking(self) -> str:
        """The sentence that asks, in lower case, less any condition or text to work on."""
        request = re.sub(r"(?m)^(?:q|question): |: [\"'].*", "", self._request)
        sentences = [sentence.strip() for sentence in _SENTENCE.findall(request)]
        asking = [sentence for sentence in sentences if sentence.endswith("?")] or sentences
        return _CONDITION.sub("", re.sub(r"^(extract [^:]*+):.*", r"\1", "".join(asking[-1:])))

    @cached_property
    def given(self) -> frozenset[str]:
        """The stems that an answering sentence may repeat without their being its answer."""
        given = stems(_SIDES.sub("", self.asking) if self.offers_sides else self.asking)
        return given.union(*(alike for alike in _SYNONYMS if alike & given))

    def repeats(self, text: str) -> bool:
        """Whether `text` is quoted from the question."""
        return len(text) > 15 and text in self._text

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(re.findall(r"\d++(?:\.\d++)?", self._text.replace(",", "")))

    @cached_property
    def date_order(self) -> str:
        """Which of "mm" and "dd" comes first in a date format that the prompt gives."""
        match = re.search(r"\b(mm|dd)[-/.](?:mm|dd)\b", self._whole)
        return match[1] if match else ""

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether it is in a language that writes 2,5 for two and a half."""
        return " the " not in self._request and bool(_COMMA_LANGUAGES.search(self._request))
