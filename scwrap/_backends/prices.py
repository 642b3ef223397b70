"""What a request costs, from the prices that come with `genai-prices`. Nothing is downloaded."""

from functools import lru_cache, partial
from typing import Any

from scwrap._sampling.bill import Price, RequestRecord

# At an address that we do not know, a name is enough only for a model that nobody else can run.
_CLOSED_MAKERS = ("openai", "anthropic", "google", "x-ai")
_OPEN_MODELS = ("oss", "gemma")


def price_at(url: str, model: object) -> Price:
    """`model` is the one asked for, which stands in if a reply names one that is not known."""
    return partial(_price, url, str(model))


def _price(url: str, asked: str, record: RequestRecord) -> float | None:
    known = _find(url, str(record.model)) or _find(url, asked)
    if known is None:
        return None
    import genai_prices

    tokens, (provider, model) = record.tokens, known
    cached = min(tokens.cache_read, tokens.input)
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=cached,
        cache_write_tokens=min(tokens.cache_write, tokens.input - cached),
        cache_write_1h_tokens=tokens.cache_write_1h or None,
    )
    setting = {"batch": "processing", "fast": "speed"}.get(record.tier or "", "service_tier")
    context: Any = {setting: record.tier} if record.tier else None
    try:
        price = genai_prices.calc_price(usage, model, provider_id=provider, price_context=context)
    except (LookupError, ValueError, Warning):  # Counts that make no sense must not cost a reply.
        return None
    return float(price.total_price)


@lru_cache(maxsize=1024)
def _find(url: str, model: str) -> tuple[str, str] | None:
    """The provider, and the name that it prices `model` by."""
    import genai_prices

    def lookup(name: str, **where: Any) -> str | None:
        try:
            return genai_prices.calc_price(genai_prices.Usage(), name, **where).provider.id
        except LookupError:
            return None

    if url and (provider := lookup(model, provider_api_url=url)):
        return provider, model
    name = model.rpartition("/")[2]  # Gateways put the maker first.
    provider = lookup(name)
    if provider in _CLOSED_MAKERS and not any(word in name for word in _OPEN_MODELS):
        return provider, name
    return None
