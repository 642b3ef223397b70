"""Short text, and yes or no."""

import re

from scwrap._answers._reading import Value

# Words that hold a sentence together. They end a unit, and are never an answer alone.
VERBS = frozenset(
    re.findall(
        r"\S+",
        """is are was were be been am has have had do does did will would can could should may
        might must shall equals makes make gets get needs need takes take gives give costs""",
    )
)
PRONOUNS = frozenset(re.findall(r"\S+", "i i'm i'll me my we let let's you you're your it's"))
GLUE = (
    VERBS
    | PRONOUNS
    | frozenset(
        re.findall(
            r"\S+",
            """a an the of in on at to for from by with as and or but so if than then that which
            who what when where how why because since after before during across over into about
            this these those there here it its he she they his her their them each every all
            both also now first next thus hence therefore altogether total left remaining
            overall combined together exactly approximately respectively""",
        )
    )
)

DECLINING = re.compile(
    r"(?i)\b(?:i|we)(?: am|['’]m| are)?(?: really| still| simply)? (?:can ?not|can['’]t|won['’]t"
    r"|do(?:n['’]t| not) (?:know|have)|unable|not (?:sure|able|certain))\b|\bno idea\b"
    r"|(?:cannot|can['’]t) be (?:determined|answered|solved)"
    r"|(?:not (?:\w++ )?enough|insufficient) information|\bno (?:\w++ ){1,2}mentioned"
    r"|\b(?:impossible|hard|not possible) to (?:say|tell|determine)|please provide"
)
_WORD = re.compile(r"\w++(?:'\w++)?")
_TERM = re.compile(r"\d[\d.,/]*(?<=\d)\w*+|\w++")  # A word, or a figure such as 9.11.
_ENDING = re.compile(r"(?:ies|y|(?<!s)s|es|e)$")

_TRUTHS = {
    **dict.fromkeys(("yes", "true", "ja", "oui", "sí", "sim", "да", "是", "是的", "はい"), True),
    **dict.fromkeys(("no", "false", "nein", "non", "não", "нет", "否", "不是", "いいえ"), False),
}


def truth(text: str) -> Value | None:
    word = text.lower()
    return Value("truth", word, ("truth", _TRUTHS[word])) if word in _TRUTHS else None


_ARTICLE = re.compile(r"(?:the|an?) (?=[^\W\d]{2})")
_JOINER = re.compile(r"(?<=[^\W\d]{2})[-_](?=[^\W\d]{2})")
_COMMA = re.compile(r" ?, ?(?:and )?")
_PROSE = re.compile(r"(?<![\\a-zA-Z])[a-zA-Z]{2}|[^\x00-\x7f]")


def phrase(text: str) -> Value:
    """Any text: case, spacing and a leading article are no difference, and all else is."""
    if "\\" in text or not _PROSE.search(text):
        # Notation, where case matters and spaces do not, except between digits.
        return Value("text", text, re.sub(r"(?<!\d) | (?!\d)", "", text))
    key = _COMMA.sub(",", _JOINER.sub(" ", text.casefold()))
    article = _ARTICLE.match(key)
    return Value("text", text, key[article.end() :] if article else key)


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def singular(word: str) -> str:
    """A stem that a noun shares with its plural. It need not be a word."""
    return _ENDING.sub("", word) if len(word) > 3 else word


def stems(text: str) -> frozenset[str]:
    """The telling words, cut so short that "manages" and "manager" are one. Figures stay whole."""
    telling = set(_TERM.findall(text.lower().replace("'s", ""))) - GLUE - {"many", "much"}
    return frozenset(word if word[0].isdigit() else singular(word)[:5] for word in telling)
