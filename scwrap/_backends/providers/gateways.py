"""Gateways, which may answer from a cache of whole responses."""

from scwrap._backends.providers.profile import Profile

OPENROUTER = Profile(
    hosts=("openrouter.ai",), most_samples=1, default_decoding="random", streams_usage=True
)

#: The response header that says HIT or MISS, and the request header that goes past the cache.
RESPONSE_CACHES = {
    "cf-aig-cache-status": {"cf-aig-skip-cache": "true"},
    "x-openrouter-cache-status": {"X-OpenRouter-Cache": "false"},
    "helicone-cache": {"Helicone-Cache-Enabled": "false"},
    "x-portkey-cache-status": {"x-portkey-cache-force-refresh": "true"},
}
