"""`complete`: a vote on any model, with a prompt for a chain of thought."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar, Unpack, cast, overload

from scwrap._answers.reader import Reader
from scwrap._answers.values.schemas import JsonSchema
from scwrap._api.judges import ask_backend, judge_of
from scwrap._api.models import Model, resolve
from scwrap._api.prompting import compose, default_instruction
from scwrap._backends.additions import Addition
from scwrap._backends.backend import Call
from scwrap._backends.formats.chat import Chat
from scwrap._backends.no_vote import why_no_vote
from scwrap._backends.spending import Spending
from scwrap._messages import Prompt, as_messages
from scwrap._options import (
    AsyncAnswer,
    CompleteOptions,
    ModelOptions,
    PromptOptions,
    SyncAnswer,
    check,
)
from scwrap._result import Note, Result, StopReason, Usage
from scwrap._sample import Sample
from scwrap._sampling.inbox import Inbox
from scwrap._sampling.loop import Vote, hold_vote
from scwrap._sampling.observers import announce, vote_span

T = TypeVar("T")

# With one of these the reply has a shape already, which an answer line would fight.
_SHAPED = ("tools", "response_format", "output_config", "json_schema", "grammar")


class Completer:
    """The arguments of `complete`, checked once and ready for any number of prompts."""

    def __init__(
        self,
        model: Model,
        answer: object,
        options: Mapping[str, Any],
        *,
        is_run: bool = False,
        spending: Spending | None = None,
    ) -> None:
        check(options, CompleteOptions, passes_on=True)
        ours = ModelOptions.__annotations__ | PromptOptions.__annotations__
        self.options = cast(CompleteOptions, {k: v for k, v in options.items() if k in ours})
        self.params = {name: value for name, value in options.items() if name not in ours}
        self.backend = resolve(model)
        self._is_run, self._spending = is_run, spending
        self.answer = answer
        self._examples = list(self.options.get("examples", ()))
        self._additions: dict[str, Addition] = {}
        self._ask_for_structure()
        self._definitions = Chat().definitions(self.params)
        self._judge = judge_of(self.options, same=partial(ask_backend, self.backend))
        self._default_instruction = default_instruction(
            working=self.backend.profile.shows_working,
            answer_format=Reader(None, self.answer, self.options.get("fields")).answer_format(),
        )
        body = self.params | (self.params.get("extra_body") or {})
        self._no_vote = why_no_vote(
            {"model": self.backend.model} | body, billed_tools=options.get("billed_tools", False)
        )
        if self._no_vote:
            self._no_vote.warn()
            self.options["n"] = 1

    def messages(self, prompt: Prompt) -> list[Mapping[str, Any]]:
        """What the model is sent."""
        instruction = self.options.get("instruction", True)
        if instruction is True:
            instruction = (
                isinstance(prompt, str) and not self._is_shaped and self._default_instruction
            )
        return compose(
            as_messages(prompt),
            system=self.options.get("system"),
            examples=self._examples,
            instruction=instruction or None,
        )

    def call(self, prompt: Prompt, options: ModelOptions | None = None) -> Call:
        messages = self.messages(prompt)
        # In a run, all prompts share the system messages and the examples.
        opening = takewhile(lambda m: m["role"] in ("system", "developer"), messages)
        own_turns = len(messages) - len(list(opening)) - 2 * len(self._examples)
        return Call(
            messages,
            self.params,
            options or self.options,
            self._additions,
            own_turns if self._is_run else None,
        )

    def reader(self, prompt: Prompt) -> Reader:
        """It gets the caller's own words: our instruction would only mislead it."""
        return Reader(prompt, self.answer, self.options.get("fields"), self._definitions)

    async def vote(
        self,
        prompt: Prompt,
        changes: ModelOptions | None = None,
        *,
        saved: Mapping[int, Sample] | None = None,
        on_paid: Callable[[int, Sample], None] | None = None,
        ended: StopReason | None = None,
        paid: Usage | None = None,
        is_trial: bool = False,
    ) -> Vote:
        """Vote on one prompt. `changes` replace options. `saved` samples are not drawn again.

        `ended` is why the saved vote ended, and `paid` what a provider's batch billed for it. A
        trial is a vote that nobody need hear of.
        """
        options = cast(ModelOptions, {**self.options, **(changes or {})})
        prompt = prompt if isinstance(prompt, str) else as_messages(prompt)
        source = await self.backend.source(self.call(prompt, options))
        source.allowance = source.allowance._replace(spending=self._spending)
        source.bill.usage = paid or source.bill.usage
        inbox = Inbox(self.reader(prompt), options, on_paid=on_paid)
        with vote_span() as results:
            vote = await hold_vote(
                source,
                inbox,
                prompt=prompt,
                judge=self._judge,
                saved=saved,
                is_awaited=not self._is_run,
            )
            if why := self._no_vote:
                vote = vote.ended(why.reason, Note(why.note))
            vote = vote.ended(ended) if ended else vote
            results.append(vote.result)
        if not vote.is_empty and not is_trial:
            await announce(vote.result, options)
        return vote

    @property
    def _is_shaped(self) -> bool:
        return any(map(self.params.get, _SHAPED))

    def _ask_for_structure(self) -> None:
        """A Pydantic model becomes the provider's structured output, where it has one."""
        if _is_pydantic(asked := self.params.get("response_format")):
            self.answer = asked if self.answer is None else self.answer
            if params := self.backend.structured_output(asked):
                del self.params["response_format"]
                self.params |= {k: {**(self.params.get(k) or {}), **v} for k, v in params.items()}
        elif _is_pydantic(self.answer) and not self._is_shaped and not _has_free_keys(self.answer):
            with suppress(ValueError, TypeError):  # The provider has no form for this schema.
                params = self.backend.structured_output(self.answer)
                self._additions["structured output"] = Addition(params)


def _is_pydantic(value: object) -> bool:
    return isinstance(value, type | JsonSchema) and hasattr(value, "model_json_schema")


def _has_free_keys(record: Any) -> bool:
    """Structured output would force a field that is a dict to be empty."""
    schema = json.dumps(record.model_json_schema())
    return bool(re.search(r'"additionalProperties": (?!false)', schema))


@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: re.Pattern[str], **options: Unpack[CompleteOptions]
) -> Result[str]: ...
@overload
async def complete(
    prompt: Prompt,
    model: Model,
    *,
    answer: type[T] | AsyncAnswer[T],
    **options: Unpack[CompleteOptions],
) -> Result[T]: ...
@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: SyncAnswer[T], **options: Unpack[CompleteOptions]
) -> Result[T]: ...
@overload
async def complete(
    prompt: Prompt, model: Model, *, answer: object = None, **options: Unpack[CompleteOptions]
) -> Result[Any]: ...
async def complete(
    prompt: Prompt, model: Model, *, answer: object = None, **options: Unpack[CompleteOptions]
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
    return (await Completer(model, answer, options).vote(prompt)).result_or_raise()
