"""The loop itself: ask the stopping rule how many samples it wants, until it wants none."""

import warnings
from contextvars import ContextVar
from statistics import fmean

from scwrap._options import FIRST_WAVE, Adaptive, PollOptions
from scwrap._result import Note, StopReason
from scwrap._sampling.budget import afford
from scwrap._sampling.launcher import Launcher
from scwrap._sampling.source import CostCap, History, Source
from scwrap._voting.count import next_step
from scwrap._voting.hedging import SPARE, SPARE_TOGETHER, in_flight
from scwrap._voting.sides import Sides
from scwrap._voting.stopping import FEW, InFlight

DEFAULT_N = Adaptive()
# A sample that is cut off after this many tokens may have met a hard question, and not a low cap.
LONG_CUT_OFF = 2_000
MOST_LONG_CUT_OFFS = 12

#: Set while a source runs the caller's code to draw a sample, which may hold a vote of its own.
outer_source: ContextVar[Source | None] = ContextVar("outer_source", default=None)


async def collect(launcher: Launcher, at_least: int, *, is_awaited: bool) -> StopReason:
    source, inbox, options = launcher.source, launcher.inbox, launcher.inbox.options
    rule = _rule(options, source)
    most = max(rule.max if isinstance(rule, Adaptive) else rule, at_least)
    is_prepared = False
    while True:
        arrived, pending = len(inbox.samples), len(launcher.pending)
        wanted = most - arrived - pending
        reason: StopReason | None = None
        look_again = None
        if launcher.has_copies:
            wanted, reason = 0, "copies"
        elif isinstance(rule, Adaptive) and _is_too_soon(launcher, rule, is_awaited=is_awaited):
            wanted = 0
        elif isinstance(rule, Adaptive) and arrived < rule.max:
            sides = inbox.sides()
            flying, look_again = _in_flight(launcher, sides, rule, is_awaited=is_awaited)
            step = next_step(sides, rule, flying, _most_broken(sides, rule, source.history))
            if isinstance(step, int):
                samples = [read.sample for read in sides.samples]
                wanted, reason = afford(rule, step, source, samples, pending)
            elif arrived >= at_least and not launcher.awaited():
                return _remembered(launcher, step)
            else:
                wanted = 0
        wanted = max(0, wanted, at_least - arrived - pending)
        if isinstance(launcher.lasting_error, CostCap):
            wanted, reason = 0, "max_cost"
        elif launcher.is_failing and (wanted or pending):
            wanted, reason = 0, "error"
        asks_awaited = isinstance(rule, Adaptive) and reason is None and bool(launcher.awaited())
        if (wanted or asks_awaited) and not is_prepared:
            await source.prepare()
            is_prepared = True
        launcher.add(wanted, most)
        if asks_awaited:
            launcher.ask_awaited(most)
        if launcher.is_idle:
            return _remembered(launcher, reason or "complete")
        if not await launcher.wait_for_change(look_again or source.hung_after):
            # Hung requests are worth retrying only while they could change the outcome.
            margin = inbox.sides().margin
            if launcher.is_all_under_way and arrived >= at_least and margin > most - arrived:
                return "settled"


def _rule(options: PollOptions, source: Source) -> int | Adaptive:
    """A vote inside another's sample would multiply the bill, so it draws one unless told to."""
    rule, outer = options.get("n", DEFAULT_N), outer_source.get()
    if outer is None or rule == 1:
        return rule
    if "n" in options:
        text = "Each sample of one vote holds a vote of its own, so their costs multiply."
        warnings.warn(f"scwrap: {text}", stacklevel=1)
    else:
        rule = 1
        text = "A vote inside another vote's sample drew one sample. Give it an n to vote anyway."
    source.inner_notes[Note(text)] = outer.inner_notes[Note(text)] = None
    return rule


def _is_too_soon(launcher: Launcher, rule: Adaptive, *, is_awaited: bool) -> bool:
    """With nobody waiting, a vote is not counted until its first samples are all in."""
    is_first_wave = len(launcher.inbox.samples) + len(launcher.pending) <= FIRST_WAVE
    return bool(launcher.pending) and is_first_wave and not (is_awaited or rule.eager or rule.hedge)


def _in_flight(
    launcher: Launcher, sides: Sides, rule: Adaptive, *, is_awaited: bool
) -> tuple[InFlight, float | None]:
    source = launcher.source
    # Of several models, the quicker one would have more of the samples that count.
    is_one_model = len(launcher.queues) == 1
    hedges = (is_awaited or rule.eager) and is_one_model and not source.has_few_slots
    if not (hedges if rule.hedge is None else rule.hedge) or launcher.awaited():
        return InFlight.frugal(len(launcher.pending)), None
    spare = SPARE if source.samples_per_request() == 1 else SPARE_TOGETHER
    if rule.eager or launcher.first_error:  # A server that is failing needs no more requests.
        spare = 0
    flying, wait = in_flight(sides, launcher.took, launcher.ages(), spare=spare)
    return flying, wait and wait + 1e-4  # So that it has passed, whatever the clock's resolution.


def _most_broken(sides: Sides, rule: Adaptive, history: History) -> int:
    """How many samples to draw while none gives an answer."""
    if sides.ranking or not _are_cut_off(sides):
        return FEW
    if history.answered > history.all_cut_off:
        return rule.max
    is_long = fmean(read.sample.tokens or 0 for read in sides.samples) >= LONG_CUT_OFF
    is_cap_too_low = history.all_cut_off and not history.answered
    return MOST_LONG_CUT_OFFS if is_long and not is_cap_too_low else FEW


def _are_cut_off(sides: Sides) -> bool:
    samples = [read.sample for read in sides.samples if not read.missing]
    return bool(samples) and all(sample.truncated for sample in samples)


def _remembered(launcher: Launcher, reason: StopReason) -> StopReason:
    samples, history = launcher.inbox.samples.values(), launcher.source.history
    if any(read.reading.takes_a_side for read in samples):
        history.answered += 1
    elif any(read.sample.truncated for read in samples):
        history.all_cut_off += 1
    return reason
