"""Telling an error that ends a run from the error of one prompt, by how the other prompts fare."""

import asyncio
from collections.abc import Awaitable, Callable

from scwrap._backends.faults import diagnose
from scwrap._messages import Prompt
from scwrap._sampling.loop import Vote
from scwrap._sampling.source import CostCap

# After this many prompts in a row have failed, no more are begun until the cause is known.
FAILED_IN_A_ROW = 8
# However many of them are at fault themselves, a run stops after about this many.
MOST_FAILED_IN_A_ROW = 1_000
TRIAL_PROMPT = "1 + 1 = ?"


class RunStopped(Exception):
    """Carries an error that every further prompt would meet."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class NoAnswers(RuntimeError):
    """No sample of a run was of any use."""


class Health:
    """`try_once` draws one sample of a prompt."""

    def __init__(self, try_once: Callable[[Prompt], Awaitable[Vote]]) -> None:
        self._try_once = try_once
        self._good_prompt: Prompt | None = None
        self._failures: list[Exception] = []
        self._patience = FAILED_IN_A_ROW
        self._has_had_blip = False
        self._under_way: set[asyncio.Future[None]] = set()
        self._deciding = asyncio.Lock()
        self._stop: RunStopped | None = None
        self._cap: CostCap | None = None
        self._has_answer = False
        self._unusable: list[Vote] = []  # Until there is an answer, those all cut off or empty.

    async def watch(self, prompt: Prompt, hold: Callable[[], Awaitable[Vote]]) -> Vote:
        """Hold one vote. Raises `RunStopped`, or the vote's own error if it got no sample."""
        await self._decide()
        self._under_way.add(ended := asyncio.get_running_loop().create_future())
        try:
            vote = await hold()
        finally:
            self._under_way.remove(ended)
            ended.set_result(None)
        usage = vote.result.usage
        if isinstance(vote.error, CostCap):
            self._cap = vote.error
            if vote.is_empty:
                await self._decide()
            return vote
        if usage.requests > usage.failed + usage.cancelled:
            self._good_prompt, self._failures, self._has_had_blip = prompt, [], False
            self._note_answers(vote)
        # Saved samples make a result of any vote, which would hide a bad key or an outage.
        elif vote.error and (vote.is_empty or vote.lost):
            self._failures.append(vote.error)
            await self._decide()
            raise vote.error
        return vote

    def reset(self) -> None:
        """Give a run that was stopped another chance."""
        self._stop, self._failures = None, []

    async def finish(self, *, needs_answer: bool = False) -> None:
        """Raise what would have stopped the run, had it been longer."""
        if self._cap:
            raise self._cap
        if needs_answer and self._unusable and not self._has_answer:
            raise self._no_answers()
        if self._good_prompt is None and self._failures:
            error = self._failures[-1]
            if diagnose(error).status in (403, 404) and await self._fails_too(error):
                raise error

    def _note_answers(self, vote: Vote) -> None:
        replies = [read.sample for read in vote.sides.samples if not read.missing]
        is_unusable = all(x.truncated or not (x.text.strip() or x.tool_calls) for x in replies)
        self._has_answer |= vote.sides.ranking is not None or not is_unusable
        self._unusable = [] if self._has_answer else [*self._unusable, vote]

    def _no_answers(self) -> NoAnswers:
        samples = [sample for vote in self._unusable for sample in vote.result.samples]
        problem = "empty. Check the model's name, and that it is a chat model"
        if 2 * sum(sample.truncated for sample in samples) > len(samples):
            problem = "cut off by the length cap. Raise max_tokens (--max-tokens)"
        return NoAnswers(f"Every reply so far was {problem}, and run it again.")

    def _is_in_doubt(self) -> bool:
        if len(self._unusable) >= FAILED_IN_A_ROW:
            return True
        if not self._failures:
            return False
        fault = diagnose(self._failures[-1])
        is_never_reached = fault.is_unreachable and self._good_prompt is None
        return fault.is_about_account or is_never_reached or len(self._failures) >= self._patience

    async def _decide(self) -> None:
        """When in doubt, wait for the votes under way, and then try a prompt that should work."""
        if self._cap:
            while self._under_way:  # Their requests are paid for.
                await asyncio.wait(self._under_way)
            raise RunStopped(self._cap)
        if self._is_in_doubt():
            async with self._deciding:
                while self._is_in_doubt() and self._under_way:
                    await asyncio.wait(self._under_way, return_when=asyncio.FIRST_COMPLETED)
                if len(self._unusable) >= FAILED_IN_A_ROW:
                    self._stop = RunStopped(self._no_answers())
                elif self._is_in_doubt() and self._stop is None:
                    await self._stop_or_go_on(self._failures[-1])
        if self._stop:
            raise self._stop

    async def _stop_or_go_on(self, error: Exception) -> None:
        fault, failed = diagnose(error), len(self._failures)
        is_outage = fault.is_transient and (self._has_had_blip or self._good_prompt is None)
        is_hopeless = fault.is_about_account or is_outage or 2 * failed > MOST_FAILED_IN_A_ROW
        if is_hopeless or await self._fails_too(error):
            if failed > 1:
                error.add_note(f"The run stopped, as {failed:,} prompts in a row failed.")
            self._stop = RunStopped(error)
        else:
            self._failures, self._has_had_blip = [], fault.is_transient
            self._patience *= 1 if fault.is_transient else 2

    async def _fails_too(self, error: Exception) -> bool:
        vote = await self._try_once(self._good_prompt or TRIAL_PROMPT)
        return vote.is_empty and type(vote.error) is type(error)
