"""What a prompt says about the answer that it expects."""

import re
from collections.abc import Sequence
from functools import cached_property

from scwrap._answers._options import options_of
from scwrap._answers._prompts import turns
from scwrap._answers._words import GLUE, singular, words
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
_SENTENCE = re.compile(r"[^.?!\n]++[.?!]?")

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
    r"|(?:what(?:'s| is| was| are| will be)|find) (?:the|his|her|its|their) (?:\w++ )?(?:sum|total"
    r"|product|value|area|volume|number|probability|chance|average|mean|remainder|cost|price|speed"
    r"|perimeter|length|temperature)\b|what(?:'s| is| do) [-$(\\]*+\d|=\s*+\??$"
    r"|多少|wie ?viel|cuánt|combien|quant[oi]s?\b|сколько"
    rf"|{_START}(?:calculate|compute|solve|evaluate [^a-z]|simplify|count|convert \d)"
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
_WH = re.compile(r"\b(?:who|whom|whose|what|which|where|when|name the)\b")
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


class Question:
    """The last question of a prompt. Each property is worked out only if a reply needs it."""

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
        return self.wants_score or (bool(_NUMBER.search(self._request)) and not self.wants_writing)

    @cached_property
    def wants_score(self) -> bool:
        return _SCORE.search(self._whole) is not None

    @cached_property
    def wants_truth(self) -> bool:
        return _POLAR.search(self._request) is not None or "yes" in self.labels

    @cached_property
    def wants_date(self) -> bool:
        return _DATE.search(self._request) is not None

    @cached_property
    def wants_fact(self) -> bool:
        return len(self._text) < 400 and _WH.search(self._request) is not None

    @cached_property
    def wants_all(self) -> bool:
        """Whether a list in reply is a set of solutions, in no order."""
        return _ALL.search(self._whole) is not None and not self.wants_order

    @cached_property
    def wants_order(self) -> bool:
        return _ORDER.search(self._request) is not None

    @cached_property
    def is_closed(self) -> bool:
        """Whether no essay could be the answer."""
        return bool(self.options) or (self.wants_number and self.has_figures)

    @cached_property
    def is_one_sentence(self) -> bool:
        return len(_SENTENCE.findall(self._text.strip())) == 1

    @cached_property
    def has_figures(self) -> bool:
        return _FIGURES.search(self._text) is not None or self.wants_score

    @cached_property
    def counted(self) -> frozenset[str]:
        """The stems of the words after "how many"."""
        stems = set()
        for phrase in re.findall(r"how many((?: [\w-]++){1,4})", self._whole)[-1:]:
            for word in phrase.split():
                if word in GLUE - {"total"}:
                    break
                stems.add(singular(word))
        return frozenset(stems)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self._text))

    @cached_property
    def subject(self) -> frozenset[str]:
        """The stems of the telling words in the sentence that asks."""
        sentences = _SENTENCE.findall(self._request)
        asking = [sentence for sentence in sentences if sentence.endswith("?")] or sentences
        return frozenset(singular(word) for word in words("".join(asking[-1:])) if word not in GLUE)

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
