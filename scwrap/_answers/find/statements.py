"""Where a reply says outright what its answer is: a tag, a box, "the answer is"."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from scwrap._answers.markup import closing_brace

MAX_STATEMENTS = 12  # Only the last few can matter.
_MAX_SPAN = 20_000


class Statement(NamedTuple):
    """The words given as the answer. `formal` marks a format, as against a turn of phrase."""

    span: str
    formal: bool


_FOREIGN = (
    r"antwort|respuesta|réponse|resposta|risposta|antwoord|odpowiedź|jawaban|cevap|đáp án|ответ"
    r"|答案|答え|正解|정답|الإجابة|الجواب|उत्तर"
)
_CUE = re.compile(
    r"<(?P<tag>(?:final[_ -]?)?answer)>|<\|begin_of_box\|>|\\(?P<box>boxed|fbox)|####"
    rf"|answers?|option|choice|{_FOREIGN}|故选"
)
_LINK = re.compile(
    r"(?: (?:to|for|of|in|from|among|here|that) ?[^\n:.=]{0,80}?(?= is\b|:)| choice| option"
    r"| \([^()\n]{1,40}\)| final[e]?| correct[ae]| here)?[*_\"'】}]{0,3}+"
    r"(?:(?P<verb>,? (?:therefore,? |then,? )?(?:is|are|(?:would|should|must|will) be|remains"
    r"|(?:seems|appears) to be|ist|lautet|es|est|é|è)\b"
    r"|应?该?[是为為选]|は|은)(?:[*_ ]{0,3}+[:：])?"
    r"|(?P<sign> ?[:：=]|(?<=】)|\((?=[\"'])| [-–—](?= )|(?<=故选))|(?P<heading>[ \t]*+\n))"
)
_PRAISE = re.compile(
    r"\b(?:correct|best|right|final|closest|likely|appropriate|accurate|suitable|my) (?:\w++ )?$"
)
# Before a cue, these make it a supposition or a remark about some other answer.
_NOT_A_CLAIM = re.compile(
    r"\b(?:if|whether|suppose|assume|assuming|unless|otherwise)\b[^.\n]*+$"
    r"(?<!so the )(?<!then the )"
    r"|\b(?:this|that|each|an|wrong|incorrect|previous|your|original|student's|common) $"
)
_LINE_START = re.compile(r"(?:^|[\n.>]|  )[ \t#*_>\"'【{-]*+(?:(?:the|my|correct|short|best) )*+$")
_LEAD = re.compile(
    r"(?:\n *+[-•] (?=[^\n]*+(?:\n\n|$))|[\s:：]|[*_]++(?=[\s:])|#++ |> (?=[\w*$\\]))*+"
)
_BLOCK = re.compile(r"\$\$(.+?)\$\$|\\\[(.+?)\\\]|```\w*+\n(.+?)```", re.S)
_ROWS = re.compile(
    r"(?:(?:[-*•]|\d\d?[.)]) [^\n]++(?:\n[ \t]*+|$)){2,}+|(?:\d++(?: \d++)++ *+(?:\n|$)){2,}+"
    r"|[\[{] *+\n.*?\n[\]}]",
    re.S,
)
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()\[\] ,]|\\q?quad|\b(?:and|or)\b|\\text|[{}]|\w ?=)*+")


def statements(text: str) -> Iterator[Statement]:
    """The reply's statements of its answer: those in tags first, and then from the last back."""
    lower = text.replace("İ", "I").lower()  # The one letter that lower() would lengthen.
    tags: deque[re.Match[str]] = deque(maxlen=MAX_STATEMENTS)
    cues: deque[re.Match[str]] = deque(maxlen=MAX_STATEMENTS * 5)
    for match in _CUE.finditer(lower):
        (tags if match[0][0] == "<" else cues).append(match)
    for match in reversed(tags):
        end = lower.find(f"</{match['tag']}" if match["tag"] else "<|end_of_box", match.end())
        yield Statement(text[match.end() : end if end >= 0 else None].strip(), formal=True)
    boxes = [match for match in cues if match["box"]][-MAX_STATEMENTS:]
    for match in reversed(cues):
        if not match["box"]:
            yield from _cued(text, lower, match)
        elif match in boxes:
            yield Statement(_boxed(text, boxes[: boxes.index(match) + 1]), formal=True)


def _box(text: str, match: re.Match[str]) -> tuple[str, int]:
    """A box's content, and where the box ends."""
    window = text[match.end() : match.end() + _MAX_SPAN]
    start = len(window) - len(window.lstrip(" "))
    if window[start : start + 1] != "{":
        bare = re.match(r" ([^\s$]++)", window)
        return (bare[1], match.end() + bare.end()) if bare else ("", match.end())
    end = closing_brace(window, start)
    return (window[start + 1 : end], match.end() + end + 1) if end >= 0 else ("", match.end())


def _boxed(text: str, boxes: list[re.Match[str]]) -> str:
    """The last box, with any that stand beside it: "\\boxed{2} and \\boxed{9}" is one answer."""
    parts, start = [_box(text, boxes[-1])[0]], boxes[-1].start()
    for match in reversed(boxes[:-1]):
        content, end = _box(text, match)
        gap = text[end:start]
        if not content or end > start or content == parts[0] or not _BETWEEN_BOXES.fullmatch(gap):
            break
        parts.insert(0, content)
        start = match.start()
    return ", ".join(parts)


def _cued(text: str, lower: str, cue: re.Match[str]) -> Iterator[Statement]:
    before = lower[max(0, cue.start() - 80) : cue.start()]
    if cue[0] == "####":  # GSM8K's format, which is also a Markdown heading.
        line = text[cue.end() : cue.end() + 80].partition("\n")[0]
        if not re.search("[a-zA-Z#]", line) or len(line.strip()) == 1:
            yield Statement(line, formal=True)
        return
    link = _LINK.match(lower, cue.end())
    if not link or (before[-1:].isalpha() and before[-1].isascii()):
        return
    if cue[0] in ("option", "choice") and not _PRAISE.search(before):
        return
    is_final = before.endswith(("final ", "final_", "最终"))
    starts_line = _LINE_START.search(before) is not None
    if link["heading"] and not (starts_line or is_final):
        return
    if not is_final and _NOT_A_CLAIM.search(before):
        return
    span = span_at(text, link.end()).removeprefix("... ")  # Copied from "Final answer: ...".
    if before.rpartition("\n")[2].count('"') % 2 and '"' not in link[0] and span.count('"') % 2:
        span = span.rpartition('"')[0]  # The whole statement is in quotation marks.
    elif before.endswith('"') and (
        quoted := re.match(r'"(.*)"[\s,}]*+$|(.*?)[\s,}]*+$', span[:999])
    ):
        span = quoted[1] or quoted[2] or ""  # A field of JSON too broken to parse.
    elif link["sign"] == "(":
        # Answer("B"), with any others on its line.
        line = text[cue.start() - len(before) : link.end()].rpartition("\n")[2] + span
        span = " or ".join(re.findall(r"""(?i)answer\(["'](.*?)["']\)""", line[:999]))
    yield Statement(
        span, formal=is_final or (not link["verb"] and (starts_line or not cue[0].isascii()))
    )


def span_at(text: str, start: int) -> str:
    """What follows a cue: the rest of its line, or the block that it introduces."""
    window = text[start : start + _MAX_SPAN]
    for _ in range(2):
        window = _LEAD.sub("", window, count=1)
        if block := _BLOCK.match(window):
            return block[block.lastindex or 0]
        if rows := _ROWS.match(window):
            return rows[0]
        line, _, rest = window.partition("\n")
        if not (rest and line.rstrip("* ").endswith(":")):
            break
        window = f"\n{rest}"
    return re.split(r"</?(?:eo[ae]|answer)>", line)[0]
