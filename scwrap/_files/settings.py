"""What makes one run's samples unfit for another: the model, the prompt and the sampling."""

from typing import Any
from urllib.parse import urlsplit

from scwrap._complete import Completer
from scwrap._files.saved import digest
from scwrap._sampling import Source

PLACEHOLDER = "{question}"

# These carry credentials, and a new key must not stand in the way of a resume.
_TRANSPORT = ("extra_headers", "extra_query", "api_key", "headers")


def settings_of(model: object, completer: Completer, source: Source) -> dict[str, Any]:
    """Holds no secret. A parameter that could hold one is recorded as a digest."""
    params = {
        name: value if isinstance(value, int | float) else f"sha256:{digest(value)}"
        for name, value in sorted(completer.params.items())
        if name not in _TRANSPORT and value is not None
    }
    return {
        **_identity(model, source),
        "messages": completer.messages(PLACEHOLDER),
        "temperature": completer.options.get("temperature"),
        **params,
    }


def _identity(model: object, source: Source) -> dict[str, str]:
    if isinstance(model, str) and model.strip().startswith("local"):
        return {"model": model.strip()}  # Its server has a new port each time.
    name = getattr(model, "model", None)
    name = name if isinstance(name, str) else None
    transport = getattr(source, "_transport", None)
    if transport is None:
        return {"model": ":".join(filter(None, [type(model).__qualname__, name]))}
    if isinstance(model, str) and not model.strip().startswith("llamacpp"):
        name = model.strip().partition(":")[2]
    url = urlsplit(transport.url)
    # Some gateways take the key in the path.
    path = url.path.rstrip("/")
    path = path if path in ("", "/v1") else f"/sha256:{digest(path)}"
    return {"model": name or "llamacpp", "server": url.netloc.rpartition("@")[2] + path}
