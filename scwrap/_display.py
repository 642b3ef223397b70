"""A result as HTML, for notebooks. Whatever a model wrote is escaped."""

from __future__ import annotations

import json
from html import escape
from typing import TYPE_CHECKING, Any

from scwrap._sample import Ballot

if TYPE_CHECKING:
    from scwrap._result import Result

MOST_BARS = 12
MOST_PATHS = 40
LONGEST_PATH = 4_000  # Characters.

# Styles are inline and inherit the text's colour, so they suit any theme and outlive sanitisers.
_QUIET = "opacity:.7"
_CELL = "padding:2px 10px 2px 0;text-align:left;background:none;border:0"
_TABLE = "margin:8px 0;border:0;width:auto;table-layout:auto;color:inherit;font:inherit"
_PATH = "white-space:pre-wrap;overflow-wrap:anywhere;margin:2px 0 8px;padding-left:10px"
_WINNER, _OTHER = "#0072b2", "#9aa5b1"


def html(result: Result[Any]) -> str:
    notes = "".join(f'<div style="{_QUIET}">Note: {_text(note)}</div>' for note in result.notes)
    parts = _headline(result), _chart(result), notes, _paths(result)
    return f'<div class="tex2jax_ignore" style="max-width:46em">{"".join(parts)}</div>'


def _text(value: object, longest: int = 300) -> str:
    if hasattr(value, "model_dump_json"):
        value = value.model_dump_json()
    elif isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    text = str(value).encode(errors="replace").decode()
    if len(text) > longest:  # A path's conclusion is at its end.
        text = f"{text[: longest // 2]} […] {text[-longest // 2 :]}"
    # A notebook reads what stands between two dollar signs in one text node as TeX.
    return escape(text).replace("$", "<span>$</span>")


def _headline(result: Result[Any]) -> str:
    facts = [f"{len(result.samples):,} sample{'s' * (len(result.samples) != 1)}"]
    if result.answer is None:
        title = "Open-ended replies" if result.method in ("central", "judge") else "No answer"
        title = "Declined" if result.declined else title
    else:
        title = _text(result.answer)
        sure = "over 99%" if result.confidence > 0.99 else f"{result.confidence:.0%}"
        facts = [f"{result.agreement:.0%} agree", f"confidence {sure}", *facts]
    facts += ["tied"] * result.tied
    if result.stop_reason != "complete":
        facts.append(f"stopped: {result.stop_reason.replace('_', ' ')}")
    return (
        f'<div style="font-size:1.3em;font-weight:600;overflow-wrap:anywhere">{title}</div>'
        f'<div style="{_QUIET}">{" · ".join(facts)}</div>'
    )


def _chart(result: Result[Any]) -> str:
    if not result.tally:
        return ""
    top = max(entry.weight for entry in result.tally) or 1
    rows = []
    for place, entry in enumerate(result.tally[:MOST_BARS]):
        weight = "" if result.weighting == "majority" else f", weight {entry.weight:.2f}"
        bar = (
            f'<div style="width:{200 * entry.weight / top:.0f}px;min-width:2px;height:14px;'
            f'background:{_OTHER if place else _WINNER}"></div>'
        )
        label = "<i>no answer</i>" if entry.answer is None else _text(entry.answer, 80)
        rows.append((label, bar, (_votes(entry.count) + weight).replace(" ", "&nbsp;")))
    if others := sum(entry.count for entry in result.tally[MOST_BARS:]):
        rows.append(("<i>others</i>", "", _votes(others)))
    if silent := len(result.samples) - sum(entry.count for entry in result.tally):
        rows.append(("<i>no vote</i>", "", f"{silent:,}"))
    cells = ("".join(f'<td style="{_CELL}">{cell}</td>' for cell in row) for row in rows)
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in cells)
    return f'<table style="{_TABLE}">{body}</table>'


def _votes(count: int) -> str:
    return f"{count:,} vote{'s' * (count != 1)}"


def _paths(result: Result[Any]) -> str:
    best = result.samples[result.winner]
    rest = [sample for sample in result.samples if sample is not best]
    shown = "".join(_path(sample, _OTHER) for sample in rest[:MOST_PATHS])
    if len(rest) > MOST_PATHS:
        shown += f'<div style="{_QUIET}">{len(rest) - MOST_PATHS:,} more are in .samples</div>'
    summary = f'<summary style="cursor:pointer">Other paths ({len(rest):,})</summary>'
    return _path(best, _WINNER) + (f"<details>{summary}{shown}</details>" if rest else "")


def _path(sample: Ballot, colour: str) -> str:
    said = (
        f"no {'answer' if sample.weight else 'vote'} ({_text(sample.reason)})"
        if sample.reason
        else _text(sample.answer, 80)
    )
    calls = [f"{call.name}({call.arguments})" for call in sample.tool_calls]
    text = _text("\n".join([sample.text, *calls]).strip(), LONGEST_PATH)
    return (
        f'<div style="{_QUIET};font-size:.9em;margin-top:8px">Path {sample.index + 1}: {said}</div>'
        f'<div style="{_PATH};border-left:3px solid {colour}">{text}</div>'
    )
