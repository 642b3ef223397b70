"""A wrapped client: a twin of the original with one method replaced.

Every SDK method that makes a completion (`create`, `parse`, `stream`, their raw and beta forms, the
tool runners) ends in `client.post`. Voting there leaves no route out, and leaves argument checks,
response types and stream helpers to the SDK.
"""

import inspect
from functools import cache, cached_property
from typing import Any, TypeVar, Unpack, cast

from scwrap._answers.reader import Reader
from scwrap._backends.hazards import Hazard
from scwrap._backends.sdk import is_async, sdk_of
from scwrap._models import judge_of
from scwrap._options import WrapOptions, check
from scwrap._wrap.background import run_blocking
from scwrap._wrap.once import label, send_once
from scwrap._wrap.request import intercept
from scwrap._wrap.voted import hold_vote, respond

Client = TypeVar("Client")


def wrap(client: Client, **options: Unpack[WrapOptions]) -> Client:
    """Return a twin of an OpenAI or Anthropic client whose completion calls are votes.

    It takes the same arguments and returns the same types, holding the winning sample.
    `result_of(response)` gives the vote. The original is left as it is, and wrapping a twin
    again changes only the options that you name.
    """
    check(options, WrapOptions)
    bare = unwrap(client)
    if sdk_of(bare) is None:
        raise TypeError(
            f"wrap takes an OpenAI or Anthropic client, such as AsyncOpenAI(), not "
            f"{type(bare).__name__}. For any other source, use scwrap.poll."
        )
    if isinstance(client, _Twin):
        options = {**client._scwrap_options, **options}
    # A mistake in these should show here, not at the first call.
    Reader(None, options.get("answer"), options.get("fields"))
    if options.get("judge") != "same":
        judge_of(options)
    return cast(Client, _twin(bare, options))


def unwrap(client: Client) -> Client:
    """Return the original client, for a call that should go once."""
    return cast(Client, client._scwrap_bare) if isinstance(client, _Twin) else client


class _Twin:
    _scwrap_bare: Any
    _scwrap_options: WrapOptions

    def copy(self, **settings: Any) -> Any:
        return _twin(self._scwrap_bare.copy(**settings), self._scwrap_options)

    with_options = copy

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        # The original sends the requests, so a new key or address must reach it.
        if not _is_behaviour(type(self), name):
            setattr(self._scwrap_bare, name, value)

    def _websocket_query_params(self, *args: Any, **kwargs: Any) -> Any:
        Hazard("not_votable", "a WebSocket").warn()
        return self._scwrap_bare._websocket_query_params(*args, **kwargs)


class _AsyncTwin(_Twin):
    async def post(self, path: str, **arguments: Any) -> Any:
        request = intercept(self._scwrap_bare, self._scwrap_options, path, arguments)
        if request is None:
            return await self._scwrap_bare.post(path, **arguments)
        if request.hazard:
            return label(request, request.hazard, await send_once(request, request.hazard))
        return await respond(request, await hold_vote(request))


class _SyncTwin(_Twin):
    def post(self, path: str, **arguments: Any) -> Any:
        request = intercept(self._scwrap_bare, self._scwrap_options, path, arguments)
        if request is None:
            return self._scwrap_bare.post(path, **arguments)
        if request.hazard:
            return label(request, request.hazard, send_once(request, request.hazard))
        return respond(request, run_blocking(hold_vote(request)))


def _twin(bare: Any, options: WrapOptions) -> Any:
    original: type = type(bare)
    kind = _twin_class(original, _AsyncTwin if is_async(bare) else _SyncTwin)
    twin: Any = object.__new__(kind)
    # Cached resources such as `chat` belong to the original, so the twin must make its own.
    state = {name: value for name, value in vars(bare).items() if not _is_behaviour(kind, name)}
    vars(twin).update(state, _scwrap_bare=bare, _scwrap_options=options)
    for name, value in state.items():
        if getattr(value, "_client", None) is bare:  # Cloud clients make theirs in `__init__`.
            vars(twin)[name] = type(value)(twin)
    return twin


@cache
def _twin_class(original: type, mixin: type) -> type:
    return type(original.__name__, (mixin, original), {"__module__": original.__module__})


def _is_behaviour(kind: type, name: str) -> bool:
    member = getattr(kind, name, None)
    return isinstance(member, cached_property) or inspect.isfunction(member)
