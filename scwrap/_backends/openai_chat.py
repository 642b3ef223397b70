"""OpenAI's Chat Completions and legacy Completions, as compatible servers really speak them."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

from scwrap._backends import openai_chunks
from scwrap._backends.wire import (
    BadReply,
    Body,
    Choice,
    Format,
    Json,
    Reply,
    encode_events,
    reject_error,
)
from scwrap._messages import Prompt
from scwrap._sample import Sample, ToolCall, mean_logprob

_TRUNCATED = ("length", "model_length", "max_tokens")
_BROKEN = ("error", "aborted", "abort", "insufficient_system_resource")


class Chat(Format):
    path = "/chat/completions"
    stream_options: ClassVar[Body] = {"include_usage": True}

    def allows_n(self, body: Body) -> bool:
        return True

    def allows_stream(self, body: Body) -> bool:
        return not body.get("audio")  # Streamed audio comes in another encoding.

    def logprob_params(self, body: Body) -> Json:
        return {} if body.get("logprobs") else {"logprobs": True}

    def drop_logprobs(self, reply: Reply) -> None:
        for part in (reply.data, *(reply.events or ())):
            for choice in part.get("choices") or ():
                if choice.get("logprobs") is not None:
                    choice["logprobs"] = None

    def prompt(self, body: Body) -> Prompt:
        return body.get("messages") or []

    def assemble(self, events: list[Json], *, partial: bool = False) -> Json:
        return openai_chunks.assemble(events, partial=partial)

    def samples(self, data: Json, body: Body) -> list[Sample]:
        choices = data["choices"]
        if all(choice.get("finish_reason") in _BROKEN for choice in choices):
            for choice in choices:
                reject_error(choice)
            raise BadReply("The server finished none of the reply's choices.")
        logprobs = [_logprobs(choice.get("logprobs")) for choice in choices]
        said = [self._said(choice, body) for choice in choices]
        # Usage covers all the choices together, so each gets its share.
        sizes = [len(x) for x in logprobs] if all(logprobs) else [len(str(x)) for x in said]
        total = (data.get("usage") or {}).get("completion_tokens")
        return [
            Sample(
                text,
                tokens=round(total * size / sum(sizes)) if total else len(scores) or None,
                mean_logprob=None if body.get("echo") else mean_logprob(scores),
                truncated=choice.get("finish_reason") in _TRUNCATED,
                tool_calls=calls,
                error=_problem(choice),
            )
            for choice, (text, calls), scores, size in zip(
                choices, said, logprobs, sizes, strict=True
            )
        ]

    def _said(self, choice: Json, body: Body) -> tuple[str, tuple[ToolCall, ...]]:
        message = choice.get("message") or {}
        content = message.get("content") or (message.get("audio") or {}).get("transcript") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        calls = [call.get("function") or call["custom"] for call in message.get("tool_calls") or ()]
        if message.get("function_call"):
            calls.append(message["function_call"])
        return content or message.get("refusal") or "", tuple(map(tool_call, calls))

    def tokens(self, usage: Body) -> tuple[int, int]:
        return usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0

    def usage_of(self, choice: Choice, sample: Sample) -> Json | None:
        usage: Json | None = choice.reply.data.get("usage")
        if not usage or len(choice.reply.data["choices"]) == 1:
            return usage
        own = sample.tokens or 0
        total = self.tokens(usage)[0] + own
        return usage | {
            "completion_tokens": own,
            "completion_tokens_details": None,
            "total_tokens": total,
        }

    def response(self, choices: Sequence[Choice], usage: Json | None) -> Json:
        picked = [
            reply.data["choices"][position] | {"index": index}
            for index, (reply, position) in enumerate(choices)
        ]
        return super().response(choices, usage) | {"choices": picked}

    def replay(self, choices: Sequence[Choice], usage: Json | None, body: Body) -> bytes:
        asked = bool((body.get("stream_options") or {}).get("include_usage"))
        return encode_events(openai_chunks.select(choices, usage, asked)) + b"data: [DONE]\n\n"


class Completions(Chat):
    path = "/completions"

    def allows_n(self, body: Body) -> bool:
        return not body.get("best_of")

    def allows_stream(self, body: Body) -> bool:
        return not body.get("best_of") and not body.get("echo")

    def logprob_params(self, body: Body) -> Json:
        return {"logprobs": 1} if body.get("logprobs") is None and not body.get("echo") else {}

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


def _logprobs(logprobs: Any) -> list[float | None]:
    if not isinstance(logprobs, dict):
        return []
    if logprobs.get("content"):
        return [token.get("logprob") for token in logprobs["content"]]
    return logprobs.get("token_logprobs") or []


def _problem(choice: Json) -> str | None:
    ending = choice.get("finish_reason")
    if (choice.get("message") or {}).get("refusal"):
        return "refused"
    if ending == "content_filter":
        return "refused by the content filter"
    return f"failed: the server ended it with {ending!r}" if ending in _BROKEN else None
