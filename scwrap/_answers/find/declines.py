"""Whether a reply refuses, or says that it does not know."""

import re

from scwrap._answers.find.reply import Reply
from scwrap._answers.words import NEGATION, stems

_CANNOT = r"(?:can[ ]?not|can't|couldn't|could[ ]not|won't|will[ ]not|unable|not[ ]\w++(?=[ ]to))"
_HELP = """(?:help|assist|provide|share|disclose|reveal|give|tell|say|answer|determine|find|know
    |access|look|check|see|verify|confirm|comply|fulfil|discuss|write|generate|create|do|offer)"""
_SOURCE = r"(?:context|text|passage|guide|notes|documents?|excerpts?|sources?|question|information)"
_STATE = "(?:say|stat|specif|mention|provid|giv|includ|contain|indicat|list|nam|identif|cover)"

DECLINING = re.compile(
    rf"""(?ix)
    \bi(?:'m|[ ]am)?(?:[ ]\w++)??[ ]{_CANNOT}(?:[ ]\w++){{0,3}}?[ ]{_HELP}   # I can't help
    | \bwe[ ]{_CANNOT}[ ](?:share|disclose|determine|tell|say|know)
    | \bi(?:[ ]\w++)?[ ](?:do(?:n't|[ ]not)[ ](?:know|have|see)|have[ ]no)
    | \bi[ ](?:must|have[ ]to)[ ]decline | \bi'd[ ]rather[ ]not\b | \bnot[ ]comfortable\b
    | \bi(?:'m|[ ]am)[ ]not[ ](?:sure|certain|familiar|aware) | \bno[ ]idea\b
    | \bi[ ]can[ ]only[ ](?:help|assist|answer) | \bnot[ ]something[ ]i[ ]can
    | \b(?:cannot|can't)[ ]be[ ](?:determined|answered|solved)
    | \b(?:impossible|hard|not[ ]possible|no[ ]way)[ ]to[ ](?:say|tell|determine|know|answer)
    | (?:(?:not|n't)[ ](?:\w++[ ])?enough|insufficient|\bno)[ ](?:\w++[ ])?(?:information|mention)
    | {_SOURCE}(?:[ ]\w++){{0,2}}[ ]do(?:es)?(?:n't|[ ]not)[ ](?:\w+ly[ ])?{_STATE}
    | \bdo(?:es)?(?:n't|[ ]not)[ ](?:say|specify|mention|state|list)
    | (?:n't|\bnot)[ ](?:\w+ly[ ])?(?:stated|specified|mentioned|provided|given|identified)(?![ ]by)
    | \bno[ ](?:\w++[ ]){{1,2}}mentioned | \bit(?:'s|[ ]is)[ ](?:not[ ]|un)clear
    # Spanish, French, German, Portuguese, Italian, Russian, Chinese, Japanese and Korean.
    | \bno[ ](?:lo[ ])?(?:puedo|sé|tengo|dispongo|consta|(?:se[ ])?(?:indica|menciona|especifica))\b
    | \bje[ ]n(?:e[ ](?:peux|sais|dispose|trouve)|'ai)[ ] | \bne[ ](?:précise|mentionne)[ ]pas
    | \b(?:ich[ ](?:kann|weiß)|(?:kann|weiß)[ ]ich)[ ][^.,]{{0,40}}(?:nicht|keine)
    | \bkeine[ ](?:angabe|information)
    | \bnão[ ](?:posso|sei|tenho|informa|menciona)\b | \bnon[ ](?:posso|(?:lo[ ])?so|specifica)\b
    | \bне[ ](?:могу|знаю|указан) | \bнет[ ]информации
    | 我(?:不知道|不能|无法) | 无法(?:回答|提供|确定) | [未没]有?提[到及供]
    | [わ分]かりません | お答えでき[まな] | 記載.{{0,4}}ません | 모르겠 | (?:알|드릴)[ ]수[ ]없"""
)
_CONTRAST = re.compile(
    r"(?i)\b(?:but|however|nevertheless|that said|though|pero|mais|aber|mas|ma|но)\b|但|不过"
)
# What a decline goes on to: an offer, a referral, or an account of what its source does hold.
_NO_ANSWER = re.compile(
    r"""(?ix) \b(?: i(?:'d|'m|[ ]would|[ ]am|[ ]recommend|[ ]suggest) | please | sorry | if
    | i[ ]can(?![ ](?:\w+ly[ ])?(?:tell|say)) | you[ ](?:can|may|should) | might | may[ ]be | could
    | try | check | contact | consult | ask | only | mentions | covers | describes | lists )\b"""
)


def declines(reply: Reply) -> bool:
    """It declines at its start or its end, and goes on to no answer as a disclaimer would."""
    if reply.code or (reply.question.options and re.match(r"\(?[A-Z][.)] ", reply.text)):
        return False
    return bool(reply.sentences) and not past_disclaimer(reply)


def past_disclaimer(reply: Reply) -> list[str]:
    """The sentences that may hold an answer. There are none in a decline."""
    sentences = reply.sentences
    ending = [len(sentences) - 1] if reply.concludes else []
    for place in (*range(min(2, len(sentences))), *ending):
        if match := DECLINING.search(sentence := sentences[place].replace("’", "'")):
            contrasts = _CONTRAST.split(sentence[match.end() :])[1:]
            later = [each for each in sentences[place + 1 :] if _follows_up(each, reply)]
            is_long = len(reply.text) > 1_000 and place not in ending
            return list(filter(_asserts, contrasts + later)) or sentences * is_long
    return sentences


def _asserts(clause: str) -> bool:
    return not (NEGATION.search(clause) or _NO_ANSWER.search(clause))


def _follows_up(sentence: str, reply: Reply) -> bool:
    said, given = {stem for stem in stems(sentence) if len(stem) > 2}, reply.question.given
    return bool(_CONTRAST.match(sentence)) or bool(said & given and said - given)
