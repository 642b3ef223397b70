"""The command line that the examples share."""

import argparse
import asyncio
from collections.abc import Callable
from typing import NamedTuple

import scwrap


class Task(NamedTuple):
    problems: Callable  # From a count to that many questions with their answers.
    examples: list[tuple[str, str]]
    max_tokens: int  # Enough for working like that of the examples. A model that thinks needs more.


def main(**tasks):
    parser = argparse.ArgumentParser()
    parser.add_argument("--task", choices=tasks, default=next(iter(tasks)))
    parser.add_argument("--model", default="local")
    parser.add_argument("--questions", type=int, default=10)
    parser.add_argument("-n", type=int, default=5, help="samples for each question")
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("--save", help="a file to keep the samples in, and to resume from")
    arguments = parser.parse_args()
    task = tasks[arguments.task]
    evaluation = scwrap.evaluate(
        task.problems(arguments.questions),
        arguments.model,
        n=arguments.n,
        examples=task.examples,
        instruction=None,  # As in the paper, the examples alone show how to answer.
        save=arguments.save,
        progress=True,
        max_tokens=arguments.max_tokens or task.max_tokens,
    )
    print(asyncio.run(evaluation))
