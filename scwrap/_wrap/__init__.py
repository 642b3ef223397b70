"""The drop-in: an SDK client whose completion calls are votes."""

from scwrap._wrap.client import unwrap, wrap
from scwrap._wrap.results import result_of

__all__ = ["result_of", "unwrap", "wrap"]
