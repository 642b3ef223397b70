"""Text to answer, and answer to key. Pure: no I/O and no voting."""

from scwrap._answers._prompts import turns
from scwrap._answers._reader import Reader
from scwrap._answers._reading import Grade, Reading

__all__ = ["Grade", "Reader", "Reading", "turns"]
