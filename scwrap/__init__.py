"""Self-consistency for LLM calls: sample several answers and return the one most reach."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scwrap._api.complete import complete as complete
    from scwrap._api.complete_sync import complete_sync as complete_sync
    from scwrap._api.many import complete_many as complete_many
    from scwrap._api.models import local_server as local_server
    from scwrap._api.poll import poll as poll
    from scwrap._api.table import complete_table as complete_table
    from scwrap._api.vote import vote as vote
    from scwrap._api.wrap import unwrap as unwrap
    from scwrap._api.wrap import wrap as wrap
    from scwrap._backends.backend import Backend as Backend
    from scwrap._backends.faults import BackendError as BackendError
    from scwrap._backends.llamacpp_backend import LlamaCppBackend as LlamaCppBackend
    from scwrap._evaluation.protocol import evaluate as evaluate
    from scwrap._evaluation.report import Report as Report
    from scwrap._options import Adaptive as Adaptive
    from scwrap._result import Entry as Entry
    from scwrap._result import Result as Result
    from scwrap._result import Usage as Usage
    from scwrap._sample import Ballot as Ballot
    from scwrap._sample import Sample as Sample
    from scwrap._sampling.observers import record as record
    from scwrap._wrap.backends import AnthropicBackend as AnthropicBackend
    from scwrap._wrap.backends import OpenAIBackend as OpenAIBackend
    from scwrap._wrap.results import result_of as result_of
else:
    # Each name is imported on first use, so a program pays only for what it calls.
    _HOMES = {
        "Adaptive": "_options",
        "AnthropicBackend": "_wrap.backends",
        "Backend": "_backends.backend",
        "BackendError": "_backends.faults",
        "Ballot": "_sample",
        "Entry": "_result",
        "LlamaCppBackend": "_backends.llamacpp_backend",
        "OpenAIBackend": "_wrap.backends",
        "Report": "_evaluation.report",
        "Result": "_result",
        "Sample": "_sample",
        "Usage": "_result",
        "complete": "_api.complete",
        "complete_many": "_api.many",
        "complete_sync": "_api.complete_sync",
        "complete_table": "_api.table",
        "evaluate": "_evaluation.protocol",
        "local_server": "_api.models",
        "poll": "_api.poll",
        "record": "_sampling.observers",
        "result_of": "_wrap.results",
        "unwrap": "_api.wrap",
        "vote": "_api.vote",
        "wrap": "_api.wrap",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'scwrap' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"scwrap.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
