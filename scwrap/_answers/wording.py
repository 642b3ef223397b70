"""The terms by which replies with no exact answer are compared."""

import re
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from scwrap._answers.words import DIRECTIONS, GLUE, NEGATION, Details, singular

# Scripts whose words cannot be told by their spaces: Thai, Japanese, Chinese and Korean.
UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af"
DENIAL = "not"  # The one term for every word that denies.

_TOKEN = re.compile(rf"[{UNSPACED}]|\d++(?:\.\d++)?|[^\W\d{UNSPACED}]++|[-+*/<>=!%&|]++")
_COMMENT = re.compile(r'""".*?"""|/\*.*?\*/|(?<!\S)(?:\#|//|--)[ ][^\n]*+', re.S)
_LEAST_CLAIM = 0.4  # A reply that stresses nothing this much makes only asides.
_MOST_CHARACTERS = 20_000  # At each end of a reply.


class Mention(NamedTuple):
    """A word or figure that could be a reply's answer, and how much the reply stresses it."""

    term: Hashable
    stress: float
    text: str = ""
    gap: str | None = None  # What joins it to the mention before, if they are one phrase.
    is_name: bool = False  # A figure, or a word that is capitalised or in bold.
    details: Details = Details()

    @property
    def is_figure(self) -> bool:
        return not isinstance(self.term, str)


class Wording:
    """A reply's text. Each view of it is worked out only if a vote needs it."""

    def __init__(
        self,
        text: str,
        mentions: Callable[[], Sequence[Mention]] = tuple,
        *,
        is_code: bool = False,
        is_factual: bool = False,
    ) -> None:
        if len(text) > 2 * _MOST_CHARACTERS:
            text = f"{text[:_MOST_CHARACTERS]} {hash(text)} {text[-_MOST_CHARACTERS:]}"
        self.text = text
        self.is_factual = is_factual  # Whether a short phrase of it may be its answer.
        self._mentions, self._is_code = mentions, is_code

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """Its words and signs in order. Replies with the same tokens are worded alike."""
        if self._is_code:
            return tuple(_TOKEN.findall(_COMMENT.sub("", self.text).casefold()))
        text = NEGATION.sub(f" {DENIAL} ", self.text.replace("*", ""))
        return tuple(_TOKEN.findall(text.casefold().replace("!", "")))

    @cached_property
    def terms(self) -> frozenset[Hashable]:
        """Its telling words, and each pair of them that stand together."""
        tokens = self.tokens
        if not self._is_code:
            telling = (DIRECTIONS.get(token, token) for token in tokens)
            tokens = tuple(singular(word) for word in telling if word not in _GLUE)
        return frozenset([*tokens, *pairwise(tokens)])

    @cached_property
    def mentions(self) -> Sequence[Mention]:
        return self._mentions()

    @cached_property
    def stress(self) -> dict[Hashable, float]:
        """The stress on each term that it mentions, from 0 to 1."""
        ranked = sorted(self.mentions, key=lambda mention: mention.stress)
        most = max(ranked[-1].stress, _LEAST_CLAIM) if ranked else 1
        return {mention.term: mention.stress / most for mention in ranked}

    def possible_answers(self) -> Collection[Hashable]:
        """The terms by which it may take a side that no other reply has stated."""
        if not self.is_factual:  # Then only a denial, or a figure that is nearly the only one.
            figures = {mention.term for mention in self.mentions if mention.is_figure}
            return {DENIAL, *figures} if len(figures) < 4 else {DENIAL}
        # A plain word is no answer in a long reply, nor in one that stresses a name most.
        names = {mention.term for mention in self.mentions if mention.is_name}
        top = max(self.stress.values(), default=0)
        if len(self.text) > 600 or any(self.stress[name] == top for name in names):
            return {DENIAL, *names}
        return self.stress.keys()

    def phrase_around(self, term: Hashable) -> tuple[Mention, Sequence[Mention]]:
        """The most stressed mention of `term`, and the mentions that make one phrase with it."""
        mentions = self.mentions
        places = (place for place, mention in enumerate(mentions) if mention.term == term)
        start = end = place = max(places, key=lambda place: mentions[place].stress)
        while mentions[start].gap is not None:
            start -= 1
        while end + 1 < len(mentions) and mentions[end + 1].gap is not None:
            end += 1
        return mentions[place], mentions[start : end + 1]


_GLUE = GLUE.difference(DIRECTIONS)
