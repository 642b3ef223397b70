"""Text from a model, a server or a file, made safe to print."""

import re

# Control characters move the cursor or start escapes, and the others reorder what follows.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    lines = str(text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), lines)


def one_line(text: object, width: int = 60) -> str:
    line = " ".join(safe(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."
