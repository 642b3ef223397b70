"""The one retry policy."""

import logging
import random
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from scwrap._backends.faults import Fault, diagnose

if TYPE_CHECKING:
    from tenacity import RetryCallState

log = logging.getLogger("scwrap")

T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_WAIT = 8.0

# Our own generator, so that a program that seeds `random` keeps its sequence.
_jitter = random.Random()


def wait_after(fault: Fault, attempt: int = 1) -> float:
    """Seconds to wait: never less than the server asked, and never in step with other samples."""
    if (asked := fault.retry_after) is not None:
        return asked * _jitter.uniform(1, 1.1)
    return min(FIRST_WAIT * 2.0 ** min(attempt - 1, 10), LONGEST_WAIT) * _jitter.uniform(0.75, 1)


async def retrying(attempt: Callable[[], Awaitable[T]], max_retries: float) -> T:
    """Call the coroutine function `attempt`, again after each fault that may pass."""
    try:
        return await attempt()  # Most succeed, and a policy costs a tenth of a request's CPU.
    except Exception as error:
        unseen = [error]

    async def resume() -> T:
        if unseen:
            raise unseen.pop()
        return await attempt()

    import tenacity

    policy = tenacity.AsyncRetrying(
        # Tenacity catches cancellation too, which must never be retried.
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Exception) and diagnose(error).transient
        ),
        stop=lambda state: state.attempt_number > max_retries,
        wait=lambda state: wait_after(_fault(state), state.attempt_number),
        before_sleep=_announce,
        reraise=True,
    )
    return await policy(resume)


def _fault(state: "RetryCallState") -> Fault:
    error = state.outcome.exception() if state.outcome else None
    assert error is not None
    return diagnose(error)


def _announce(state: "RetryCallState") -> None:
    # The status alone: a server's message may quote the prompt.
    cause = _fault(state).status or "a connection error"
    log.info("Retrying in %.2f s after %s", state.upcoming_sleep, cause)
