"""What a prompt says about the answer that it expects."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from scwrap._answers.options import options_of
from scwrap._answers.reading import Value
from scwrap._answers.words import GLUE, TRUTHS, singular, stems, words
from scwrap._messages import Prompt, turns

# A long message is a document with instructions before it or a question after it.
_HEAD, _TAIL = 1_500, 6_000

NEW_QUESTION = re.compile(r"\n[ \t#*]*+(?:Q|Question|Problem|QUESTION|Human|User)(?: \d++)?\**+:")
ORDER = re.compile(
    r"""(?ix) (?<![a-z])(?: sort(?:ed)? | rank(?:ed|ings?)? | ordered | arrange | respectively
    | (?:in|the|\w+ing)[ ]order(?![ ](?:to|id|num)) | steps | best[ ]first )\b"""
)

# Something quoted, a name, or a word with any modifier.
_LABEL = (
    r"""(?:["'`][^"'`\n]{1,40}+["'`]|(?<=.)[A-Z]\w++(?: [A-Z]\w++){1,3}"""
    r"|(?i:(?:not|very|somewhat|(?:strong|slight|most|partial|high)ly) )?[^\W\d][\w-]*+)"
)
_OR = r",? (?:or|ou|oder|или) "
_ALTERNATIVES = re.compile(
    rf"(?<![\w-]){_LABEL}(?:(?:, {_LABEL}){{0,30}}?{_OR}{_LABEL}|(?: ?[/|] ?{_LABEL}){{1,30}})"
)
_LABEL_LIST = re.compile(
    r"(?:one of|labels|tags|categories|classes|options|intents|apply)\b[^:\n.(]{0,40}+:"
    r"(?:((?:\s*+[-*•] [^\n]++){2,})|\s*+([^\n.]++))|\(((?:[a-z_ -]++, ){2,}+[a-z_ -]++)\)"
)
_OFFERING = re.compile(r"classif|categori|label|sentiment|answer|reply|respond|grade|whether|\?")
_SENTENCE = re.compile(r"(?:[^.?!\n。？]++|\.(?=\w))++[.?!。？]?")

# Requests are matched where a sentence begins, in text that has a newline put before it.
_START = r"[.?!:\n] ?(?:please |now |briefly |(?:can|could|would) you (?:please )?|help me )?"
_WRITE = re.compile(
    _START
    + r"(?:write(?! (?:down|your|the (?:final )?(?:answer|result)|only|it|feedback|\d))|draft"
    r"|compose|rewrite|summari[sz]e|paraphrase|translate|implement|refactor|proofread|tl;?dr)\b"
    r"|\n(?:def|function) \w++\(.*\n.*(?:\"\"\"|''')"
)
# A system prompt that says this makes every message something to be reworded, question or not.
_TRANSFORM = re.compile(_START + r"(?:rewrite|summari[sz]e|paraphrase|translate|proofread) ")
_DISCUSS = re.compile(
    _START + r"(?:describe|explain(?! your| each| step)|fix|debug|review|edit|improve|continue"
    r"|brainstorm|suggest|recommend|discuss|outline|create|generate|compare|tell me (?:a|about)"
    r"|(?:give me|provide) (?:a|an|some)|how (?:do|can|should) (?:i|we|you)|why) "
    r"|\b(?:advice|ideas|tips|overview|opinion|a summary|a (?:\w++ )?(?:title|headline|slogan))\b"
)
_NUMBER = re.compile(
    r"how (?:many|much|old|far|long|fast|tall|high|heavy)\b|wh(?:at|ich) (?:year|percent|fraction)"
    r"|(?:what(?:'s| is| was| are| will be)|find) (?:the|his|her|its|their) "
    r"(?!(?:invoice|order|phone|account|serial|tracking) number)(?:\w++ )?(?:sum|total"
    r"|product|value|area|volume|number|probability|chance|average|mean|remainder|cost|price|speed"
    r"|perimeter|length(?! rule)|temperature)\b|what(?:'s| is| do) [-$(\\]*+\d|=\s*+\??$"
    r"|多少|wie ?viel|cuánt|combien|quant[oi]s?\b|сколько"
    rf"|{_START}(?:calculate|compute|solve|evaluate [^a-z]|simplify|count|convert \d"
    r"|add \d|subtract|multiply|divide)"
)
_CLASSIFY = re.compile(r"classif|categor|sentiment|\blabels?\b|\bintent|one word|one of:|extract ")
_SCORE = re.compile(
    r"(?:rate|score|grade|rating|mark)\b(?<![a-z]rate)(?<!\ba rate)(?<!the rate)[^\n]{0,120}?"
    r"(?:\b[01] ?(?:-|–|to|and) ?(?:[13-7]|10|100)\b|out of \d|\bscale\b)"
    r"|scale (?:of|from) \d|how \w++ is [^\n?]{1,80}from [01] to \d"
)
_JUDGING = re.compile(
    r"\b(?:verdict|judge?ment|submission|candidate:|reference:|correct or incorrect|pass or fail"
    r"|(?:response|assistant|answer) (?:is better|better|[b2]:))"
    r"|\[\[(?! ##)[a-z]"
)
# How a prompt shows the format that it wants: 'Grade: X', [RESULT], <name> tags.
_MARKER = re.compile(
    r"""["'`*](\w[\w ]{1,20}): ?[^\s"'`]{0,30}["'`*]|(?m:^(\w[\w ]{1,20}): [<\[$])"""
    r"|with ([A-Z]{4,}):"
    r"|\[([A-Z]{4,})\]|<(\w++)>(?: tags|(?:\.\.\.)?</)"
)
_POLAR = re.compile(
    r"[.:,\n] ?(?:is|are|was|were|does|do|did|has|have|had|can|could|will|would|should)"
    r" (?!you\b)(?:(?! or )[^.?\n]){1,300}+\?|yes(?: or |/)no\b|true(?: or |/)false\b"
)
_SEVERAL = re.compile(
    r"""(?x) \b(?:all|every|any)[ ](?:\w++[ ]){0,3}(?:that|which)[ ]appl | \btick[ ]the
    | \b(?:select|choose|pick|mark)[ ](?:all|every)
    | all[ ](?:applicable|relevant)[ ](?:labels|tags|categories)
    | (?:one|zero)[ ]or[ ]more[ ](?:of[ ]the|labels|tags|categories)
    | \bwhich[ ][a-z]+s[ ](?:does|do|apply)\b[^\n(]*+\(  # With the labels in brackets."""
)
_FACT = re.compile(
    r"""(?x) \b(?: who | whom | whose | what | which | where | when | name | extract | identify
    | qué | cuál | quién | dónde | quel\w* | qui | où | wer | welche\w? | wo | qual\w? | quem | chi
    | как[аоу]\w+ | кто | где | hangi\w* | kim )\b | ^and[ ]
    | 哪 | 谁 | 什么 | どこ | 誰 | 何 | 어디 | 누구 | 무엇"""
)
_NAME = re.compile(r"\b(?:who|whom|whose|which|where|what (?!is|are|was|were|do|did|will)\w)")
_DATE = re.compile(
    r"[.,?\n] ?when (?:is|was|were|d[io]\w*|will)\b"
    r"|\bwh(?:at|ich) (?:is |was )?(?:the )?(?:time|date)\b"
)
_ALL = re.compile(
    r"\b(?:(?:find|determine|list|enter) all|(?:all|possible) (?:\w+ ){0,2}values|roots"
    r"|solutions|zeros|solve)\b"
)
# Questions in the form of a who or a what, which ask for a definition, advice or an account.
_OPEN = re.compile(
    r"^(?:what|who)(?:'s| is| are| was| were) (?!the )(?:[a-z-]++ ?){1,3}(?<!est)\??$(?<!est\?)"
    r"|\b(?:should (?:i|we)|you think|happens?|causes of|how|why|ways|steps|differences?"
    r"|benefits)\b"
)


def _ends(text: str) -> str:
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n\n{text[-_TAIL:]}"


def _request(text: str) -> str:
    """The opening and closing paragraphs, where a request stands, without what lies between."""
    paragraphs = text.lower().strip().split("\n\n")
    return "\n" + "\n".join(dict.fromkeys([paragraphs[0][:600], paragraphs[-1][-600:]]))


def _sign(pattern: str | re.Pattern[str], part: str) -> cached_property[bool]:
    """A property that says whether `pattern` is in that `part` of a question."""
    search = re.compile(pattern).search
    return cached_property(lambda question: bool(search(getattr(question, part))))


class Question:
    """The last question of a prompt. Each property is worked out only if a reply needs it."""

    wants_score = _sign(_SCORE, "whole")
    wants_several = _sign(_SEVERAL, "whole")
    wants_json = _sign("json", "whole")
    wants_order = _sign(ORDER, "_request")
    wants_date = _sign(_DATE, "_request")
    wants_bound = _sign(r"\b(?:least|most|minimum|maximum|fewest|largest|smallest)\b", "asking")
    wants_year = _sign(r"wh(?:at|ich) year", "asking")
    wants_fact = _sign(_FACT, "asking")
    is_open = _sign(_OPEN, "asking")
    _names = _sign(_NAME, "asking")

    def __init__(self, prompt: Prompt | None) -> None:
        self.spans: dict[tuple[str, bool], Value | None] = {}  # What each has been read as.
        asked = rules = ""
        self.prefill = ""  # The start of the reply, if the prompt ends with it.
        for place, (role, text) in enumerate(turns(prompt)):
            if role in ("system", "developer"):
                rules = rules or _ends(text)
            elif role == "user":
                asked = asked or _ends(text)
            elif role == "assistant" and place == 0 and re.match(r"\s*+[\[{<`]", text):
                self.prefill = text
        self.known = bool(asked or rules)
        self._rules = rules
        self._as_written = f"{rules}\n{asked}"
        self.whole = self._as_written.lower()
        starts = [match.start() for match in NEW_QUESTION.finditer(asked)]
        self._text = asked[starts[-1] :] if starts else asked  # Any before it are examples.
        self._request = _request(self._text)

    def expect(self, *, number: bool = False, labels: Sequence[str] = ()) -> None:
        """Take the caller's word, over the prompt's, for the kind of answer."""
        self.known = self.is_closed = self.has_figures = self.wants_bound = True
        self.wants_writing, self.wants_several, self.wants_number = False, False, number
        self.labels = tuple(sorted({x.lower().replace("_", gap) for x in labels for gap in "_ "}))
        if number:
            self.options = {}
        elif labels and not self.options and all(re.fullmatch("[A-Z]", name) for name in labels):
            self.options = dict.fromkeys(labels, "")

    def quotes(self, text: str) -> bool:
        return text.lower().strip(" .,") in self.whole

    def offers(self, answer: object, *, is_formal: bool) -> bool:
        """Whether a judge's stated `answer` can be its verdict."""
        text = str(answer)
        if text.lower() in (*self.labels, *TRUTHS) or text in self.options:
            return True
        return is_formal and not (self.labels or self.options or self.wants_truth)

    @cached_property
    def options(self) -> dict[str, str]:
        """The text of each option by its label, for a multiple-choice question."""
        options = options_of(self._text) or options_of(self._rules)
        # "Summarise this: A: Hello. B: Hi." has speakers, not options.
        return {} if options and _WRITE.match(self._request) else options

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The words that the prompt offers as answers, as in "spam, ham or unsure"."""
        for bullets, line, bracketed in _LABEL_LIST.findall(self.whole):
            items = (
                bullets.strip().split("\n")
                if bullets
                else re.split(r",|\bor\b|\|", line + bracketed)
            )
            labels = [re.split(r":| - | \(", item.strip(" \t-*•"))[0] for item in items]
            labels = [label.strip("\"'`*[]{} ") for label in labels if label]
            if len(labels) > 1 and all(0 < len(label.split()) <= 4 for label in labels):
                return tuple(labels)
        for sentence in map(str.strip, _SENTENCE.findall(self._as_written)):
            offered = re.search(rf"{_OR}|[/|]", sentence) and _OFFERING.search(sentence.lower())
            if offered and (match := _ALTERNATIVES.search(sentence)):
                labels = [x.strip("\"'` ") for x in re.split(rf"{_OR}|, |[/|]", match[0].lower())]
                if re.fullmatch(r"(?i)wh[^,:]*+,", sentence[: match.start() + len(labels[0]) + 1]):
                    del labels[0]  # "Which is bigger, Oslo or Rome?" does not offer "bigger".
                elif re.search(r"(?i)\b(?:what|which|who)\b[^,:]*+$", sentence[: match.start()]):
                    continue  # Nor does "What is the flag or badge of Peru?" offer a choice.
                if all(len(label) > 1 and label not in GLUE for label in labels):
                    return tuple(labels)
        return ()

    @cached_property
    def markers(self) -> frozenset[str]:
        """The names under which the prompt asks for a value, such as "grade"."""
        return frozenset("".join(found).lower() for found in _MARKER.findall(self._as_written))

    @cached_property
    def judges(self) -> bool:
        """Whether it asks for a verdict on some other answer."""
        return self.wants_score or bool(_JUDGING.search(f"{self._rules.lower()}{self._request}"))

    @cached_property
    def wants_writing(self) -> bool:
        """Whether it asks for a letter, a summary, code or the like."""
        request, rules = self._request, _request(self._rules)
        writing = _WRITE.search(request)
        if not (writing or _DISCUSS.search(request) or _TRANSFORM.search(rules)):
            return False
        if self.options or self.judges or self.wants_several or _CLASSIFY.search(rules):
            return False
        closed = [m.start() for kind in (_NUMBER, _CLASSIFY, _POLAR) if (m := kind.search(request))]
        # "Explain how many..." wants a number, but "Write a function to count how many" does not.
        if writing and closed:
            return writing.start() < min(closed)
        return not closed or _TRANSFORM.search(rules) is not None

    @cached_property
    def wants_number(self) -> bool:
        if self.judges:
            return self.wants_score
        asks = _NUMBER.search(self._request) and not self.wants_writing
        return bool(asks) and not (self.labels and all(x in self.asking for x in self.labels))

    @cached_property
    def wants_truth(self) -> bool:
        return _POLAR.search(self._request) is not None or "yes" in self.labels

    @cached_property
    def wants_name(self) -> bool:
        """Whether it asks who, where or which, so that a figure in reply is only a remark."""
        return self._names and not (self.wants_number or self.wants_date)

    @cached_property
    def wants_all(self) -> bool:
        """Whether a list in reply is a set of solutions, in no order."""
        return _ALL.search(self.whole) is not None and not self.wants_order

    @cached_property
    def is_closed(self) -> bool:
        """Whether no essay could be the answer."""
        return bool(self.options) or self.judges or (self.wants_number and self.has_figures)

    @cached_property
    def has_figures(self) -> bool:
        spelled = {"two", "three", "four", "five", "six", "ten", "twice", "half", "dozen"}
        return bool(self.numbers or self.words & spelled) or self.wants_score

    @cached_property
    def counted(self) -> frozenset[str]:
        """The stems of the words after "how many"."""
        phrases = re.findall(r"how many((?: [\w-]++){1,4})", self.whole)
        nouns = takewhile(lambda word: word not in GLUE - {"total"}, "".join(phrases[-1:]).split())
        return frozenset(map(singular, nouns))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self._text))

    @cached_property
    def asking(self) -> str:
        """The sentence that asks, in lower case, less any condition or text to work on."""
        request = re.sub(
            r"(?m)^(?:q|question|user): |: (?:\"[^\"]*+\"|'.*?'(?!\w))", "", self._request
        )
        sentences = [sentence.strip() for sentence in _SENTENCE.findall(request)]
        asking = [sentence for sentence in sentences if sentence.endswith(("?", "？"))] or sentences
        return re.sub(
            r"^(?:if|given|of|among)\b.*, (?=wh)|(?<=[a-z]): (?!.*\?).*", "", "".join(asking[-1:])
        )

    @cached_property
    def given(self) -> frozenset[str]:
        """The stems that an answering sentence may repeat without their being its answer."""
        asked = re.sub(r", [^,]* or .*", "", self.asking)
        return stems(asked).union(re.findall(r"\d[\d.]*(?<=\d)", asked))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(re.findall(r"\d++(?:\.\d++)?", self._text.replace(",", "")))

    @cached_property
    def date_order(self) -> str:
        """Which of "mm" and "dd" comes first in a date format that the prompt gives."""
        match = re.search(r"\b(mm|dd)[-/.](?:mm|dd)\b", self.whole)
        return match[1] if match else ""

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether it is in a language that writes 2,5 for two and a half."""
        signs = r"\b(?:ist|wie|und|sind|est|combien|les|cuánt\w++|cuál|quant[oi]s?|qual|сколько)\b"
        return " the " not in self._request and bool(re.search(signs, self._request))
