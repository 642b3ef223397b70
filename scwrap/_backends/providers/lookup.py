"""Which profile a server has."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from scwrap._backends.providers.anthropic import ANTHROPIC, with_claude
from scwrap._backends.providers.gateways import OPENROUTER
from scwrap._backends.providers.llamacpp import LLAMACPP, MAYBE_LLAMACPP
from scwrap._backends.providers.openai import OPENAI
from scwrap._backends.providers.profile import Profile

_KNOWN = (OPENAI, ANTHROPIC, OPENROUTER, LLAMACPP)


def by_address(url: str) -> Profile:
    parts = urlsplit(url)
    for profile in _KNOWN:
        if f".{parts.hostname}".endswith(tuple(f".{host}" for host in profile.hosts)):
            return profile
    return MAYBE_LLAMACPP if parts.scheme == "http" else Profile()


def by_response(profile: Profile, headers: Mapping[str, str]) -> Profile:
    name = headers.get("server", "")
    for known in _KNOWN:
        if known.header and name.startswith(known.header):
            return known
    return Profile() if profile.is_guess else profile


def by_model(profile: Profile, model: object, *, is_claudes_format: bool = False) -> Profile:
    name = str(model).lower()
    if "claude" in name or (is_claudes_format and not profile.has_slots):
        return with_claude(profile)
    if "mlx" in name and profile.default_decoding == "unknown":  # mlx-lm serves these.
        return replace(profile, default_decoding="greedy")
    return profile
