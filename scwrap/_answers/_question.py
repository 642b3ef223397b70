"""What a prompt says about the answer that it expects."""

import re
from collections.abc import Sequence
from functools import cached_property

from scwrap._answers._prompts import turns
from scwrap._answers._words import GLUE, singular, words
from scwrap._options import Prompt

# A long message is a document with instructions before it or a question after it.
_HEAD, _TAIL = 1_500, 6_000

NEW_QUESTION = re.compile(r"\n[ \t#*]*+(?:Q|Question|Problem|QUESTION|Human|User)(?: \d++)?\**+:")
_MARKER = re.compile(
    r"(?<![^\s,;:?])(?:\*\*)?(?:[(\[](?P<enclosed>[A-Za-z]|\d\d?)[)\]]"
    r"|(?P<label>[A-Za-z]|\d\d?)(?:[)．、：]|[.:](?!\d)| -(?= )))(?:\*\*)?"
)
_SUBTASK = re.compile(r"(?i)(?:find|compute|calculate|show|prove|explain|determine|what|how)\b")
_INVITATION = re.compile(r"(?i)(?:\?|\b(?:select|choose|pick|options|choices)\b[^\n]{0,60}+)\s*+$")

_LABEL = r"""(?:["'`][^"'`\n]{1,40}+["'`]|(?:not )?[^\W\d][\w-]*+)"""
_ALTERNATIVES = re.compile(
    rf"(?<![\w-]){_LABEL}(?:(?:, {_LABEL}){{0,30}}?,? or {_LABEL}|(?: ?[/|] ?{_LABEL}){{1,30}})"
)
_LABEL_LIST = re.compile(
    r"(?:one of|labels|categories|classes|options|intents)\b[^:\n.]{0,40}+:"
    r"(?:((?:\s*+[-*•] [^\n]++){2,})|\s*+([^\n.]++))"
)
_SORTING = re.compile(
    r"classif|categori|label|sentiment|answer|reply|respond|output|return|whether|decide"
    r"|true or|yes or|\?"
)
_SENTENCE = re.compile(r"[^.?!\n]++[.?!]?")

_START = r"(?:^|[.?!:\n] ?)(?:please |now |briefly |(?:can|could|would) you (?:please )?|help me )?"
_WRITING = re.compile(
    _START + r"(?:write(?! (?:down|your|the (?:final )?answer|only|it|\d))|draft|compose|rewrite"
    r"|summari[sz]e|paraphrase|translate|describe|explain(?! (?:your|each|briefly|step))|implement"
    r"|refactor|fix|debug|review|proofread|edit|improve|continue|brainstorm|suggest|recommend"
    r"|discuss|outline|create|generate|compare|tell me (?:a|about)|give me (?:a|an|some)"
    r"|how (?:do|can|should) (?:i|we|you)|why)\b|\bsummary of\b|\btl;?dr\b"
)
_HOW_MANY = re.compile(
    r"\bhow (?:many|much|old|far|long|fast|tall|high)\b|\b(?:what|which) (?:year|percent|fraction)"
    r"|\bwhat(?:'s| is| was| are| will be) (?:the|his|her|its|their) (?:\w++ )?(?:sum|total|product"
    r"|value|area|volume|number|probability|average|mean|remainder|cost|price|speed|perimeter)\b"
    r"|\bwhat(?:'s| is) [-$(\\]*+\d|=\s*+\??$|多少|wie ?viel|cuánt|combien|quant[oi]|сколько"
)
_COMPUTE = re.compile(_START + r"(?:calculate|compute|solve|evaluate|simplify|count|convert)\b")
_SCORE = re.compile(
    r"\b(?:rate|score|grade|rating)\b[^\n]{0,120}?(?:\d ?(?:-|–|to|and) ?\d|out of \d|\bscale\b)"
    r"|\bscale (?:of|from) \d"
)
_POLAR = re.compile(
    r"(?:^|[.:,\n] ?)(?:is|are|was|were|does|do|did|has|have|had|can|could|will|would|should)"
    r" (?!you\b)(?:(?! or )[^.?\n]){1,300}+\?|\byes(?: or |/)no\b|\btrue(?: or |/)false\b"
)
_WH = re.compile(r"\b(?:who|whom|whose|what|which|where|when|name the)\b")
_ALL = re.compile(r"\b(?:find all|all (?:the )?(?:\w++ )?values|roots|solutions|zeros|solve)\b")
_ORDER = re.compile(r"\b(?:sort|order|ordered|rank|arrange|sequence|respectively)\b")
_COMMA_LANGUAGES = re.compile(
    r"\b(?:ist|wie|und|sind|antwort|est|combien|réponse|les|cuánt[oa]s?|cuál|respuesta|quant[oi]s?"
    r"|resposta|risposta|hoeveel|antwoord|сколько|ответ)\b"
)


def _ends(text: str) -> str:
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n\n{text[-_TAIL:]}"


class Question:
    """The last question of a prompt. Each property is worked out only if a reply needs it."""

    def __init__(self, prompt: Prompt | None) -> None:
        asked, rules = "", ""
        for role, text in turns(prompt):
            if role in ("system", "developer"):
                rules = rules or _ends(text)
            elif role == "user":
                asked = asked or _ends(text)
        starts = [match.start() for match in NEW_QUESTION.finditer(asked)]
        if starts and starts[0] < _HEAD:
            rules = f"{rules}\n{asked[: starts[0]]}" if len(starts) > 1 else rules
        self.text = asked[starts[-1] :] if starts else asked
        self.rules = rules
        self.known = bool(asked or rules)
        self._asked = asked

    def expect(self, *, number: bool = False, labels: Sequence[str] = ()) -> None:
        """Take the caller's word, over the prompt's, for the kind of answer."""
        self.known, self.wants_writing, self.wants_number = True, False, number
        self.labels = tuple(labels)
        if number:
            self.options = {}

    @cached_property
    def _lower(self) -> str:
        return f"{self.rules}\n{self.text}".lower().strip()

    @cached_property
    def _request(self) -> str:
        """The opening and closing paragraphs, where a request stands, without what it quotes."""
        paragraphs = self.text.lower().strip().split("\n\n")
        return "\n".join(dict.fromkeys([paragraphs[0][:600], paragraphs[-1][-600:]]))

    @cached_property
    def options(self) -> dict[str, str]:
        """The text of each option by its label, for a multiple-choice question."""
        options = _options(self.text) or _options(self.rules)
        is_dialogue = len(options) == 2 and _WRITING.search(self._request)
        return {} if is_dialogue else options

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The words that the prompt offers as answers, as in "spam, ham or unsure"."""
        text = f"{self.rules}\n{self._asked}".lower()
        for bullets, line in _LABEL_LIST.findall(text):
            items = bullets.strip().split("\n") if bullets else re.split(r",|\bor\b|\|", line)
            labels = [re.split(r":| - | \(", item.strip(" \t-*•"))[0] for item in items]
            labels = [label.strip("\"'`*[]{} ") for label in labels if label]
            if len(labels) > 1 and all(0 < len(label.split()) <= 4 for label in labels):
                return tuple(labels)
        for sentence in _SENTENCE.findall(text):
            listed = " or " in sentence or "/" in sentence or "|" in sentence
            if listed and _SORTING.search(sentence) and (match := _ALTERNATIVES.search(sentence)):
                labels = [x.strip("\"'` ") for x in re.split(r",? or |, |[/|]", match[0])]
                if all(len(label) > 1 and label not in GLUE for label in labels):
                    return tuple(labels)
        return ()

    @cached_property
    def wants_writing(self) -> bool:
        """Whether it asks for a letter, a summary, code or the like."""
        if self.options or self.wants_score:
            return False
        if match := _WRITING.search(self._request):
            # "Explain how many..." wants a number, but "Write a function to count how many" not.
            explains = match[0].endswith(("explain", "why", "describe", "compare"))
            return not (explains and _HOW_MANY.search(self._request))
        asks = "?" in self.text or _COMPUTE.search(self._request)
        return not asks and _WRITING.search(self.rules.lower()) is not None

    @cached_property
    def wants_number(self) -> bool:
        if self.wants_score:
            return True
        asks = _HOW_MANY.search(self._request) or _COMPUTE.search(self._request)
        return bool(asks) and not self.wants_writing

    @cached_property
    def wants_score(self) -> bool:
        text = self._lower
        return any(x in text for x in ("rat", "scor", "grade", "scale")) and bool(
            _SCORE.search(text)
        )

    @cached_property
    def wants_truth(self) -> bool:
        return _POLAR.search(self._request) is not None or "yes" in self.labels

    @cached_property
    def wants_fact(self) -> bool:
        return len(self.text) < 400 and _WH.search(self._request) is not None

    @cached_property
    def wants_all(self) -> bool:
        """Whether a list in reply is a set of solutions, in no order."""
        return _ALL.search(self._lower) is not None and not self.wants_order

    @cached_property
    def wants_order(self) -> bool:
        return _ORDER.search(self._lower) is not None

    @cached_property
    def counted(self) -> frozenset[str]:
        """The stems of the words after "how many"."""
        stems = set()
        for phrase in re.findall(r"how many((?: [\w-]++){1,4})", self._lower)[-1:]:
            for word in phrase.split():
                if word in GLUE - {"total"}:
                    break
                stems.add(singular(word))
        return frozenset(stems)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(self.text))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(re.findall(r"\d++(?:\.\d++)?", self.text.replace(",", "")))

    @cached_property
    def date_order(self) -> str:
        """ "mm" or "dd", whichever comes first in a date format that the prompt gives."""
        match = re.search(r"\b(mm|dd)[-/.](?:mm|dd)\b", self._lower)
        return match[1] if match else ""

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether it is in a language that writes 2,5 for two and a half."""
        found = _COMMA_LANGUAGES.search(self._request)
        return found is not None and " the " not in self._request


def _options(text: str) -> dict[str, str]:
    runs: dict[str, list[re.Match[str]]] = {}  # The run being built from each of A, a and 1.
    finished: dict[str, list[re.Match[str]]] = {}
    for match in _MARKER.finditer(text):
        label = match["enclosed"] or match["label"]
        first = "1" if label.isdecimal() else "A" if label.isupper() else "a"
        place = int(label) - 1 if first == "1" else ord(label) - ord(first)
        run = runs.get(first, [])
        starts_line = _starts_line(text, match)
        if run and _starts_line(text, run[0]) and not starts_line and place != len(run):
            continue  # A letter in the text of an option.
        if place == 0:
            runs[first] = [match]
        elif run and place == len(run):
            run.append(match)
            if starts_line or len(run) > 2 or ")" in match[0]:
                finished[first] = run
    for first in "Aa1":
        if not (run := finished.get(first, [])):
            continue
        ends = [match.start() for match in run[1:]] + [len(text)]
        bodies = [text[m.end() : end].strip() for m, end in zip(run, ends, strict=True)]
        bodies = [body.partition("\n")[0].strip(" ,;") for body in bodies]
        # Lists of steps, premises and sub-questions are numbered and lettered too.
        if first == "1" and not _INVITATION.search(text[: run[0].start()][-100:]):
            continue
        if first != "A" and any(_SUBTASK.match(body) for body in bodies):
            continue
        labels = [(match["enclosed"] or match["label"]).upper() for match in run]
        return dict(zip(labels, bodies, strict=True))
    return {}


def _starts_line(text: str, match: re.Match[str]) -> bool:
    before = text[max(0, match.start() - 8) : match.start()].rstrip(" \t-*")
    return not before or before.endswith("\n")
