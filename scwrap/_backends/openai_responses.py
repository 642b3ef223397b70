"""OpenAI's Responses API."""

import json
from collections.abc import Sequence

from scwrap._backends.openai_chat import tool_call
from scwrap._backends.wire import (
    BadReply,
    Body,
    Choice,
    Format,
    Json,
    Reply,
    cut_short,
    encode_events,
    reject_error,
)
from scwrap._messages import Prompt
from scwrap._sample import Sample, ToolCall, mean_logprob

_LOGPROBS = "message.output_text.logprobs"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
# Built-in tools that the caller runs, and the fields that say what the model wants done.
_ACTIONS = ("computer_call", "local_shell_call", "shell_call", "apply_patch_call")
_ACTION_FIELDS = ("action", "actions", "operation")


class Responses(Format):
    path = "/responses"

    def logprob_params(self, body: Body) -> Json:
        include = list(body.get("include") or ())
        return {} if _LOGPROBS in include else {"include": [*include, _LOGPROBS]}

    def drop_logprobs(self, reply: Reply) -> None:
        for part in (reply.data, *(reply.events or ())):
            _drop_logprobs(part)

    def prompt(self, body: Body) -> Prompt:
        given = body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [{"role": "system", "content": body.get("instructions") or ""}, *items]

    def question(self, body: Body, text: str) -> Json:
        return {"model": body.get("model"), "input": text, "store": False}

    def assemble(self, events: list[Json], *, partial: bool = False) -> Json:
        for event in events:
            reject_error({"error": event.get("error") or (event.get("type") == "error" and event)})
            if event.get("type") in _ENDINGS:
                return dict(event["response"])
        raise cut_short()

    def samples(self, data: Json, body: Body) -> list[Sample]:
        if data.get("status") in ("failed", "cancelled"):
            raise BadReply(f"The response's status is {data['status']!r}.")
        items = data["output"]
        parts = [
            part
            for item in items
            if item["type"] == "message" and item.get("phase") != "commentary"
            for part in item["content"]
        ]
        cause = (data.get("incomplete_details") or {}).get("reason")
        refused = cause == "content_filter" or any(part["type"] == "refusal" for part in parts)
        tokens = (data.get("usage") or {}).get("output_tokens")
        # llama.cpp calls a reply that hit the cap "completed".
        at_cap = tokens is not None and tokens == body.get("max_output_tokens")
        sample = Sample(
            "".join(part.get("text") or part.get("refusal") or "" for part in parts),
            tokens=tokens,
            mean_logprob=mean_logprob(
                token.get("logprob") for part in parts for token in part.get("logprobs") or ()
            ),
            truncated=not refused and (at_cap or data.get("status") == "incomplete"),
            tool_calls=tuple(filter(None, map(_call, items))),
            error="refused" if refused else None,
        )
        return [sample]

    def tokens(self, usage: Body) -> tuple[int, int]:
        return usage.get("input_tokens") or 0, usage.get("output_tokens") or 0

    def replay(self, choices: Sequence[Choice], usage: Json | None, body: Body) -> bytes:
        final = {"response": self.response(choices, usage)}
        events = choices[0].reply.events or ()
        return encode_events(e | final if e.get("type") in _ENDINGS else e for e in events)


def _call(item: Json) -> ToolCall | None:
    if item["type"] in ("function_call", "custom_tool_call"):
        name, arguments = tool_call(item)
        return ToolCall(".".join(filter(None, (item.get("namespace"), name))), arguments)
    if item["type"] in _ACTIONS:
        action = {field: item[field] for field in _ACTION_FIELDS if field in item}
        return ToolCall(item["type"].removesuffix("_call"), json.dumps(action))
    return None


def _drop_logprobs(node: Json) -> None:
    """Empty the logprobs of an event, a response, an output item or a content part."""
    if node.get("logprobs"):
        node["logprobs"] = []
    for key in ("response", "item", "part", "output", "content"):
        below = node.get(key)
        for child in below if isinstance(below, list) else [below]:
            if isinstance(child, dict):
                _drop_logprobs(child)
