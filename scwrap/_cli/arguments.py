"""The flags that every command shares."""

import argparse
from typing import Any

from scwrap._options import WEIGHTINGS

_PASSED_ON = ("n", "temperature", "max_tokens", "seed", "system", "weighting")
_LIMITS = ("concurrency", "rate_limit", "timeout")


def add_model_flags(parser: argparse.ArgumentParser, *, n_help: str, required: bool = True) -> None:
    add = parser.add_argument
    add(
        "-m",
        "--model",
        action="append",
        required=required,
        help="local, local:FILE_OR_HUB_ID, openai:NAME, anthropic:NAME or llamacpp:URL; "
        "repeat it to share each vote between models",
    )
    add_vote_flags(parser, n_help=n_help)
    add("--max-tokens", type=int, metavar="N", help="the longest that a sample may be")
    add("--seed", type=int, metavar="N", help="for repeatable samples, where the provider can")
    add("--system", metavar="TEXT", help="a system message")


def add_vote_flags(parser: argparse.ArgumentParser, *, n_help: str) -> None:
    add = parser.add_argument
    add("-n", type=int, help=n_help)
    add("--temperature", type=float, metavar="T", help="default: 0.7, where the provider takes one")
    add("--labels", dest="answer", type=_labels, metavar="A,B", help="the only answers that count")
    add("--weighting", choices=WEIGHTINGS, help="default: auto")
    add("--concurrency", type=int, metavar="N", help="the most requests in flight")
    add("--rate-limit", type=float, metavar="N", help="the most requests a minute")
    add("--timeout", type=float, metavar="SECONDS", help="for each vote")


def options_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `complete`. A flag that was not given leaves the library's default."""
    given = {name: vars(arguments).get(name) for name in (*_PASSED_ON, *_LIMITS)}
    return {name: value for name, value in given.items() if value is not None}


def _labels(text: str) -> list[str]:
    return [label.strip() for label in text.split(",") if label.strip()]
