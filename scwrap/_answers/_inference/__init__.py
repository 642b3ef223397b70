"""Answers that prose gives without saying so, each read as the kind that was asked for."""

from scwrap._answers._inference._figure import figure, is_calculation
from scwrap._answers._inference._option import option
from scwrap._answers._inference._wording import comparison, echo, fact, verdict
from scwrap._answers._reply import Found, Reply

__all__ = ["inferred", "is_calculation", "option"]


def inferred(reply: Reply) -> Found | None:
    kinds = option, comparison, verdict, figure, fact, echo
    return next(filter(None, (kind(reply) for kind in kinds)), None)
