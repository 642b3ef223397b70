"""OpenAI's Responses API."""

import json
from collections.abc import Iterable, Iterator, Sequence

from scwrap._backends.formats.base import (
    BadReply,
    Body,
    Choice,
    Format,
    Json,
    StreamEnd,
    count_in,
    cut_short,
    reject_error,
)
from scwrap._backends.formats.chat import tool_call
from scwrap._backends.formats.logprobs import logprobs_in
from scwrap._messages import Prompt
from scwrap._sample import Sample, ToolCall
from scwrap._sampling.bill import Tokens

_LOGPROBS = "message.output_text.logprobs"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
# Built-in tools that the caller runs, and the fields that say what the model wants done.
_ACTIONS = ("computer_call", "local_shell_call", "shell_call", "apply_patch_call")
_ACTION_FIELDS = ("action", "actions", "operation", "arguments")


class Responses(Format):
    path = "/responses"

    def logprob_params(self, body: Body) -> Json:
        include = list(body.get("include") or ())
        return {} if _LOGPROBS in include else {"include": [*include, _LOGPROBS]}

    def drop_logprobs(self, part: Json) -> None:
        if part.get("logprobs"):
            part["logprobs"] = []
        for key in ("response", "item", "part", "output", "content"):
            below = part.get(key)
            for child in below if isinstance(below, list) else [below]:
                if isinstance(child, dict):
                    self.drop_logprobs(child)

    def prompt(self, body: Body) -> Prompt:
        given = body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [{"role": "system", "content": body.get("instructions") or ""}, *items]

    def question(self, body: Body, text: str) -> Json:
        return {"model": body.get("model"), "input": text, "store": False}

    def assembler(self, *, keeps_logprobs: bool) -> "_LastEvent":
        return _LastEvent()

    def shows_work(self, event: Json) -> bool:
        return event.get("type") not in ("keepalive", "response.queued")

    def samples(self, reply: Json, body: Body) -> list[Sample]:
        status = reply.get("status")
        if status in ("failed", "cancelled"):
            raise BadReply(f"The response's status is {status!r}.", is_usable=True)
        items = reply["output"]
        parts = [
            part
            for item in items
            if item["type"] == "message" and item.get("phase") != "commentary"
            for part in item["content"]
        ]
        cause = (reply.get("incomplete_details") or {}).get("reason")
        refused = cause == "content_filter" or any(part["type"] == "refusal" for part in parts)
        tokens = (reply.get("usage") or {}).get("output_tokens")
        # Some servers call a reply that hit the cap "completed".
        at_cap = tokens is not None and tokens == body.get("max_output_tokens")
        sample = Sample(
            "".join(part.get("text") or part.get("refusal") or "" for part in parts),
            tokens=tokens,
            mean_logprob=logprobs_in(x for part in parts for x in part.get("logprobs") or ()).mean,
            truncated=not refused and (at_cap or status == "incomplete"),
            tool_calls=tuple(filter(None, map(_call, items))),
            error="refused" if refused else None,
            input_tokens=count_in(reply, "usage", "input_tokens") or None,
            model=reply.get("model") or body.get("model"),
            odd_ending=None if status in ("completed", "incomplete", None) else str(status),
        )
        return [sample]

    def tokens(self, usage: Body) -> Tokens:
        return Tokens(
            count_in(usage, "input_tokens"),
            count_in(usage, "output_tokens"),
            cache_read=count_in(usage, "input_tokens_details", "cached_tokens"),
            cache_write=count_in(usage, "input_tokens_details", "cache_write_tokens"),
            reasoning=count_in(usage, "output_tokens_details", "reasoning_tokens"),
        )

    def usage_for(self, read: int, written: int) -> Json:
        return super().usage_for(read, written) | {"total_tokens": read + written}

    def replay(
        self, streams: Sequence[tuple[Choice, Iterable[Json]]], usage: Json | None, body: Body
    ) -> Iterator[Json]:
        for event in streams[0][1]:
            is_billed = usage and event.get("type") in _ENDINGS
            yield event | {"response": event["response"] | {"usage": usage}} if is_billed else event


class _LastEvent:
    """A stream's last event holds the whole response."""

    def __init__(self) -> None:
        self._response: Json | None = None
        self._items: list[Json] = []
        self._has_events = False

    def add(self, events: list[Json]) -> None:
        for event in events:
            self._has_events, kind = True, event.get("type")
            reject_error({"error": event.get("error") or (kind == "error" and event)})
            if kind == "response.output_item.done":
                self._items.append(event["item"])
            elif kind in _ENDINGS:
                self._response = event["response"]

    def reply(self, end: StreamEnd) -> Json:
        if self._response is None:
            raise cut_short(is_usable=self._has_events)
        # Some servers do not repeat the items there.
        return self._response | {"output": self._response.get("output") or self._items}


def _call(item: Json) -> ToolCall | None:
    if item["type"] in ("function_call", "custom_tool_call"):
        name, arguments = tool_call(item)
        return ToolCall(".".join(filter(None, (item.get("namespace"), name))), arguments)
    if item["type"] in _ACTIONS or item.get("execution") == "client":
        action = {field: item[field] for field in _ACTION_FIELDS if field in item}
        return ToolCall(item["type"].removesuffix("_call"), json.dumps(action))
    return None
