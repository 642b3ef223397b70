"""A reply in prose, and the parts of it where an answer is likely to be."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from scwrap._answers._markup import SENTENCE_END, plain
from scwrap._answers._question import Question
from scwrap._answers._reading import Grade, Value

Found = tuple[Value, Grade]

ENDING = 1_500  # Characters at each end of a reply in which prose is read.

_LETTER = re.compile(r"\**+(?:Dear |Subject:|(?:Hi|Hello|Hey) \w++,\n)")
_CODE = re.compile(r"```(?!text|math|latex|json)[a-z](?:[^`]++|`(?!``))*+```")
_ONE_LINE_BLOCK = re.compile(r"```(?:text)?\n([^\n`]++)\n```")
_WORKING = re.compile(r"[\d)] ?[+*×÷] ?\$?\d|=\s?[-$\d\\<]|\d (?:x|times|plus|minus|divided by) \d")
_ASIDE = re.compile(
    r"(?i)\W*+(?:let me know|i hope|hope th|feel free|if you|would you|ask |note\b|confidence"
    r"|source|reference|(?:this|that|which) (?:matches|confirms|checks))"
)
_PLEASANTRY = re.compile(
    r"(?i)^(?:[\w' ]{0,20} question|sure|of course|certainly|okay|well|hmm+|actually)[!.,]\s++"
)
_CHECK = re.compile(
    r"(?:^|(?<=[\n.(]))[#* ]*+(?i:(?:(?:to|let's|let me|we can|quick|sanity) )?(?:double.)?"
    r"(?:check|checking|verify|verifying|verification))\b"
)
CONCLUDING = re.compile(
    r"(?i)\W*+(?:so|therefore|thus|hence|overall|finally|altogether|in (?:total|all|conclusion)"
    r"|wait|th(?:at|is) (?:makes|gives|leaves|means))\b"
)
# A reply that does not end a sentence is whole only if it ends on what could be its answer:
# a formula, a quantity, an option or a short phrase.
_WHOLE = re.compile(
    r"(?:[.!?。！？][\"')*$]*+|\\[\])]|\$\$|\*\*|[^\x00-\x7f]"
    r"|\d(?<!\d{40})[)}\]$*%]*+(?: (?!(?:to|of|by|and|the|is|a|for|in|we)$)[\w/^]++){0,5}"
    r"|\b[A-Z]\)?|(?:^|\n|: |\bis |\)) ?(?:[\w'-]++ ?){1,4})$"
)


class Reply:
    """A reply's visible text, and the views of it that the finders share."""

    def __init__(self, text: str, question: Question) -> None:
        self.question = question
        has_code = "```" in text and "</answer>" not in text
        self.text, blocks = _CODE.subn("", text) if has_code else (text, 0)
        self.text = _ONE_LINE_BLOCK.sub(r"\1", self.text).replace("\xa0", " ").strip()
        is_code = blocks > 0 and not (question.is_closed or question.wants_truth)
        self.is_writing = is_code or bool(_LETTER.match(text)) or question.wants_writing

    @cached_property
    def shows_working(self) -> bool:
        return _WORKING.search(self.text[-ENDING:]) is not None

    @cached_property
    def first_sentence(self) -> str:
        """The first sentence past any pleasantry, as written."""
        line = _PLEASANTRY.sub("", self.text[:ENDING]).partition("\n")[0]
        return SENTENCE_END.split(line, maxsplit=1)[0]

    @cached_property
    def opening(self) -> str:
        """The first sentence, in plain text."""
        return plain(self.first_sentence).lstrip("# ")

    @property
    def concludes(self) -> bool:
        return bool(self.closing and CONCLUDING.match(self.closing[0]))

    @cached_property
    def lead(self) -> str:
        """The first clause: the "No" of "No, it is not"."""
        return re.split(r"[,.!:;]| - | ?—| \(", self.opening, maxsplit=1)[0].strip()

    @cached_property
    def closing(self) -> list[str]:
        """The last three sentences, last first, less sign-offs and checks.

        There are none if the reply breaks off.
        """
        text = self.text[-ENDING:]
        sentences = list(islice(backwards(text), 3))
        check = _CHECK.search(text, 1)
        if check and sentences and not CONCLUDING.match(sentences[0]):
            checked = list(islice(backwards(text[: check.start()]), 3))
            if checked and re.search(r"\s\W*+\d", checked[0]):
                return checked
        return sentences if _WHOLE.search(text, max(0, len(text) - 80)) else []


def backwards(text: str) -> Iterator[str]:
    """The sentences that assert something, last first."""
    for line in reversed(text.split("\n")):
        for sentence in reversed(SENTENCE_END.split(line)):
            is_question = sentence.rstrip("* ").endswith(("?", "？"))
            if any(map(str.isalnum, sentence)) and not is_question and not _ASIDE.match(sentence):
                yield sentence.strip()
