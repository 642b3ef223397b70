"""A reply in prose, and the parts of it where an answer is likely to be."""

import re
from functools import cached_property

from scwrap._answers.markup import SENTENCE_END, without_markup
from scwrap._answers.question import Question
from scwrap._answers.values.records import CODE

ENDING = 1_500  # Characters at each end of a reply in which prose is read.

CONCLUDING = re.compile(
    r"(?i)\W*+(?:so|therefore|thus|hence|overall|finally|altogether|in (?:total|all|conclusion)"
    r"|wait|th(?:at|is) (?:makes|gives|leaves|means))\b"
)
_LETTER = re.compile(r"\**+(?:Dear |Subject:|(?:Hi|Hello|Hey) \w++,\n)")
_FENCED = re.compile(r"```(\w*+)[^\n`]*+\n((?:[^`]++|`(?!``))*+)```")
_QUOTATION = re.compile(r"""(?m)["“«]([^"“”«»\n]++)["”»]|^> ?(.++)""")
_WORKING = re.compile(r"[\d)] ?[+*×÷] ?\$?\d|=\s?[-$\d\\<]|\d (?:x|times|plus|minus|divided by) \d")
_SMALL_TALK = re.compile(
    r"""(?ix) \W*+(?: let[ ]me[ ]know | i[ ]hope | hope[ ]th | feel[ ]free | if[ ]you | would[ ]you
    | note\b | confidence | source | (?:this|that|which)[ ](?:matches|confirms|checks) | thanks?\b
    | (?:[\w' ]{0,20}[ ](?:question|news)|sure|of[ ]course|certainly|okay)[!.]$ )"""
)
_CHECK = re.compile(r"(?i)[#*( ]*+(?:(?:to|let's|let me|we can) )?(?:double.)?(?:check|verif)")
# A reply that does not end a sentence is whole only if it ends on what could be its answer.
_WHOLE = re.compile(
    r"""(?x)(?: [.!?。！？]["')*$]*+ | \\[\])] | \$\$ | \*\* | [^\x00-\x7f]     # A formula.
    | \d(?<!\d{40})[)}\]$*%]*+(?:[ ](?!(?:to|of|by|and|the|is|a|for|in|we)$)[\w/^]++){0,5}
    | \b[A-Z]\)? | (?:^|\n|:[ ]|\bis[ ]|\))[ ]?(?:[\w'-]++[ ]?){1,4} )$       # A short phrase."""
)


class Reply:
    """A reply's code and its prose, and the views of the prose that the finders share."""

    def __init__(self, text: str, question: Question) -> None:
        self.question = question
        self.code = ""
        self.text = _FENCED.sub(self._take_code, text).replace("\xa0", " ").strip()
        if not self.code and CODE.search(text) and not re.search(r"<answer>|\\boxed", text):
            self.code, self.text = (text, "") if CODE.search(text[:200]) else ("", self.text)
        if question.judges:  # What a judge quotes is not its own opinion.
            self.text = _QUOTATION.sub(self._drop_quoted, self.text).strip()
        is_code = bool(self.code) and not (question.is_closed or question.wants_truth)
        self.is_writing = is_code or bool(_LETTER.match(text)) or question.wants_writing

    def _take_code(self, block: re.Match[str]) -> str:
        language, body = block.groups()
        is_text = language in ("", "text") and "\n" not in body.strip() and body.count(" ") < 2
        if is_text or language in ("math", "latex", "json", "yaml", "yml") or "</answer>" in body:
            return body.strip() if is_text else block[0]
        self.code += body
        return "" if language not in ("", "text") else block[0]

    def _drop_quoted(self, match: re.Match[str]) -> str:
        quoted = match[1] or match[2]
        return "it" if " " in quoted and self.question.quotes(quoted) else match[0]

    @cached_property
    def sentences(self) -> list[str]:
        """Those at each end that assert something, as written."""
        text = self.text
        if len(text) > 2 * ENDING:
            text = f"{text[:ENDING]}\n{text[-ENDING:]}"
        return [
            sentence.strip()
            for line in text.split("\n")
            for sentence in SENTENCE_END.split(line)
            if any(map(str.isalnum, sentence))
            and not sentence.rstrip("* ").endswith(("?", "？"))
            and not (_SMALL_TALK.match(sentence) and not re.match(r"Thank.*[,.] ", sentence))
        ]

    @cached_property
    def opening(self) -> str:
        """The first sentence, in plain text."""
        return without_markup("".join(self.sentences[:1])).lstrip("# ")

    @cached_property
    def lead(self) -> str:
        """The first clause: the "No" of "No, it is not"."""
        return re.split(r"[,.!:;،]| - | ?—| \(", self.opening, maxsplit=1)[0].strip()

    @cached_property
    def closing(self) -> list[str]:
        """The last three sentences, last first, less any check. None if the reply breaks off."""
        sentences = self.sentences
        checks = [place for place, each in enumerate(sentences) if place and _CHECK.match(each)]
        if checks and not CONCLUDING.match(sentences[-1]):
            before = sentences[: checks[0]]
            if re.search(r"\s\W*+\d", before[-1]):
                return before[:-4:-1]
        return sentences[:-4:-1] if _WHOLE.search(self.text[-80:]) else []

    @property
    def is_factual(self) -> bool:
        """Whether it answers a question of fact, or with no prompt is short enough to."""
        question = self.question
        if not question.known:
            return len(self.text) < 60 and not self.text[1:].islower()
        is_asked = question.wants_fact and not (question.is_open or question.is_closed)
        return is_asked and bool(self.closing) and (question.wants_name or len(self.text) < ENDING)

    @property
    def concludes(self) -> bool:
        return bool(self.closing and CONCLUDING.match(self.closing[0]))

    @cached_property
    def shows_working(self) -> bool:
        return _WORKING.search(self.text[-ENDING:]) is not None
