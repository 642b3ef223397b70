"""Self-consistency for LLM calls: sample several answers and return the one most reach."""

from scwrap._result import Entry, Result, Usage
from scwrap._sample import Ballot, Sample
from scwrap._stopping import Adaptive
from scwrap._voting import vote

__all__ = ["Adaptive", "Ballot", "Entry", "Result", "Sample", "Usage", "vote"]
