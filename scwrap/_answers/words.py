"""The words that reading depends on: glue, denials, yes and no, and directions."""

import re
from typing import NamedTuple


def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


VERBS = listed("""is are was were be been am has have had do does did will would can could should
    may might must shall equals makes make gets get needs need takes take gives give costs""")
PRONOUNS = listed("i i'm i'll i'd me my we let let's you you're you'll your it's that's")
# Words that hold a sentence together. They end a unit, and are never an answer alone.
GLUE = listed("""a an the of in on at to for from by with as and or but so if than then that which
    who what when where how why because since after before during across over into about this these
    those there here it its he she they his her their them each every all both also now first next
    thus hence therefore altogether total left remaining overall combined together exactly
    approximately respectively""").union(VERBS, PRONOUNS)

NEGATION = re.compile(
    r"""(?ix) n['’]t\b
    | \b(?: not | no(?!\.?[ ]\d) | never | neither | nor | cannot | nothing | unable  # English
    | nicht | kein\w* | niet | geen | pas | aucun\w* | não | non | nie | не | нет | değil | yok
    | لا | ليس | لم | नहीं )\b
    | [不没无未않없못] | 아니 | ません | ない"""
)
TRUTHS = {
    **dict.fromkeys(listed("yes true ja oui sí sì sim да evet 是 是的 はい 네 예 نعم"), True),
    **dict.fromkeys(listed("no false nein non não нет hayır 否 不是 いいえ 아니요 لا"), False),
}

DIRECTIONS = {
    word: direction
    for direction, words in {
        "up": """up rose rise rises risen increase increased increases grew grown growth gain gained
            higher more above faster longer profit""",
        "down": """down fell fall falls fallen drop dropped drops decrease decreased decreases
            decline declined reduction reduced lower less fewer below slower shorter loss lost""",
        "before": "before earlier early prior ahead ago",
        "after": "after later late behind",
        **{point: point for point in ("north", "south", "east", "west")},
    }.items()
    for word in words.split()
}


class Details(NamedTuple):
    """What a reply may leave unsaid. Equal values differ only if a detail is given two ways."""

    unit: str = ""  # Such as "km", or "x =".
    direction: str = ""
    subject: str = ""  # The "men" of "20% of men".


_WORD = re.compile(r"\w++(?:'\w++)?")
_PLURAL_ENDING = re.compile(r"(?:ies|y|(?<!s)s|es|e)$")


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def singular(word: str) -> str:
    """A stem that a noun shares with its plural. It need not be a word."""
    return _PLURAL_ENDING.sub("", word) if len(word) > 3 else word


def stems(text: str) -> frozenset[str]:
    """The telling words, cut so short that "manages" and "manager" are one."""
    telling = set(words(text.replace("'s", ""))) - GLUE - {"many", "much"}
    return frozenset(singular(word)[:5] for word in telling)
