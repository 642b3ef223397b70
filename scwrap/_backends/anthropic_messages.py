"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Sequence

from scwrap._backends.wire import (
    Body,
    Choice,
    Format,
    Json,
    cut_short,
    encode_events,
    reject_error,
)
from scwrap._messages import Prompt
from scwrap._sample import Sample, ToolCall

_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_TRUNCATED = ("max_tokens", "model_context_window_exceeded", "pause_turn", "server_timeout")
_PROBLEMS = {"refusal": "refused", "schema_enforcement_failed": "it does not fit the schema"}


class Messages(Format):
    path = "/v1/messages"
    tunable = False

    def prompt(self, body: Body) -> Prompt:
        return [{"role": "system", "content": body.get("system") or ""}, *body.get("messages", ())]

    def question(self, body: Body, text: str) -> Json:
        return super().question(body, text) | {"max_tokens": 4096}

    def assemble(self, events: list[Json], *, partial: bool = False) -> Json:
        message: Json = {}
        blocks: dict[int, Json] = {}
        deltas: defaultdict[int, list[Json]] = defaultdict(list)
        for event in events:
            reject_error(event)
            match event.get("type"):
                case "message_start":
                    message = dict(event["message"])
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    deltas[event["index"]].append(event["delta"])
                case "message_delta":
                    counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                    rest = {k: v for k, v in event.items() if k not in ("type", "delta", "usage")}
                    message |= event["delta"] | rest | {"usage": message.get("usage", {}) | counts}
        if not message.get("stop_reason"):
            raise cut_short()
        return message | {"content": [_block(blocks[i], deltas[i]) for i in sorted(blocks)]}

    def samples(self, data: Json, body: Body) -> list[Sample]:
        blocks, ending = data["content"], data.get("stop_reason") or ""
        problem = _PROBLEMS.get(ending)
        if problem and (category := (data.get("stop_details") or {}).get("category")):
            problem += f" ({category})"
        sample = Sample(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            tokens=(data.get("usage") or {}).get("output_tokens"),
            truncated=ending in _TRUNCATED,
            tool_calls=tuple(_call(block) for block in blocks if block["type"] == "tool_use"),
            error=problem,
        )
        return [sample]

    def tokens(self, usage: Body) -> tuple[int, int]:
        return sum(usage.get(key) or 0 for key in _INPUT), usage.get("output_tokens") or 0

    def replay(self, choices: Sequence[Choice], usage: Json | None, body: Body) -> bytes:
        def billed(event: Json) -> Json:
            # Clients take input tokens from either event, and output tokens from the last.
            if event.get("type") == "message_start":
                first = (event["message"].get("usage") or {}).get("output_tokens", 0)
                opening = (usage or {}) | {"output_tokens": first}
                return event | {"message": event["message"] | {"usage": opening}}
            if event.get("type") == "message_delta":
                own = event.get("usage") or {}
                return event | {"usage": {k: (usage or own).get(k) for k in own}}
            return event

        return encode_events(map(billed, choices[0].reply.events or ()))


def _block(start: Json, deltas: list[Json]) -> Json:
    block = dict(start)
    pieces: defaultdict[str, list[str]] = defaultdict(list)
    for delta in deltas:
        for key, value in delta.items():
            if key == "citation":
                block["citations"] = [*(block.get("citations") or ()), value]
            elif key != "type" and isinstance(value, str):
                pieces[key].append(value)
    if arguments := "".join(pieces.pop("partial_json", ())):
        try:
            block["input"] = json.loads(arguments)
        except ValueError:  # Cut off or malformed: kept as text, which abstains.
            block["input"] = arguments
    return block | {key: (block.get(key) or "") + "".join(text) for key, text in pieces.items()}


def _call(block: Json) -> ToolCall:
    given = block["input"]
    return ToolCall(block["name"], given if isinstance(given, str) else json.dumps(given))
