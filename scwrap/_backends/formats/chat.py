"""OpenAI's Chat Completions and legacy Completions, as compatible servers really speak them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from scwrap._backends.formats.base import (
    NO_ENDING,
    BadReply,
    Body,
    Choice,
    Format,
    Json,
    count_in,
    reject_error,
)
from scwrap._backends.formats.chunks import Chunks, select
from scwrap._backends.formats.logprobs import Logprobs, logprobs_in
from scwrap._messages import Prompt
from scwrap._sample import Missing, Sample, ToolCall
from scwrap._sampling.bill import Tokens

_NORMAL = ("stop", "tool_calls", "function_call", "eos", "end_turn", "stop_sequence", "tool_use")
_TRUNCATED = ("length", "model_length", "max_tokens")
_BROKEN = ("error", "aborted", "abort", "insufficient_system_resource")
_KNOWN = (*_NORMAL, *_TRUNCATED, "content_filter")
# Legacy logprobs cannot be summarised as they arrive, so longer replies go without them.
_MOST_LEGACY_LOGPROBS = 8192


class Chat(Format):
    path = "/chat/completions"
    stream_options: ClassVar[Body] = {"include_usage": True}
    stream_end = b"data: [DONE]\n\n"

    def allows_n(self, body: Body) -> bool:
        return True

    def allows_stream(self, body: Body) -> bool:
        return not body.get("audio")  # Streamed audio comes in another encoding.

    def logprob_params(self, body: Body) -> Json:
        return {} if body.get("logprobs") else {"logprobs": True}

    def drop_logprobs(self, part: Json) -> None:
        for choice in part.get("choices") or ():
            if choice.get("logprobs") is not None:
                choice["logprobs"] = None

    def prompt(self, body: Body) -> Prompt:
        return body.get("messages") or []

    def assembler(self, *, keeps_logprobs: bool) -> Chunks:
        return Chunks(keeps_logprobs=keeps_logprobs)

    def shows_work(self, event: Json) -> bool:
        return bool(event.get("choices"))  # Azure reports on its filter before the model starts.

    def samples(self, reply: Json, body: Body) -> list[Sample | Missing]:
        choices = reply["choices"]
        if all(choice.get("finish_reason") in _BROKEN for choice in choices):
            for choice in choices:
                reject_error(choice, is_usable=True)
            raise BadReply("The server finished none of the reply's choices.", is_usable=True)
        logprobs = [_logprobs(choice.get("logprobs")) for choice in choices]
        said = [self._said(choice, body) for choice in choices]
        # Usage covers all the choices together, so each gets its share.
        sizes = [each.tokens for each in logprobs]
        sizes = sizes if all(sizes) else [len(text) + len(str(calls)) for text, calls in said]
        read, total, *_ = self.tokens(reply.get("usage") or {})
        samples: list[Sample | Missing] = []
        for choice, (text, calls), own, size in zip(choices, said, logprobs, sizes, strict=True):
            ending = choice.get("finish_reason")
            sample = Sample(
                text,
                tokens=round(total * size / sum(sizes)) if total else own.tokens or None,
                mean_logprob=None if body.get("echo") else own.mean,
                truncated=ending in _TRUNCATED,
                tool_calls=calls,
                error=_refusal(choice),
                input_tokens=read or None,
                model=reply.get("model") or body.get("model"),
                odd_ending=None if ending in _KNOWN else str(ending or NO_ENDING),
            )
            failure = Missing("failed", f"the server ended it with {ending!r}")
            samples.append(failure if ending in _BROKEN else sample)
        return samples

    def _said(self, choice: Json, body: Body) -> tuple[str, tuple[ToolCall, ...]]:
        message = choice.get("message") or {}
        content = message.get("content") or (message.get("audio") or {}).get("transcript") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        calls = [call.get("function") or call["custom"] for call in message.get("tool_calls") or ()]
        if message.get("function_call"):
            calls.append(message["function_call"])
        return content or message.get("refusal") or "", tuple(map(tool_call, calls))

    def tokens(self, usage: Body) -> Tokens:
        read, written = count_in(usage, "prompt_tokens"), count_in(usage, "completion_tokens")
        reasoning = count_in(usage, "completion_tokens_details", "reasoning_tokens")
        # xAI and Gemini leave reasoning out of the completion, though not out of the total.
        beyond = max(0, count_in(usage, "total_tokens") - read - written) if read else 0
        beyond = beyond or (reasoning if reasoning > written else 0)
        return Tokens(
            read,
            written + beyond,
            cache_read=count_in(usage, "prompt_tokens_details", "cached_tokens")
            or count_in(usage, "prompt_cache_hit_tokens"),
            cache_write=count_in(usage, "prompt_tokens_details", "cache_write_tokens")
            or count_in(usage, "cache_creation_input_tokens"),
            reasoning=reasoning or beyond,
        )

    def usage_for(self, read: int, written: int) -> Json:
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def usage_of(self, choice: Choice, sample: Sample) -> Json | None:
        usage: Json | None = choice.reply.get("usage")
        if not usage or len(choice.reply["choices"]) == 1:
            return usage
        own = self.usage_for(self.tokens(usage).input, sample.tokens or 0)
        return usage | own | {"completion_tokens_details": None}

    def response(self, choices: Sequence[Choice], usage: Json | None) -> Json:
        picked = [
            reply["choices"][position] | {"index": index}
            for index, (reply, position) in enumerate(choices)
        ]
        return super().response(choices, usage) | {"choices": picked}

    def replay(
        self, streams: Sequence[tuple[Choice, Iterable[Json]]], usage: Json | None, body: Body
    ) -> Iterator[Json]:
        wants_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        return select(streams, usage, wants_usage=wants_usage)


class Completions(Chat):
    path = "/completions"

    def allows_n(self, body: Body) -> bool:
        return not body.get("best_of")

    def allows_stream(self, body: Body) -> bool:
        return not body.get("best_of") and not body.get("echo")

    def logprob_params(self, body: Body) -> Json:
        is_long = (body.get("max_tokens") or 0) > _MOST_LEGACY_LOGPROBS
        return (
            {}
            if body.get("logprobs") is not None or body.get("echo") or is_long
            else {"logprobs": 1}
        )

    def prompt(self, body: Body) -> str:
        prompt = body.get("prompt")
        prompt = prompt[0] if isinstance(prompt, list) and prompt else prompt
        return prompt if isinstance(prompt, str) else ""  # Token ids tell us nothing.

    def question(self, body: Body, text: str) -> Json:
        return {"model": body.get("model"), "prompt": f"{text}\n\nGroups:", "max_tokens": 256}

    def _said(self, choice: Json, body: Body) -> tuple[str, tuple[ToolCall, ...]]:
        text = choice["text"] or ""
        return text.removeprefix(self.prompt(body)) if body.get("echo") else text, ()


def tool_call(call: Json) -> ToolCall:
    """A function's call, or that of a custom tool, whose input is plain text."""
    arguments = {"input": call["input"]} if "input" in call else call.get("arguments") or "{}"
    return ToolCall(
        call["name"], arguments if isinstance(arguments, str) else json.dumps(arguments)
    )


def _logprobs(given: Any) -> Logprobs:
    entries = given.get("content") or given.get("token_logprobs") if isinstance(given, dict) else ()
    return logprobs_in(entries or ())


def _refusal(choice: Json) -> str | None:
    if (choice.get("message") or {}).get("refusal"):
        return "refused"
    return (
        "refused by the content filter" if choice.get("finish_reason") == "content_filter" else None
    )
