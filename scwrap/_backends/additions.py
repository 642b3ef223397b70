"""What a vote needs a request to have beyond what the caller sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scwrap._backends.formats.base import Body, Format, Json
from scwrap._backends.providers.profile import Profile


@dataclass(frozen=True, slots=True)
class Addition:
    params: Mapping[str, Any]
    #: If it is the caller's own argument, the other way to say it. Then only a refusal that names
    #: it makes a change.
    alternative: Mapping[str, Any] = field(default_factory=dict)
    #: What the result should say when it is made.
    note: str | None = None


def temperature_addition(body: Body, temperature: float) -> Addition:
    note = f"The temperature of 0 became {temperature:g}, so that the samples can differ."
    return Addition(
        {"temperature": temperature}, note=note if body.get("temperature") == 0 else None
    )


def logprob_params(wire: Format, profile: Profile, body: Body) -> Json:
    params = wire.logprob_params(body)
    if params.get("logprobs") is True:
        params |= {name: x for name, x in profile.logprob_params.items() if body.get(name) is None}
    return params


def stream_additions(wire: Format, profile: Profile, body: Body) -> dict[str, Addition]:
    own = body.get("stream_options") or {}
    wanted = {**own, **wire.stream_options}
    options = {} if wanted == own or profile.streams_usage else {"stream_options": wanted}
    if body.get("stream"):
        return {"stream_options": Addition(options)} if options else {}
    if wire.allows_stream(body):
        return {"stream": Addition({"stream": True} | options)}
    return {}
