"""The one sampling loop: launch, collect, stop, cancel."""

from scwrap._sampling.loop import Judge, run
from scwrap._sampling.source import Meter, Source, describe, rough_tokens

__all__ = ["Judge", "Meter", "Source", "describe", "rough_tokens", "run"]
