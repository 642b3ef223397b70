"""A wrapped client: a twin of the original with one method replaced.

Every SDK method that makes a completion (`create`, `parse`, `stream`, their raw and beta forms, the
tool runners) ends in `client.post`. Voting there leaves no route out, and leaves argument checks,
response types and stream helpers to the SDK.
"""

import inspect
from functools import cache, cached_property
from typing import Any, TypeVar, cast

from scwrap._backends.no_vote import NoVote
from scwrap._sampling.observers import announce
from scwrap._wrap import internals
from scwrap._wrap.once import label, send_once
from scwrap._wrap.request import Settings, intercept
from scwrap._wrap.results import found_on
from scwrap._wrap.transport import is_async
from scwrap._wrap.voted import vote_on

Client = TypeVar("Client")


def original_of(client: Client) -> Client:
    return cast(Client, client._scwrap_bare) if isinstance(client, _Twin) else client


def settings_of(client: object) -> Settings | None:
    return client._scwrap_settings if isinstance(client, _Twin) else None


def make_twin(bare: Any, settings: Settings) -> Any:
    original: type = type(bare)
    state = {name: x for name, x in vars(bare).items() if not _is_behaviour(original, name)}
    # Resources such as `chat` belong to the original, so the twin must make its own. Most are
    # cached properties, but cloud clients make theirs in `__init__`.
    resources = {name: x for name, x in state.items() if internals.client_of(x) is bare}
    mixin = _AsyncTwin if is_async(bare) else _SyncTwin
    twin: Any = object.__new__(_twin_class(original, mixin, frozenset(state.keys() - resources)))
    vars(twin).update(_scwrap_bare=bare, _scwrap_settings=settings)
    vars(twin).update({name: type(resource)(twin) for name, resource in resources.items()})
    return twin


class _Twin:
    _scwrap_bare: Any
    _scwrap_settings: Settings

    def copy(self, **changes: Any) -> Any:
        return make_twin(self._scwrap_bare.copy(**changes), self._scwrap_settings)

    with_options = copy


class _AsyncTwin(_Twin):
    async def post(self, path: str, **arguments: Any) -> Any:
        request = intercept(self._scwrap_bare, self._scwrap_settings, path, arguments)
        if request is None:
            return await self._scwrap_bare.post(path, **arguments)
        if not request.is_wanted:
            return await request.send(request.parse)
        if request.no_vote:
            response = label(request, request.no_vote, await send_once(request, request.no_vote))
            if result := found_on(response):
                await announce(result, request.settings.options)
            return response
        return await request.returned(await vote_on(request))


class _SyncTwin(_Twin):
    def post(self, path: str, **arguments: Any) -> Any:
        request = intercept(self._scwrap_bare, self._scwrap_settings, path, arguments)
        if request is None:
            return self._scwrap_bare.post(path, **arguments)
        if not request.is_wanted:
            return request.send(request.parse)
        if request.no_vote:
            response = label(request, request.no_vote, send_once(request, request.no_vote))
            if result := found_on(response):
                request.settings.run_blocking(announce(result, request.settings.options))
            return response
        return request.returned(self._scwrap_settings.run_blocking(vote_on(request)))


@cache
def _twin_class(original: type, mixin: type, state: frozenset[str]) -> type:
    """The twin has no settings of its own, so a new key or address on either reaches both."""
    members: dict[str, object] = {name: _originals(name) for name in state}
    members[internals.WEBSOCKET_METHOD] = _open_websocket
    return type(original.__name__, (mixin, original), members | {"__module__": original.__module__})


def _originals(name: str) -> property:
    return property(
        lambda twin: getattr(twin._scwrap_bare, name),
        lambda twin, value: setattr(twin._scwrap_bare, name, value),
    )


def _open_websocket(twin: _Twin, *arguments: Any, **named: Any) -> Any:
    NoVote("not_votable", "a WebSocket").warn()
    return getattr(twin._scwrap_bare, internals.WEBSOCKET_METHOD)(*arguments, **named)


def _is_behaviour(kind: type, name: str) -> bool:
    member = getattr(kind, name, None)
    return isinstance(member, cached_property) or inspect.isfunction(member)
