"""Self-consistency for LLM calls: sample several answers and return the one most reach."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scwrap._api.vote import vote as vote
    from scwrap._backends.base import Backend as Backend
    from scwrap._backends.faults import BackendError as BackendError
    from scwrap._backends.hosted import AnthropicBackend as AnthropicBackend
    from scwrap._backends.hosted import OpenAIBackend as OpenAIBackend
    from scwrap._backends.llamacpp import LlamaCppBackend as LlamaCppBackend
    from scwrap._complete import complete as complete
    from scwrap._evaluation import Report as Report
    from scwrap._evaluation import evaluate as evaluate
    from scwrap._many import complete_many as complete_many
    from scwrap._models import local_server as local_server
    from scwrap._options import Adaptive as Adaptive
    from scwrap._poll import poll as poll
    from scwrap._result import Entry as Entry
    from scwrap._result import Result as Result
    from scwrap._result import Usage as Usage
    from scwrap._sample import Ballot as Ballot
    from scwrap._sample import Sample as Sample
    from scwrap._wrap import result_of as result_of
    from scwrap._wrap import unwrap as unwrap
    from scwrap._wrap import wrap as wrap
else:
    # Each name is imported on first use, so a program pays only for what it calls.
    _HOMES = {
        "Adaptive": "_options",
        "AnthropicBackend": "_backends.hosted",
        "Backend": "_backends.base",
        "BackendError": "_backends.faults",
        "Ballot": "_sample",
        "Entry": "_result",
        "LlamaCppBackend": "_backends.llamacpp",
        "OpenAIBackend": "_backends.hosted",
        "Report": "_evaluation",
        "Result": "_result",
        "Sample": "_sample",
        "Usage": "_result",
        "complete": "_complete",
        "complete_many": "_many",
        "evaluate": "_evaluation",
        "local_server": "_models",
        "poll": "_poll",
        "result_of": "_wrap",
        "unwrap": "_wrap",
        "vote": "_api.vote",
        "wrap": "_wrap",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'scwrap' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"scwrap.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
