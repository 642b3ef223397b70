"""How many of the samples that the stopping rule wants fit in its budgets."""

from collections.abc import Collection
from math import ceil
from typing import Literal

from scwrap._options import Adaptive
from scwrap._sample import Sample
from scwrap._sampling.source import Source, rough_tokens

# The input budget never refuses these: fewer are hardly a vote.
FIRST_SAMPLES = 3

Budget = Literal["input_budget", "token_budget"]


def afford(
    rule: Adaptive, wanted: int, source: Source, landed: Collection[Sample], pending: int
) -> tuple[int, Budget | None]:
    """The number of samples to launch, and the budget that cut it short, if one did.

    Budgets hold before the money is spent: what is pending or wanted is priced like what landed.
    """
    planned = len(landed) + pending
    if planned + wanted <= FIRST_SAMPLES and rule.token_budget is None:
        return wanted, None
    meter, batch = source.meter, source.batch()
    prompt = meter.input_tokens / meter.answered if meter.input_tokens else source.prompt_tokens()
    written = meter.output_tokens or sum(rough_tokens(sample.text) for sample in landed)
    reply = written / max(1, sum(1 for s in landed if s.tokens or s.text or s.tool_calls))

    def exceeded(more: int) -> Budget | None:
        read = prompt * (meter.answered + ceil(pending / batch) + ceil(more / batch))
        total = read + written + reply * (pending + more)
        if rule.token_budget is not None and planned + more > 1 and total > rule.token_budget:
            return "token_budget"
        capped = rule.input_budget is not None and read > rule.input_budget
        return "input_budget" if capped and planned + more > FIRST_SAMPLES else None

    for more in range(1, wanted + 1):
        if budget := exceeded(more):
            return more - 1, budget
    return wanted, None
