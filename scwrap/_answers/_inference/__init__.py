"""Answers that prose gives without saying so, each read as the kind that was asked for."""

from scwrap._answers._inference._figure import figure, is_calculation
from scwrap._answers._inference._option import option
from scwrap._answers._inference._wording import fact, verdict, yes_or_no
from scwrap._answers._reply import Found, Reply

__all__ = ["inferred", "is_calculation", "option", "verdict", "yes_or_no"]


def inferred(reply: Reply) -> Found | None:
    first, second = (fact, figure) if reply.question.wants_name else (figure, fact)
    kinds = option, verdict, first, second
    return next(filter(None, (kind(reply) for kind in kinds)), None)
