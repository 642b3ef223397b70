"""The special markup of model families: thinking, end tokens and tool calls."""

import re

_THINK = r"(?:\w{1,9}:)?(?:think|thinking|thought|reasoning|scratchpad)"

# What opens a model's thinking, and what closes it.
_THINKING = (
    (rf"<{_THINK}>", rf"</{_THINK}>"),
    (r"\[THINK\]", r"\[/THINK\]"),
    (r"◁think▷", r"◁/think▷"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    (r"<\|channel\|>analysis", r"<\|channel\|>final.{0,30}?<\|message\|>"),
    (r"(?-i:analysis(?=[A-Z]))", r"assistantfinal"),  # The same, with its tokens stripped.
)
# Tokens that only wrap the reply, and then any other special token, which ends it.
_WRAPPER = re.compile(r"(?i)<\|(?:start|begin_of|end|end_of)_(?:response|solution)\|>")
_ROLE = re.compile(r"^\s*+(?:<\|\w++\|>assistant(?:<\|end_header_id\|>)?|Assistant:)")
_END_TOKEN = re.compile(r"</s>|<eos>|<end_of_turn>|<[|｜](?!\w++(?<=_box))[\w▁]{2,30}[|｜]>")

# Tool calls written as text. Each gives the tool's `name`, unless that is in the JSON `body`.
CALLS = [
    re.compile(pattern, re.S | re.M)
    for pattern in (
        r"<function=(?P<name>[\w.-]++)>(?P<body>.*?)(?:</function>|\Z)",
        r"""<(invoke|use_tool|tool|tool_call|function)[ ]name=["']?(?P<name>[\w.-]++)["']?>"""
        r"(?P<body>.*?)(?:</\1>|\Z)",
        r"<tool_call>\s*+(?P<name>\w[\w.-]*+)(?P<body>.*?)(?:</tool_call>|\Z)",
        r"\[TOOL_CALLS\](?P<name>[\w.-]++)(?:\[ARGS\])?(?P<body>.*?)(?=\[TOOL_CALLS\]|\Z)",
        r"functions\.(?P<name>[\w.-]++)[^{\n]{1,60}\|>(?P<body>\{.*?)(?=<\||\Z)",
        r"function<｜tool▁sep｜>(?P<name>\w++)(?P<body>.*?)(?=<｜|\Z)",
        r"<｜tool▁call▁begin｜>(?P<name>\w++)<｜tool▁sep｜>(?P<body>.*?)(?=<｜|\Z)",
        r"(?:<(?:tool|function)_?(?:calls?|use)>|<\|(?:python_tag|tool_call|START_ACTION)\|>"
        r"|\[TOOL_CALLS\]|```tool_call)(?P<body>.*?)(?=</(?:tool|function)|<\||```|\Z)",
        r"^[ *]*+(?:Action|Tool)(?: \d++)?\**:[ *`]*+(?P<name>[\w.-]++)[ *`]*+"  # ReAct
        r"(?:\n[\s*]*+(?:(?:Action|Tool) )?(?:Input|Arguments|Args|Parameters)\**:\**|(?=[\[(]))"
        r"(?P<body>.*?)(?=^\**(?:Observation|Thought|Action|PAUSE)|\Z)",
    )
]

# Looking for these is far quicker than trying the patterns.
CALL_WORDS = ("tool", "action", "function", "invoke", "python_tag")
_END_MARKS = ("</", "[/", "◁/", "<|", "assistantfinal")

_THINKING_START = re.compile(r"\s*+(?:" + "|".join(start for start, _ in _THINKING) + ")", re.I)
_THINKING_END = re.compile("|".join(end for _, end in _THINKING), re.I)


def after_thinking(text: str) -> str:
    """What follows a reply's thinking. It is empty if the thinking never ends."""
    text = _ROLE.sub("", text)
    may_end = any(mark in text for mark in _END_MARKS)
    ends = [match.end() for match in _THINKING_END.finditer(text)] if may_end else []
    if ends and text[ends[-1] :].strip():
        text = text[ends[-1] :]
    elif ends and (start := re.search(f"<{_THINK}>", text, re.I)):
        text = text[: start.start()]  # The answer came first and its reasons after.
    if _THINKING_START.match(text):
        # Some models go on to an answer or a call without closing the thought.
        start = re.search(r"<answer>(?=[^<]*+</answer>\s*+$)|to=functions\.", text)
        text = text[start.start() :] if start else ""
    return text.replace("\r\n", "\n").strip().lstrip("\ufeff")


def before_end_token(text: str) -> str:
    return next(filter(None, map(str.strip, _END_TOKEN.split(_WRAPPER.sub("", text)))), "")
