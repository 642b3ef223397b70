"""The paper's evaluation: draw a pool for each question, then vote on subsets of it."""

from scwrap._evaluation.protocol import Evaluation, evaluate
from scwrap._evaluation.report import Report

__all__ = ["Evaluation", "Report", "evaluate"]
