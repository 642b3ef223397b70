"""From the command line to a command, and from its errors to an exit status."""

import argparse
import asyncio
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version

from scwrap._cli import ask, batch, evaluation, serve
from scwrap._cli.terminal import complain

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="scwrap", description="Ask a model several times, and take the answer most reach."
    )
    parser.add_argument("--version", action="version", version=version("scwrap-llm"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (ask, evaluation, batch, serve):
        command.register(commands)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A paid answer must not fail to print.
    try:
        status: int = asyncio.run(arguments.run(arguments))
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        complain(error)
        return 1
    return status
