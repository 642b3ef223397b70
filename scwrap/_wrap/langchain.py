"""LangChain's chat models. LangChain is never imported: a model is known by what it holds."""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing
from functools import cache
from typing import Any

from scwrap._result import Result, as_json
from scwrap._sampling.observers import record
from scwrap._wrap import internals
from scwrap._wrap.results import METADATA, Carrier, carried_by

# Where `ChatOpenAI` and `ChatAnthropic` keep their SDK clients, or resources of them.
_CLIENTS = (
    "root_client",
    "root_async_client",
    "client",
    "async_client",
    "_client",
    "_async_client",
)


def is_langchain(model: object) -> bool:
    return any(kind.__module__.startswith("langchain_core.") for kind in type(model).__mro__)


def with_clients(model: Any, change: Callable[[Any], Any], *, votes: bool) -> Any:
    """A copy of `model`, in which each SDK client is replaced by `change` of it."""
    if hasattr(model, "bound"):  # What `bind_tools` and its like return.
        return model.model_copy(update={"bound": with_clients(model.bound, change, votes=votes)})
    copy, changed = model.model_copy(), {}
    for name in _CLIENTS:
        held: Any = getattr(copy, name, None)
        if internals.sdk_of(held):
            changed[name] = change(held)
        elif internals.sdk_of(client := internals.client_of(held)):
            changed[name] = type(held)(change(client))
    if not changed:
        raise TypeError(
            f"wrap takes LangChain's ChatOpenAI and ChatAnthropic, not {type(model).__name__}. "
            "Wrap the model before you build on it. For any other, use scwrap serve or scwrap.poll."
        )
    fields = type(model).model_fields
    if "_client" in changed and "client" in fields:  # A model that is rebuilt keeps only fields.
        changed |= {"client": changed["_client"], "async_client": changed["_async_client"]}
        changed |= dict.fromkeys(fields.keys() & {"http_client", "http_async_client"})
    if "stream_chunk_timeout" in fields and votes:  # The first chunk waits for the whole vote.
        changed["stream_chunk_timeout"] = None
    vars(copy).update(changed)
    original = type(model).__bases__[1] if isinstance(model, _Voting) else type(model)
    object.__setattr__(copy, "__class__", _voting_class(original) if votes else original)
    return copy


class _Voting:
    """Puts each vote on its message, and shows the program the winner's usage.

    Callbacks have seen the whole bill by then. A program takes a message's usage for the length of
    the conversation, and would shorten it too soon.
    """

    __slots__ = ()

    def _generate(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **more: Any
    ) -> Any:
        with record() as votes:
            made = super()._generate(messages, stop, run_manager, **more)  # type: ignore[misc]
        _mark(made.generations, votes)
        return made

    async def _agenerate(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **more: Any
    ) -> Any:
        with record() as votes:
            made = await super()._agenerate(messages, stop, run_manager, **more)  # type: ignore[misc]
        _mark(made.generations, votes)
        return made

    def _stream(self, *arguments: Any, **more: Any) -> Iterator[Any]:
        with closing(super()._stream(*arguments, **more)) as chunks:  # type: ignore[misc]
            with record() as votes:
                first = [chunk] if (chunk := next(chunks, None)) else []
            _mark(first, votes)
            yield from first
            yield from chunks

    async def _astream(self, *arguments: Any, **more: Any) -> AsyncIterator[Any]:
        async with aclosing(super()._astream(*arguments, **more)) as chunks:  # type: ignore[misc]
            with record() as votes:
                chunk = await anext(chunks, None)
            _mark([chunk] if chunk else [], votes)
            while chunk is not None:
                yield chunk
                chunk = await anext(chunks, None)

    def generate(self, *arguments: Any, **more: Any) -> Any:
        return _for_program(super().generate(*arguments, **more))  # type: ignore[misc]

    async def agenerate(self, *arguments: Any, **more: Any) -> Any:
        return _for_program(await super().agenerate(*arguments, **more))  # type: ignore[misc]

    def stream(self, *arguments: Any, **more: Any) -> Iterator[Any]:
        own_usage = _OwnUsage()
        yield from map(own_usage, super().stream(*arguments, **more))  # type: ignore[misc]

    async def astream(self, *arguments: Any, **more: Any) -> AsyncIterator[Any]:
        own_usage = _OwnUsage()
        async with aclosing(super().astream(*arguments, **more)) as chunks:  # type: ignore[misc]
            async for chunk in chunks:
                yield own_usage(chunk)

    def _get_llm_string(self, *arguments: Any, **more: Any) -> str:
        """LangChain's cache must not answer with what the bare model said."""
        return f"{super()._get_llm_string(*arguments, **more)} voted"  # type: ignore[misc]


@cache
def _voting_class(original: Any) -> type:
    members = {"__module__": original.__module__, "__slots__": ()}
    made: type = type(original)(original.__name__, (_Voting, original), members)
    return made


def _mark(generations: list[Any], votes: list[Result[Any]]) -> None:
    for generation in generations if votes else ():
        result = votes[-1]
        told = {
            name: as_json(getattr(result, name)) for name in ("answer", "agreement", "confidence")
        }
        generation.message.response_metadata[METADATA] = Carrier(json.dumps(told), result)


def _for_program(output: Any) -> Any:
    generations = [
        [each.model_copy(update={"message": _OwnUsage()(each.message)}) for each in choices]
        for choices in output.generations
    ]
    return output.model_copy(update={"generations": generations})


class _OwnUsage:
    """Copies a message, or each chunk of one, with no more tokens in all than the winner had."""

    def __init__(self) -> None:
        self._left: dict[str, int] = {}

    def __call__(self, message: Any) -> Any:
        if result := carried_by(message):
            winner = result.samples[result.winner]
            if winner.input_tokens is not None and winner.tokens is not None:
                self._left = {"input": winner.input_tokens, "output": winner.tokens}
        if not (self._left and message.usage_metadata):
            return message
        usage = dict(message.usage_metadata)
        for side, left in self._left.items():
            own = usage[f"{side}_tokens"] = min(usage[f"{side}_tokens"], left)
            self._left[side] = left - own
            if details := usage.get(f"{side}_token_details"):
                usage[f"{side}_token_details"] = {k: min(v or 0, own) for k, v in details.items()}
        usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
        return message.model_copy(update={"usage_metadata": usage})
