"""`complete`: a vote on any model, with a prompt for a chain of thought."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast, overload

from scwrap._answers.reader import Reader
from scwrap._backends.hazards import hazard
from scwrap._backends.openai_chat import Chat
from scwrap._messages import Prompt
from scwrap._models import Model, ask_once, judge_of, resolve
from scwrap._options import AsyncAnswer, ModelOptions, SyncAnswer, check
from scwrap._prompting import as_messages, compose, default_instruction
from scwrap._result import Result
from scwrap._sample import Sample
from scwrap._sampling import run

T = TypeVar("T")

# With one of these the reply has a shape already, which an answer line would fight.
_SHAPED = ("tools", "response_format", "output_config", "json_schema", "grammar")


class Completer:
    """The arguments of `complete`, checked once and ready for any number of prompts."""

    def __init__(
        self,
        model: Model,
        *,
        answer: object = None,
        system: str | None = None,
        examples: Sequence[tuple[str, str]] = (),
        instruction: str | bool | None = True,
        billed_tools: bool = False,
        **options: Any,
    ) -> None:
        ours = {name: options.pop(name) for name in ModelOptions.__annotations__ if name in options}
        check(ours, ModelOptions)
        self.options, self.params = cast(ModelOptions, ours), options
        self.backend = resolve(model)
        self.answer = answer
        self._system, self._examples, self._instruction = system, list(examples), instruction
        self._judge = judge_of(ours, same=partial(ask_once, self.backend))
        self._default_instruction = default_instruction(
            working=not self.backend.is_claude,
            answer_format=Reader(None, answer, ours.get("fields")).answer_format(),
        )
        self._hazard = hazard(
            options | (options.get("extra_body") or {}), billed_tools=billed_tools
        )
        if self._hazard:
            self._hazard.warn()
            self.options["n"] = 1

    def messages(self, prompt: Prompt) -> list[Mapping[str, Any]]:
        """What the model is sent."""
        instruction = self._instruction
        if instruction is True:
            plain = isinstance(prompt, str) and not any(map(self.params.get, _SHAPED))
            instruction = plain and self._default_instruction
        return compose(
            as_messages(prompt),
            system=self._system,
            examples=self._examples,
            instruction=instruction or None,
        )

    async def __call__(
        self, prompt: Prompt, *, saved: Mapping[int, Sample] | None = None, **changes: Any
    ) -> Result[Any]:
        """Vote on one prompt. `saved` samples are not drawn again. `changes` replace options."""
        options = cast(ModelOptions, {**self.options, **changes})
        asked = as_messages(prompt)
        prompt = prompt if isinstance(prompt, str) else asked
        # The reader gets the caller's own words: our instruction would only mislead it.
        reader = Reader(prompt, self.answer, options.get("fields"), Chat().definitions(self.params))
        source = await self.backend.source(self.messages(prompt), self.params, options)
        result = await run(source, reader, options, prompt=prompt, judge=self._judge, saved=saved)
        if self._hazard:
            notes = (*result.notes, self._hazard.note)
            return replace(result, stop_reason=self._hazard.reason, notes=notes)
        return result


@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: re.Pattern[str], **options: Any
) -> Result[str]: ...
@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: type[T] | AsyncAnswer[T], **options: Any
) -> Result[T]: ...
@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: SyncAnswer[T], **options: Any
) -> Result[T]: ...
@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: object = None, **options: Any
) -> Result[Any]: ...
async def complete(
    prompt: Prompt, model: Model, *, answer: object = None, **options: Any
) -> Result[Any]:
    """Sample several replies to `prompt` and return the answer that most of them reach.

    Args:
        prompt: A question, or a list of chat messages.
        model: "openai:NAME", "anthropic:NAME", "llamacpp:URL", "local", "local:FILE_OR_HUB_ID"
            or a backend object.
        answer: What to vote on. By default it is worked out from the prompt and the replies.
        **options: `n`, `weighting`, `temperature`, `concurrency`, `rate_limit`, `timeout`,
            `on_sample`, `fields`, `aggregate`, `judge` and `billed_tools`, as everywhere.
            `system` is a system message, and `examples` are (question, worked answer) pairs.
            `instruction` replaces the request for working and an answer line that a string prompt
            gets, and None turns it off. Anything else, such as `max_tokens`, goes to the provider.
    """
    return await Completer(model, answer=answer, **options)(prompt)
