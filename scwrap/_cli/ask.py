"""`scwrap ask`: one question, and the vote on it."""

import argparse
import json
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

from rich.table import Table
from rich.text import Text

from scwrap._api.complete import Completer
from scwrap._backends.faults import BackendError
from scwrap._cli.arguments import add_model_flags, options_of
from scwrap._cli.terminal import billed, console, literal, notice, progress
from scwrap._result import Result, as_json
from scwrap._sample import Ballot
from scwrap._terminal import one_line

BAR_WIDTH = 30
MOST_BARS = 12


def register(commands: Any) -> None:
    parser = commands.add_parser("ask", help="vote on one question")
    parser.add_argument("question", help="the question, or - to read it from standard input")
    add_model_flags(parser, n_help="samples to draw; default: until the vote is settled, up to 40")
    parser.add_argument("--json", action="store_true", help="print the whole result as JSON")
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> int:
    question = sys.stdin.read() if arguments.question == "-" else arguments.question
    completer = Completer(arguments.model, arguments.answer, options_of(arguments))
    completer.messages(question)  # An empty question is refused before anything is downloaded.
    for backend in completer.backends:
        with suppress(BackendError):  # The vote meets it again, and may have another model.
            await backend.start()
    is_mix = len(completer.backends) > 1
    with progress() as bar:
        task = bar.add_task("", total=arguments.n)

        def report(sample: Ballot) -> None:
            said = (
                f"{'no answer' if sample.weight else 'no vote'} ({sample.reason})"
                if sample.reason
                else _shown(sample.answer)
            )
            model = f" ({one_line(sample.model, 60)})" if sample.model and is_mix else ""
            notice(f"path {sample.index + 1}{model}: {one_line(said, 100)}")
            bar.advance(task)

        result = (await completer.vote(question, {"on_sample": report})).result_or_raise()
    for note in result.notes:
        notice(f"note: {note}")
    notice(f"It took {billed(result.usage)}.")
    if arguments.json:
        print(result.to_json(indent=2))
    else:
        _show(result)
    return 0


def _show(result: Result[Any]) -> None:
    out = console()
    if result.answer is not None:
        summary = f"  ({result.agreement:.0%} agree, confidence {min(result.confidence, 0.99):.0%}"
        summary += ", tied)" if result.tied else ")"
        out.print(
            Text.assemble("\nAnswer: ", literal(_shown(result.answer), "bold green"), summary)
        )
        out.print("", _bars(result, "#" if out.options.ascii_only else "█"), sep="\n")
        title = "Winning path"
    elif result.declined:
        title = f"Most of the {len(result.samples)} samples declined. One of them"
    elif result.method in ("central", "judge"):
        title = f"The replies are open-ended. The most typical of {len(result.samples)}"
    else:
        reasons = Counter(sample.reason for sample in result.samples)
        told = ", ".join(f"{count} {one_line(why)}" for why, count in reasons.most_common())
        title = f"No sample gave an answer ({told}). One of them"
    out.print(literal(f"\n{title}:", "bold"))
    out.print(literal(result.text.strip()), soft_wrap=True)


def _bars(result: Result[Any], block: str) -> Table:
    table = Table.grid(padding=(0, 2))
    top = max(entry.weight for entry in result.tally) or 1
    for place, entry in enumerate(result.tally[:MOST_BARS]):
        bar = block * max(1, round(BAR_WIDTH * entry.weight / top))
        weight = f", weight {entry.weight:.2f}" if result.weighting != "majority" else ""
        table.add_row(
            literal(one_line(_shown(entry.answer), 24)),
            Text(bar, "dim" if place else "green"),
            f"{entry.count} of {len(result.samples)}{weight}",
        )
    others = sum(entry.count for entry in result.tally[MOST_BARS:])
    silent = len(result.samples) - sum(entry.count for entry in result.tally)
    for label, count in (("others", others), ("no vote", silent)):
        if count:
            table.add_row(Text(label, "italic"), "", f"{count} of {len(result.samples)}")
    return table


def _shown(answer: object) -> str:
    if answer is None:
        return "no answer"
    return answer if isinstance(answer, str) else json.dumps(as_json(answer), ensure_ascii=False)
