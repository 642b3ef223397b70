"""Anthropic, and Claude on any server."""

from dataclasses import replace

from scwrap._backends.providers.profile import Profile


def with_claude(profile: Profile) -> Profile:
    # Claude may refuse a request to write out its reasoning, and reasons without one.
    return replace(
        profile, shows_working=False, default_decoding="random", cache_marker={"type": "ephemeral"}
    )


ANTHROPIC = with_claude(Profile(hosts=("api.anthropic.com",)))
