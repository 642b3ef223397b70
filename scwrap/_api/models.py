"""From `model=` to a backend."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from scwrap._backends.backend import About, Backend, BaseBackend, Call, OwnBackend
from scwrap._backends.formats.base import Json
from scwrap._backends.limits import LimitedSource
from scwrap._backends.llamacpp_backend import MAX_TOKENS, LlamaCppBackend, schema_format
from scwrap._backends.threads import in_thread
from scwrap._wrap.backends import AnthropicBackend, OpenAIBackend

if TYPE_CHECKING:
    from scwrap._local import Server

OneModel: TypeAlias = str | Backend | BaseBackend
#: Several models share a vote.
Model: TypeAlias = OneModel | Sequence[OneModel]

# The default local model is small: a reply this long has lost its way, and holds up the vote.
SMALL_MODEL_MAX_TOKENS = 512

_CHOICES = (
    '"openai:NAME", "anthropic:NAME", "llamacpp:URL", "local", "local:FILE_OR_HUB_ID" or a backend '
    "object"
)


def resolve_all(model: Model) -> list[BaseBackend]:
    models = model if isinstance(model, list | tuple) else [model]
    if not models:
        raise ValueError(f"model is an empty list. Give one or more of {_CHOICES}.")
    return list(map(resolve, models))


def names_of(backends: Sequence[BaseBackend]) -> list[str | None]:
    """Names that tell the models of one vote apart, for those that have a name."""
    names = [backend.model for backend in backends]
    return [
        f"{name} ({place + 1})" if name and names.count(name) > 1 else name or None
        for place, name in enumerate(names)
    ]


def resolve(model: object) -> BaseBackend:
    """Check `model` at once. Nothing is connected or downloaded until a sample is wanted."""
    if isinstance(model, BaseBackend):
        return model
    if isinstance(model, Backend):
        return OwnBackend(model)
    if not isinstance(model, str):
        raise TypeError(
            f"model must be {_CHOICES}, not {type(model).__name__}. For an SDK client, use "
            "scwrap.wrap(client) or scwrap.OpenAIBackend(NAME, client=client)."
        )
    match model.strip().partition(":"):
        case ("local", _, _):
            return _Local(model.strip())
        case ("openai", _, name) if name:
            return OpenAIBackend(name)
        case ("anthropic", _, name) if name:
            return AnthropicBackend(name)
        case ("llamacpp", _, url):
            return LlamaCppBackend(url)
    raise ValueError(f"Unknown model {model!r}. Use {_CHOICES}.")


def local_server(model: str = "local") -> "Server":
    """Start the server behind a local model, for a client of your own: it has `url` and `api_key`.

    Blocks until the model is loaded. The server ends when this process does.
    """
    from scwrap._local import serve

    kind, _, spec = model.partition(":")
    if kind != "local":
        raise ValueError(f'model must be "local" or "local:FILE_OR_HUB_ID", not {model!r}.')
    return serve(spec)


def local_max_tokens(model: str) -> int:
    return MAX_TOKENS if model.partition(":")[2] else SMALL_MODEL_MAX_TOKENS


class _Local(BaseBackend):
    def __init__(self, model: str) -> None:
        self.model = model

    async def start(self) -> About:
        about = await (await self._backend()).start()
        return about._replace(identity={"model": self.model})  # Its port is new each time.

    async def source(self, call: Call) -> LimitedSource:
        return await (await self._backend()).source(call)

    def structured_output(self, record: Any) -> Json:
        return schema_format(record)

    async def _backend(self) -> LlamaCppBackend:
        server = await in_thread(partial(local_server, self.model))
        cap = local_max_tokens(self.model)
        return LlamaCppBackend(server.url, api_key=server.api_key, max_tokens=cap)
