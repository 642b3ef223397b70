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
        total = read + written + reply * (pending + more)
        if rule.token_budget is not None and planned + more > 1 and total > rule.token_budget:
            return "token_budget"
        capped = rule.input_budget is not None and read > rule.input_budget
        return "input_budget" if capped and planned + more > FIRST_SAMPLES else None

    for more in range(1, wanted + 1):
        if budget := exceeded(more):
            return more - 1, budget
    return wanted, None
