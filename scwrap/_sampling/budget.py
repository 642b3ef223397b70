"""How many of the samples that the stopping rule wants fit in its budgets."""

from collections.abc import Collection
from math import ceil
from typing import Literal

from scwrap._options import Adaptive
from scwrap._sample import Sample
from scwrap._sampling.source import Source, rough_tokens

# The default budgets never refuse these: fewer are hardly a vote.
FIRST_SAMPLES = 3

Budget = Literal["input_budget", "output_budget", "token_budget"]


def afford(
    rule: Adaptive, wanted: int, source: Source, arrived: Collection[Sample], pending: int
) -> tuple[int, Budget | None]:
    """The number of samples to launch, and the budget that cut it short, if one did.

    Budgets hold before the money is spent: what is pending or wanted is priced like what arrived.
    """
    planned = len(arrived) + pending
    if planned + wanted <= FIRST_SAMPLES and rule.token_budget is None:
        return wanted, None
    usage, answered, together = (
        source.bill.usage,
        source.bill.answered,
        source.samples_per_request(),
    )
    is_reported = usage.input_tokens and answered
    prompt = usage.input_tokens / answered if is_reported else source.prompt_tokens()
    written = usage.output_tokens or sum(rough_tokens(sample.text) for sample in arrived)
    reply = written / max(1, sum(1 for s in arrived if s.tokens or s.text or s.tool_calls))

    def exceeded(more: int) -> Budget | None:
        read = prompt * (answered + ceil(pending / together) + ceil(more / together))
        output = written + reply * (pending + more)
        budgets: list[tuple[Budget, float, int | None, int]] = [
            ("token_budget", read + output, rule.token_budget, 1),
            ("input_budget", read, rule.input_budget, FIRST_SAMPLES),
            ("output_budget", output, rule.output_budget, FIRST_SAMPLES),
        ]
        for name, tokens, most, always_allowed in budgets:
            if most is not None and tokens > most and planned + more > always_allowed:
                return name
        return None

    for more in range(1, wanted + 1):
        if budget := exceeded(more):
            return more - 1, budget
    return wanted, None
