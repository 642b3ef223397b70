"""Anthropic's Messages API."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from scwrap._backends.formats.base import (
    NO_ENDING,
    Body,
    Choice,
    Format,
    Json,
    StreamEnd,
    count_in,
    cut_short,
    reject_error,
)
from scwrap._messages import Prompt
from scwrap._sample import Sample, ToolCall
from scwrap._sampling.bill import Tokens

_TRUNCATED = ("max_tokens", "model_context_window_exceeded", "pause_turn", "server_timeout")
_PROBLEMS = {"refusal": "refused", "schema_enforcement_failed": "it does not fit the schema"}
_KNOWN = ("end_turn", "stop_sequence", "tool_use", "compaction", *_TRUNCATED, *_PROBLEMS)
# The deltas that add to a string, and the field that holds it.
_PIECES = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}

#: Where an assembled reply keeps its events, from which the SDK can build the whole message.
EVENTS = "scwrap_events"


class Messages(Format):
    path = "/v1/messages"
    is_tunable = False

    def prompt(self, body: Body) -> Prompt:
        return [{"role": "system", "content": body.get("system") or ""}, *body.get("messages", ())]

    def question(self, body: Body, text: str) -> Json:
        return super().question(body, text) | {"max_tokens": 4096}

    def assembler(self, *, keeps_logprobs: bool) -> "_Events":
        return _Events()

    def shows_work(self, event: Json) -> bool:
        return event.get("type") != "ping"

    def samples(self, reply: Json, body: Body) -> list[Sample]:
        blocks, ending = reply["content"], reply.get("stop_reason") or ""
        problem = _PROBLEMS.get(ending)
        if problem and (category := (reply.get("stop_details") or {}).get("category")):
            problem += f" ({category})"
        sample = Sample(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            tokens=(reply.get("usage") or {}).get("output_tokens"),
            truncated=ending in _TRUNCATED,
            tool_calls=tuple(_call(block) for block in blocks if block["type"] == "tool_use"),
            error=problem,
            input_tokens=self.tokens(reply.get("usage") or {}).input or None,
            model=reply.get("model") or body.get("model"),
            odd_ending=None if ending in _KNOWN else ending or NO_ENDING,
        )
        return [sample]

    def tokens(self, usage: Body) -> Tokens:
        read = count_in(usage, "cache_read_input_tokens")
        written = count_in(usage, "cache_creation_input_tokens")
        return Tokens(
            count_in(usage, "input_tokens") + read + written,
            count_in(usage, "output_tokens"),
            cache_read=read,
            cache_write=written,
            reasoning=count_in(usage, "output_tokens_details", "thinking_tokens"),
            cache_write_1h=count_in(usage, "cache_creation", "ephemeral_1h_input_tokens"),
        )

    def response(self, choices: Sequence[Choice], usage: Json | None) -> Json:
        whole = super().response(choices, usage)
        return {key: value for key, value in whole.items() if key != EVENTS}

    def replay(
        self, streams: Sequence[tuple[Choice, Iterable[Json]]], usage: Json | None, body: Body
    ) -> Iterator[Json]:
        choice, events = streams[0]
        for event in events:
            # Clients take input tokens from either event, and output tokens from the last.
            if not usage or usage == choice.reply.get("usage"):
                yield event
            elif event.get("type") == "message_start":
                first = count_in(event["message"], "usage", "output_tokens")
                opening = usage | {"output_tokens": first}
                yield event | {"message": event["message"] | {"usage": opening}}
            elif event.get("type") == "message_delta":
                yield event | {"usage": {key: usage.get(key) for key in event.get("usage") or ()}}
            else:
                yield event


class _Events:
    """Keeps a stream's events, with each run of pieces joined, and reads what a vote needs."""

    def __init__(self) -> None:
        self._events: list[Json] = []

    def add(self, events: list[Json]) -> None:
        for event in events:
            reject_error(event)
        for (_, field), group in groupby(events, _piece_of):
            run = list(group)
            if field:
                joined = "".join(event["delta"][field] for event in run)
                run = [run[0] | {"delta": run[0]["delta"] | {field: joined}}]
            self._events += run

    def reply(self, end: StreamEnd) -> Json:
        message: Json = {}
        blocks: list[Json] = []
        for event in self._events:
            match event.get("type"):
                case "message_start":
                    message = dict(event["message"])
                case "content_block_start":
                    blocks.append(dict(event["content_block"]))
                    if blocks[-1]["type"] == "fallback":
                        message["model"] = blocks[-1]["to"]["model"]
                case "content_block_delta":
                    _apply(blocks[event["index"]], event["delta"])
                case "message_delta":
                    counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                    message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
        has_stopped = any(event.get("type") == "message_stop" for event in self._events)
        if not (message.get("stop_reason") or (message and has_stopped)):
            raise cut_short(is_usable=bool(message))
        return message | {"content": list(map(_with_input, blocks)), EVENTS: self._events}


def _piece_of(event: Json) -> tuple[object, str | None]:
    """The block that an event adds a piece to, and the field that holds the piece."""
    return event.get("index"), _PIECES.get((event.get("delta") or {}).get("type", ""))


def _apply(block: Json, delta: Json) -> None:
    if field := _PIECES.get(delta["type"]):
        block[field] = (block.get(field) or "") + delta[field]
    elif "citation" in delta:
        block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
    else:  # A signature or a summary comes whole.
        block |= {key: value for key, value in delta.items() if key != "type"}


def _with_input(block: Json) -> Json:
    if arguments := block.pop("partial_json", None):
        try:
            block["input"] = json.loads(arguments)
        except ValueError:  # Cut off or malformed: kept as text, which abstains.
            block["input"] = arguments
    return block


def _call(block: Json) -> ToolCall:
    given = block["input"]
    return ToolCall(block["name"], given if isinstance(given, str) else json.dumps(given))
