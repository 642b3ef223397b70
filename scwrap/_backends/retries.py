"""The one retry policy."""

import logging
import random
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from scwrap._backends.faults import Fault, diagnose

if TYPE_CHECKING:
    from tenacity import RetryCallState

log = logging.getLogger("scwrap")

T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 8.0

# Our own generator, so that a program that seeds `random` keeps its sequence.
_jitter = random.Random()


class Retries(NamedTuple):
    most: float = 2
    #: If a server asks for a longer wait than this, in seconds, its error is raised at once.
    longest_wait: float = 120.0

    def allow(self, fault: Fault) -> bool:
        return fault.is_transient and (fault.retry_after or 0) <= self.longest_wait


def wait_after(fault: Fault, attempt: int = 1) -> float:
    """Seconds to wait: never less than the server asked, and never in step with other samples."""
    if (asked := fault.retry_after) is not None:
        return asked * _jitter.uniform(1, 1.1)
    backoff = min(FIRST_WAIT * 2.0 ** min(attempt - 1, 10), LONGEST_BACKOFF)
    return backoff * _jitter.uniform(0.75, 1)


async def retrying(
    attempt: Callable[[Fault | None], Awaitable[T]], retries: Retries, on_retry: Callable[[], None]
) -> T:
    """Call `attempt`, again after each fault that may pass. The last call gets the fault before."""
    try:
        return await attempt(None)  # Most succeed, and a policy costs a tenth of a request's CPU.
    except Exception as error:
        unseen = [error]
    faults: list[Fault] = []

    async def resume() -> T:
        if unseen:
            raise unseen.pop()
        return await attempt(faults[-1] if len(faults) >= retries.most else None)

    def may_retry(error: BaseException) -> bool:
        # Tenacity catches cancellation too, which must never be retried.
        faults.append(diagnose(error))
        return isinstance(error, Exception) and retries.allow(faults[-1])

    def announce(state: "RetryCallState") -> None:
        on_retry()
        # The status alone: a server's message may quote the prompt.
        cause = faults[-1].status or "a connection error"
        log.info("Retrying in %.2f s after %s", state.upcoming_sleep, cause)

    import tenacity

    policy = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(may_retry),
        stop=lambda state: state.attempt_number > retries.most,
        wait=lambda state: wait_after(faults[-1], state.attempt_number),
        before_sleep=announce,
        reraise=True,
    )
    return await policy(resume)
