"""Streamed chat and text completions: adding chunks up, and picking one choice's out.

OpenAI's own accumulator is no help here: it trusts each tool call's `index`, as servers do not.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from scwrap._backends.formats.base import Choice, Json, StreamEnd, cut_short, reject_error
from scwrap._backends.formats.logprobs import summary

# The parts of a choice that arrive in pieces. Any other is sent whole.
_IN_PIECES = ("delta", "text", "logprobs")
# Within those, some servers repeat these strings in every chunk.
_REPEATED = {"role", "id", "type", "name", "format", "channel", "thought_signature"}
_IDENTITY = ("id", "model", "created", "object")


class Chunks:
    def __init__(self, *, keeps_logprobs: bool) -> None:
        self._keeps_logprobs = keeps_logprobs
        self._head: Json = {}
        self._choices: dict[int, Json] = {}
        self._usages: list[Json] = []

    def add(self, events: list[Json]) -> None:
        pieces: defaultdict[int, list[Json]] = defaultdict(list)
        for chunk in events:
            reject_error(chunk)
            reject_error(chunk.get("x_groq") or {})
            if chunk.get("usage"):
                self._usages = [*self._usages[-127:], chunk["usage"]]
            for piece in chunk.get("choices") or ():
                pieces[piece.get("index") or 0].append(piece)
        for key, values in _columns(events).items():
            if key in _IDENTITY:  # Azure's filter chunks have these empty.
                self._head[key] = self._head.get(key) or next(filter(None, values), None)
            elif values:
                self._head[key] = values[-1]
        for index, own in pieces.items():
            self._choices[index] = self._choice([self._choices.get(index, {}), *own])

    def reply(self, end: StreamEnd) -> Json:
        choices = [_as_whole(self._choices[index], index) for index in sorted(self._choices)]
        finished = [choice for choice in choices if choice.get("finish_reason") or end.is_closed]
        if not finished or (len(finished) < len(choices) and not end.is_cancelled):
            raise cut_short(is_usable=bool(self._head))
        reply = {key: value for key, value in self._head.items() if key != "obfuscation"}
        reply["object"] = str(reply.get("object")).removesuffix(".chunk")
        return reply | {"choices": finished, "usage": _usage(self._usages, len(choices))}

    def _choice(self, pieces: list[Json]) -> Json:
        choice = {}
        for key, values in _columns(pieces).items():
            if key == "logprobs":  # Together sends one number a chunk.
                values = [x if isinstance(x, dict) else {"token_logprobs": [x]} for x in values]
            last = next(filter(None, reversed(values)), values[-1] if values else None)
            choice[key] = _join(key, values) if key in _IN_PIECES else last
        if not self._keeps_logprobs and (entries := (choice.get("logprobs") or {}).get("content")):
            choice["logprobs"] = {"content": [summary(entries)]}
        return choice


def select(
    streams: Sequence[tuple[Choice, Iterable[Json]]], usage: Json | None, *, wants_usage: bool
) -> Iterator[Json]:
    """The chunks of these choices, numbered from 0, as one stream that ends with `usage`."""
    identity = {"id": streams[0][0].reply.get("id")}
    last: Json = {}
    usage_chunk: Json = {}
    is_usage_inline = False
    for new, ((reply, position), chunks) in enumerate(streams):
        old = reply["choices"][position]["index"]
        for chunk in chunks:
            pieces = chunk.get("choices") or ()
            own = [p | {"index": new} for p in pieces if (p.get("index") or 0) == old]
            if chunk.get("usage") and not pieces:
                usage_chunk = usage_chunk or chunk
            elif own or not (pieces or new):
                if last:
                    yield last
                last = chunk | {"choices": own} | (identity if new else {})
                is_usage_inline |= bool(last.get("usage") and last.pop("usage"))
    is_apart = bool(usage and usage_chunk and wants_usage)
    yield last | {"usage": usage} if usage and is_usage_inline and not is_apart else last
    # A caller who did not ask for usage may well read `choices[0]` of every chunk.
    if is_apart:
        yield usage_chunk | {"usage": usage}


def _as_whole(merged: Json, index: int) -> Json:
    choice: Json = merged | {"index": index, "finish_reason": merged.get("finish_reason") or None}
    if "delta" in choice:
        message: Json = {"role": "assistant", "content": None} | (choice.pop("delta") or {})
        for call in message.get("tool_calls") or ():
            call.pop("index", None)
        has_other = any(map(message.get, ("tool_calls", "function_call", "refusal")))
        message["content"] = message["content"] or (None if has_other else "")
        choice["message"] = message
    return choice


def _columns(parts: Iterable[Json]) -> dict[str, list[Any]]:
    """The values that each key has, nulls aside."""
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for part in parts:
        for key, value in part.items():
            columns[key].append(value)
    return {key: [x for x in values if x is not None] for key, values in columns.items()}


def _merge(parts: Iterable[Json]) -> Json:
    return {key: _join(key, values) for key, values in _columns(parts).items()}


def _join(key: str, values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds == {str}:
        return "".join(dict.fromkeys(values) if key in _REPEATED else values)
    if kinds == {dict}:
        return _merge(values)
    if list not in kinds:
        return values[-1] if values else None
    # Mistral's content changes between a list of parts and plain text in mid-stream.
    lists = (x if isinstance(x, list) else [{"type": "text", "text": x}] for x in values if x)
    items = [item for items in lists for item in items]
    if key == "tool_calls":
        return [_merge(parts) for parts in _calls(items)]
    if key == "reasoning_details":
        details: defaultdict[object, list[Json]] = defaultdict(list)
        for item in items:
            details[item.get("index"), item.get("type")].append(item)
        return [_merge(parts) for parts in details.values()]
    return items


def _calls(parts: list[Json]) -> list[list[Json]]:
    """Sort the parts of tool calls. Servers give all calls one index, or move it within a call."""
    calls: list[list[Json]] = []
    by_index: dict[object, list[Json]] = {}
    by_id: dict[str, list[Json]] = {}
    for part in parts:
        index, own_id = part.get("index"), part.get("id")
        call = by_index.get(index) or by_id.get(own_id or "")
        if _name(part) and (call is None or _is_another(call, part)):
            call = None if not own_id or call is by_id.get(own_id) else by_id.get(own_id)
        elif own_id in by_id and not (call and call[0].get("id") == own_id):
            call = by_id[own_id]
        elif call is None and calls and not own_id:
            call = calls[-1]
        if call is None:
            calls.append(call := [])
        # Some servers make up a new id for each part.
        call.append(part | {"id": None} if call and call[0].get("id") else part)
        by_index[index] = call
        if own_id:
            by_id[own_id] = call
    return calls


def _name(part: Json) -> object:
    return (part.get("function") or part.get("custom") or {}).get("name")


def _is_another(call: list[Json], part: Json) -> bool:
    """Whether a part that has a name begins a call, and does not just repeat this one's name."""
    if part.get("id") and call[0].get("id") and part["id"] != call[0]["id"]:
        return True
    before = "".join(str((each.get("function") or {}).get("arguments") or "") for each in call)
    after = str((part.get("function") or {}).get("arguments") or "")
    is_renamed = _name(part) != _name(call[0])
    return before.rstrip().endswith("}") and (is_renamed or after.startswith("{"))


def _usage(usages: list[Json], choices: int) -> Json | None:
    if len(usages) != choices or choices == 1:
        return usages[-1] if usages else None
    # A record for each choice is that choice's alone, with the prompt that they share.
    written = sum(usage["completion_tokens"] for usage in usages)
    total = usages[0]["prompt_tokens"] + written
    return usages[0] | {"completion_tokens": written, "total_tokens": total}
