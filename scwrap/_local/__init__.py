"""A model on this machine with no set-up: what `model="local"` stands for."""

import os
import threading
from pathlib import Path

from scwrap._local.install import llama_server
from scwrap._local.models import locate
from scwrap._local.server import Server

__all__ = ["Server", "serve"]

# Keyed by file, so that two ways of naming a model share its server.
_servers: dict[Path, Server] = {}
_locks: dict[str | Path, threading.Lock] = {}


def serve(spec: str) -> Server:
    """Return this process's server for a model, fetching and starting whatever is missing.

    `spec` is what follows "local:", or "" for the default model. Blocks until the model is
    loaded, and is safe to call from any number of threads.
    """
    with _locks.setdefault(spec, threading.Lock()):
        # In this order, a mistake in the spec is reported before any large download.
        fetch = locate(spec)
        program = llama_server()
        model = fetch()
    with _locks.setdefault(model, threading.Lock()):
        if model in _servers and not _servers[model].running:
            _servers.pop(model).stop()
        if model not in _servers:
            _servers[model] = Server(program, model)
        return _servers[model]


def _start_afresh() -> None:
    """A forked child owns no server, and has none of the threads that held the locks."""
    _servers.clear()
    _locks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
