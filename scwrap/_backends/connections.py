"""HTTP clients that scwrap opens itself: one for each event loop, closed when that loop ends."""

from collections.abc import AsyncGenerator, Callable
from typing import Any

from scwrap._backends.limits import PerLoop


class Connections:
    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._open: PerLoop[list[Any]] = PerLoop(list)

    async def client(self) -> Any:
        held = self._open.get()
        if not held:
            # An event loop has no exit hook, but it does close the async generators left on it.
            lease = _lease(self._connect())
            held += await anext(lease), lease
        return held[0]


async def _lease(client: Any) -> AsyncGenerator[Any, None]:
    async with client:
        yield client
