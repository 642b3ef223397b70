"""Streamed chat and text completions: adding chunks up, and picking one choice's out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from scwrap._backends.wire import Choice, Json, cut_short, reject_error

# Some servers repeat these in every chunk. Any other string arrives in pieces.
_WHOLE = {"role", "id", "type", "name", "format", "finish_reason", "native_finish_reason"}


def assemble(chunks: list[Json], *, partial: bool) -> Json:
    pieces: defaultdict[int, list[Json]] = defaultdict(list)
    data: Json = {}
    usages = []
    for chunk in chunks:
        reject_error(chunk)
        reject_error(chunk.get("x_groq") or {})
        data.update(chunk)
        if chunk.get("usage"):
            usages.append(chunk["usage"])
        for piece in chunk.get("choices") or ():
            pieces[piece.get("index") or 0].append(piece)
    choices = [_choice(pieces[index], index) for index in sorted(pieces)]
    finished = [choice for choice in choices if choice.get("finish_reason")]
    if not finished or (len(finished) < len(choices) and not partial):
        raise cut_short()
    data.pop("obfuscation", None)
    data["object"] = str(data.get("object")).removesuffix(".chunk")
    return data | {"choices": finished, "usage": _usage(usages, len(choices))}


def select(choices: Sequence[Choice], usage: Json | None, usage_asked: bool) -> list[Json]:
    """The chunks of these choices, numbered from 0, as one stream."""
    chunks: list[Json] = []
    volunteered = False
    identity = {"id": choices[0].reply.data.get("id")}
    for new, (reply, position) in enumerate(choices):
        old = reply.data["choices"][position]["index"]
        for chunk in reply.events or ():
            pieces = chunk.get("choices") or ()
            own = [p | {"index": new} for p in pieces if (p.get("index") or 0) == old]
            volunteered |= bool(own and chunk.get("usage"))
            if own or not (pieces or new or chunk.get("usage")):
                bare = {key: value for key, value in chunk.items() if key != "usage"}
                chunks.append(bare | {"choices": own} | (identity if new else {}))
    # A caller who did not ask for usage may well read `choices[0]` of every chunk.
    if usage and usage_asked:
        chunks.append(chunks[-1] | {"choices": [], "usage": usage})
    elif usage and volunteered:
        chunks[-1]["usage"] = usage
    return chunks


def _choice(pieces: list[Json], index: int) -> Json:
    choice: Json = _merge(pieces) | {"index": index}
    if "delta" in choice:
        message: Json = {"role": "assistant", "content": None} | (choice.pop("delta") or {})
        for call in message.get("tool_calls") or ():
            call.pop("index", None)
        choice["message"] = message
    return choice


def _merge(parts: Iterable[Json]) -> Json:
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for part in parts:
        for key, value in part.items():
            columns[key].append(value)
    return {key: _join(key, [x for x in xs if x is not None]) for key, xs in columns.items()}


def _join(key: str, values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds == {str}:
        return "".join(dict.fromkeys(values) if key in _WHOLE else values)
    if kinds == {dict}:
        return _merge(values)
    if list in kinds:
        # Mistral's content changes between a list of parts and plain text in mid-stream.
        lists = (x if isinstance(x, list) else [{"type": "text", "text": x}] for x in values if x)
        items = [item for items in lists for item in items]
        if key not in ("tool_calls", "reasoning_details"):
            return items
        calls: defaultdict[object, list[Json]] = defaultdict(list)
        for item in items:
            calls[item.get("index", item.get("id"))].append(item)
        return [_merge(parts) for parts in calls.values()]
    return values[-1] if values else None


def _usage(usages: list[Json], choices: int) -> Json | None:
    if len(usages) != choices or choices == 1:
        return usages[-1] if usages else None
    # llama.cpp reports each choice by itself, each time with the prompt that they share.
    written = sum(usage["completion_tokens"] for usage in usages)
    total = usages[0]["prompt_tokens"] + written
    return usages[0] | {"completion_tokens": written, "total_tokens": total}
