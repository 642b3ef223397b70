"""`complete`: a vote on any model, with a prompt for a chain of thought."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar, Unpack, cast, overload

from scwrap._answers.reader import Reader
from scwrap._api.asking import Asking
from scwrap._api.judges import ask_backend, judge_of
from scwrap._api.models import Model, names_of, resolve_all
from scwrap._api.prompting import compose, default_instruction
from scwrap._backends.backend import Call
from scwrap._backends.faults import BackendError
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
from scwrap._sampling.mix import Mix, Unreachable
from scwrap._sampling.observers import announce, vote_span
from scwrap._sampling.source import Source

T = TypeVar("T")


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
        params = {name: value for name, value in options.items() if name not in ours}
        self.backends = resolve_all(model)
        if len(self.backends) > 1 and options.get("weighting") == "logprob":
            raise ValueError("Different models' logprobs cannot be compared. Leave weighting out.")
        self._askings = [Asking(backend, params, answer) for backend in self.backends]
        first = self._askings[0]
        self.params, self.answer, self._is_shaped = first.params, first.answer, first.is_shaped
        self._is_run, self._spending = is_run, spending
        self._examples = list(self.options.get("examples", ()))
        self._definitions = Chat().definitions(self.params)
        self._judge = judge_of(self.options, same=partial(ask_backend, first.backend))
        self._default_instruction = default_instruction(
            working=all(backend.profile.shows_working for backend in self.backends),
            answer_format=Reader(None, self.answer, self.options.get("fields")).answer_format(),
        )
        body = self.params | (self.params.get("extra_body") or {})
        is_billed = options.get("billed_tools", False)
        bodies = ({"model": backend.model} | body for backend in self.backends)
        reasons = (why_no_vote(each, billed_tools=is_billed) for each in bodies)
        self._no_vote = next(filter(None, reasons), None)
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

    def calls(self, prompt: Prompt, options: ModelOptions | None = None) -> list[Call]:
        """One for each model."""
        messages = self.messages(prompt)
        # In a run, all prompts share the system messages and the examples.
        opening = takewhile(lambda m: m["role"] in ("system", "developer"), messages)
        own_turns = len(messages) - len(list(opening)) - 2 * len(self._examples)
        return [
            Call(
                messages,
                asking.params,
                options or self.options,
                asking.additions,
                own_turns if self._is_run else None,
            )
            for asking in self._askings
        ]

    async def _source(self, prompt: Prompt, options: ModelOptions) -> Source:
        members: list[Source] = []
        for backend, call in zip(self.backends, self.calls(prompt, options), strict=True):
            try:
                source = await backend.source(call)
            except BackendError as error:
                if len(self.backends) == 1:
                    raise
                members.append(Unreachable(error))
            else:
                source.allowance = source.allowance._replace(spending=self._spending)
                members.append(source)
        return Mix(members, names_of(self.backends)) if len(members) > 1 else members[0]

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
        source = await self._source(prompt, options)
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
            or a backend object. A list of them shares the vote, in turn.
        answer: What to vote on. By default it is worked out from the prompt and the replies.
        **options: `n`, `weighting`, `temperature`, `concurrency`, `rate_limit`, `timeout`,
            `on_sample`, `fields`, `aggregate`, `judge` and `billed_tools`, as everywhere.
            `system` is a system message, and `examples` are (question, worked answer) pairs.
            `instruction` replaces the request for working and an answer line that a string prompt
            gets, and None turns it off. Anything else, such as `max_tokens`, goes to the provider.
    """
    return (await Completer(model, answer, options).vote(prompt)).result_or_raise()
