"""From read samples to a result. Pure: no I/O and no asyncio."""

from scwrap._voting._count import count, standing
from scwrap._voting._judge import judge_prompt, read_verdict
from scwrap._voting._paper import Paper, ballot
from scwrap._voting._vote import vote

__all__ = ["Paper", "ballot", "count", "judge_prompt", "read_verdict", "standing", "vote"]
