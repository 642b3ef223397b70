"""Self-consistency for LLM calls: sample several answers and return the one most reach."""

from scwrap._backends.base import Backend
from scwrap._backends.faults import BackendError
from scwrap._backends.hosted import AnthropicBackend, OpenAIBackend
from scwrap._backends.llamacpp import LlamaCppBackend
from scwrap._complete import complete
from scwrap._poll import poll
from scwrap._result import Entry, Result, Usage
from scwrap._sample import Ballot, Sample
from scwrap._stopping import Adaptive
from scwrap._voting import vote
from scwrap._wrap import result_of, unwrap, wrap

__all__ = [
    "Adaptive",
    "AnthropicBackend",
    "Backend",
    "BackendError",
    "Ballot",
    "Entry",
    "LlamaCppBackend",
    "OpenAIBackend",
    "Result",
    "Sample",
    "Usage",
    "complete",
    "poll",
    "result_of",
    "unwrap",
    "vote",
    "wrap",
]
