"""The options of a multiple-choice question, read from its text."""

import re

NOUNS = "option|choice|letter|answer|statement|response|assistant|candidate|output"

_MARKER = re.compile(
    r"(?<![^\s,;:?])(?:\*\*)?(?:[(\[](?P<enclosed>[A-Za-z]|\d\d?)[)\]]"
    r"|(?P<label>[A-Za-z]|\d\d?)(?:[)．、：]|[.:](?!\d)| -(?= )))(?:\*\*)?"
)
_LINE_START = re.compile(rf"(?i)\n[ \t*#-]*+(?:(?:{NOUNS}) )?\Z")
_SUBTASK = re.compile(r"(?i)(?:find|compute|calculate|show|prove|explain|determine|what|how)\b")
_INVITATION = re.compile(r"(?i)(?:\?|\b(?:select|choose|pick|options|choices)\b[^\n]{0,60}+)\s*+$")


def options_of(text: str) -> dict[str, str]:
    """The text of each option by its label. Capitals are preferred, then letters, then numbers."""
    runs = _runs(text)
    for first in filter(runs.__contains__, "Aa1"):
        run = runs[first]
        ends = [match.start() for match in run[1:]] + [len(text)]
        bodies = [text[match.end() : end].strip() for match, end in zip(run, ends, strict=True)]
        bodies = [body.partition("\n")[0].strip(" ,;") for body in bodies]
        # Steps, premises and the parts of a question are numbered and lettered too.
        if first == "1" and not _INVITATION.search(text[: run[0].start()][-100:]):
            continue
        if first != "A" and any(_SUBTASK.match(body) for body in bodies):
            continue
        return {_label(match).upper(): body for match, body in zip(run, bodies, strict=True)}
    # A judge's options may be explained, as in "P for pass", or just named, as in "Response 2".
    explained = dict(re.findall(r"\b([A-Z]) (?:for (?:an? )?|\()([a-z]{3,})", text))
    named = {x.upper(): "" for x in re.findall(r"(?:Response|Assistant|Output) \(?(\w)\b", text)}
    return next((options for options in (explained, named) if len(options) > 1), {})


def _runs(text: str) -> dict[str, list[re.Match[str]]]:
    """The last run of consecutive markers from each of A, a and 1."""
    growing: dict[str, list[re.Match[str]]] = {}
    runs = {}
    for match in _MARKER.finditer(text):
        label = _label(match)
        first = "1" if label.isdecimal() else "A" if label.isupper() else "a"
        place = int(label) - 1 if first == "1" else ord(label) - ord(first)
        run = growing.get(first, [])
        starts_line = _starts_line(match)
        if run and place == len(run):
            if starts_line or not (place > 1 and _starts_line(run[1])):
                run.append(match)
            if starts_line or len(run) > 2 or ")" in match[0]:
                runs[first] = run
        elif place == 0 and (starts_line or not run or not _starts_line(run[0])):
            growing[first] = [match]
    return runs


def _label(match: re.Match[str]) -> str:
    return match["enclosed"] or match["label"]


def _starts_line(match: re.Match[str]) -> bool:
    start = max(0, match.start() - 20)
    return _LINE_START.search("\n" * (start == 0) + match.string[start : match.start()]) is not None
