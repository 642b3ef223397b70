"""What a reply in prose puts forward: its new words and figures, and how it stresses each."""

import re
from collections.abc import Iterator

from scwrap._answers.find.declines import past_disclaimer
from scwrap._answers.find.prose import FIGURE, figure_at
from scwrap._answers.find.reply import Reply
from scwrap._answers.markup import without_markup
from scwrap._answers.question import Question
from scwrap._answers.wording import DENIAL, UNSPACED, Mention
from scwrap._answers.words import GLUE, NEGATION, listed, singular, stems

# How much each thing multiplies a word's stress.
LATER_SENTENCE = 0.4
LATER_CLAUSE = 0.7
ASIDE = 0.2
PLAIN_WORD = 0.5
BOLD = 3.0

_MOST_SENTENCES = 4
_CLAUSE = re.compile(
    r"[,;](?!\d| \d{4}\b)|:(?= )| [-—] |—|\)|(?=\()|(?= (?:but|because|while|than) )"
)
# A clause that concedes, compares or guesses does not hold the answer, nor one before a "but".
_ASIDE = re.compile(
    r"""(?ix) ^\s*+\( | \b(?:might|either)\b | 虽然 | 以为
    | ^\W*+(?: although | (?:even[ ])?though | while | whereas | unlike | despite | than | rather
    | instead | followed | ahead | with | if | since | after | before | according | based
    | as[ ]an? | as[ ]of )\b"""
)
_TURN = re.compile(r"(?i)\W*+(?:(?:but|yet|however|pero|mais|aber|mas|ma|но)\b|但|其实)")
_TOKEN = re.compile(
    rf"(?P<figure>{FIGURE.pattern})|(?=(?P<pair>[{UNSPACED}]{{2}})).|(?P<bold>\0)"
    rf"|(?P<word>[^\W\d{UNSPACED}](?:[^\W{UNSPACED}]|[@.](?=\w)|-(?=\d)|'(?!s\b)(?=\w))*+[+#]*+)(?:'s\b)?"
)
_AFTER_NAME = re.compile(
    r" (?:[A-Z]|(?:is|was|has|had|are|were|won|wrote|\w+ed|[dv][aeo]n?)\b)|[.!]?$"
)
_PARTICLE = re.compile(r"[\u3040-\u309f的是了在为和与]|[은는이가입니]$|^[입니]")
_JOINING = re.compile(r"[ .-]*+|,? (?:of|of the|and|&|da|de|del|van|von) |'s ")
_FILLER = GLUE | listed("""however known called named located found written made used based
    according answer name type kind one some most many much only just very other such more well
    yes correct referring often number hmm sorry okay sure""")
_NUMERALS = listed("two three four five six seven eight nine ten eleven twelve")


def mentions_in(reply: Reply) -> list[Mention]:
    sentences = past_disclaimer(reply)[:_MOST_SENTENCES]
    given = reply.question.given
    first, last = (len(stems("".join(end[:1])) & given) for end in (sentences, reply.closing))
    if reply.concludes or reply.shows_working or reply.question.judges or last > first:
        sentences = list(dict.fromkeys([*reply.closing[:1], *sentences]))
    mentions: list[Mention] = []
    stress = 1.0
    for sentence in sentences:
        marked = re.sub(r"\*\*([^*]{1,60})\*\*", "\0\\1\0", sentence[:400])
        found = list(_in_sentence(without_markup(marked), stress, reply.question))
        mentions += found
        stress *= LATER_SENTENCE if found else 1
    return mentions


def mentions_of(answer: str, question: Question) -> list[Mention]:
    """Each word of a phrase that was given as the answer is stressed alike."""
    if NEGATION.search(answer):
        return [Mention(DENIAL, 1.0)]
    return [each._replace(stress=1.0) for each in _in_clause(answer, 1.0, question, False)]


def _in_sentence(sentence: str, stress: float, question: Question) -> Iterator[Mention]:
    clauses = [clause for clause in _CLAUSE.split(sentence) if clause.strip()]
    turn = next((place for place, each in enumerate(clauses) if _TURN.match(each)), 0)
    for place, clause in enumerate(clauses):
        is_aside = place < turn or bool(_ASIDE.search(clause))
        is_denied = bool(NEGATION.search(clause)) and not NEGATION.search(question.asking)
        if is_denied and not is_aside and not (place and clause.startswith(" not ")):
            yield Mention(DENIAL, stress)
        own = stress * (ASIDE if is_aside or is_denied else 1)
        found = _in_clause(clause, own, question, is_first=place == 0)
        yield from found
        stress *= LATER_CLAUSE if found and not is_aside else 1


def _in_clause(clause: str, stress: float, question: Question, is_first: bool) -> list[Mention]:
    """`is_first` says that the clause starts its sentence."""
    mentions: list[Mention] = []
    is_bold, end = False, 0
    for match in _TOKEN.finditer(clause):
        is_bold ^= bool(match["bold"])
        if match["bold"] or not (mention := _mention(match, question, is_first)):
            continue
        gap, last = clause[end : match.start()].replace("\0", ""), next(reversed(mentions), None)
        if last and last.is_figure and gap == " " and not mention.is_name:
            continue  # It is what the figure counts.
        own = stress * (BOLD if is_bold else mention.stress)
        mention = mention._replace(stress=own, is_name=mention.is_name or is_bold)
        is_alike = last and last.is_name == mention.is_name and not last.is_figure
        if is_alike and not mention.is_figure and _JOINING.fullmatch(gap):
            mention = mention._replace(gap=gap)
        mentions.append(mention)
        end = match.start() + (1 if match["pair"] else len(mention.text))
    return mentions


def _mention(match: re.Match[str], question: Question, is_first: bool) -> Mention | None:
    text = match[match.lastgroup or 0]
    before, after = match.string[: match.start()], match.string[match.end() :]
    if match["pair"]:
        is_new = not _PARTICLE.search(text) and text not in question.asking
        return Mention(text, 1.0, text) if is_new else None
    if match["figure"] or (question.wants_number and text.lower() in _NUMERALS):
        value = figure_at(match.string, *match.span(), question)
        if not value or text.strip("$€£") in question.given or before.endswith("["):
            return None
        stress = PLAIN_WORD if question.wants_name else 1.0
        return Mention(value.key, stress, text, is_name=True, details=value.details)
    term, word = singular(text.casefold()), text.lower()
    # A capital that starts a sentence marks a name only if a verb or another name follows.
    is_mid_sentence = not is_first or before.strip("\0\"'¡¿#-• ")
    is_name = text[0].isupper() and (is_mid_sentence or _AFTER_NAME.match(after))
    is_filler = word in _FILLER or (not is_name and (len(word) < 3 or word.endswith("ly")))
    if is_filler or NEGATION.search(text) or term[:5] in question.given:
        return None
    # "in Boston" does not say who, and "the English writer" is not yet the name.
    is_setting = question.asking.startswith("who") and re.search(r"\b(?:in|on|at) $", before)
    is_adjective = re.search(r"(?:ish|an|ese|ch)$", word) and re.match(r" [a-z]{5}", after)
    stress = 1.0 if is_name and not (is_setting or is_adjective) else PLAIN_WORD
    return Mention(term, stress, text, is_name=bool(is_name))
