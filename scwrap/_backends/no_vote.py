"""Calls that must go once, because n of them would do harm or make no sense."""

import sys
import warnings
from typing import NamedTuple

from scwrap._backends.formats.base import Body
from scwrap._result import StopReason

_STATEFUL = ("conversation", "background", "container", "mcp_servers", "thread")
_BILLED = ("web_search_options", "search_parameters")
_BILLED_PLUGINS = ("web", "web-fetch", "file-parser")
_NO_REPLY = ("compaction", "fallback_credit_token")

# Tool types, by prefix. The model only asks for these, and the caller decides what to run.
_HARMLESS_TOOLS = (
    *("function", "custom", "namespace", "tool_search", "clock", "wait"),
    *("apply_patch", "bash", "browser_toolset", "computer", "local_shell", "memory", "text_editor"),
)
# The provider runs these, and they change nothing but the bill. Any other type may act.
_BILLED_TOOLS = ("web_search", "web_fetch", "file_search", "image_generation", "advisor")

_WHY: dict[StopReason, str] = {
    "side_effects": "could change state each time it is sent",
    "billed_tools": "may be billed for each use (pass billed_tools=True to vote all the same)",
    "not_votable": "gives no one reply to vote on",
}


class NoVote(NamedTuple):
    """Why a call goes once."""

    reason: StopReason
    cause: str

    @property
    def note(self) -> str:
        return f"The call went once, with no vote: {self.cause} {_WHY[self.reason]}."

    def warn(self) -> None:
        """Warn at the user's own line, however deep in an SDK this is."""
        frame, level = sys._getframe(), 1
        ours = ("scwrap", "openai", "anthropic")
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ours:
            frame, level = frame.f_back, level + 1
        warnings.warn(f"scwrap: {self.note}", stacklevel=level)


def why_no_vote(body: Body, *, billed_tools: bool) -> NoVote | None:
    tools = [_tool_type(tool) for tool in body.get("tools") or () if isinstance(tool, dict)]
    hosted = [tool for tool in tools if not tool.startswith(_HARMLESS_TOOLS)]
    plugins = [x for x in body.get("plugins") or () if isinstance(x, dict) and x.get("enabled", 1)]
    prompt = body.get("prompt")
    found: dict[StopReason, list[str]] = {
        "side_effects": [
            *(f"`{name}`" for name in _STATEFUL if body.get(name)),
            *(f"the {tool} tool" for tool in hosted if not tool.startswith(_BILLED_TOOLS)),
        ],
        "not_votable": [f"`{name}`" for name in _NO_REPLY if body.get(name)],
        "billed_tools": [
            *(f"`{name}`" for name in _BILLED if body.get(name) is not None),
            *(f"the {tool} tool" for tool in hosted),
            *(f"the {x['id']} plugin" for x in plugins if x.get("id") in _BILLED_PLUGINS),
            *(["a search for an :online model"] if ":online" in str(body.get("model")) else ()),
        ],
    }
    if body.get("max_tokens") == 0 or (body.get("prompt_cache_options") or {}).get("prewarm"):
        found["not_votable"].append("a request for no output")
    if isinstance(prompt, list) and len(prompt) > 1 and not isinstance(prompt[0], int):
        found["not_votable"].append("a list of prompts")
    if isinstance(prompt, dict):
        found["billed_tools"].append("a stored prompt can hold hosted tools, and")
    if billed_tools:
        del found["billed_tools"]
    return next((NoVote(reason, causes[0]) for reason, causes in found.items() if causes), None)


def _tool_type(tool: Body) -> str:
    kind = str(tool.get("type") or "custom")
    if kind == "shell" and (tool.get("environment") or {}).get("type", "local") == "local":
        return "local_shell"
    return kind
