"""From `model=` to a source of samples."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from scwrap._backends.additions import TEMPERATURE
from scwrap._backends.base import Backend, ServerBackend
from scwrap._backends.function import FunctionSource
from scwrap._backends.hosted import AnthropicBackend, OpenAIBackend
from scwrap._backends.llamacpp import MAX_TOKENS, LlamaCppBackend
from scwrap._backends.seeds import seed_for
from scwrap._backends.threads import in_thread
from scwrap._messages import Messages
from scwrap._options import ModelOptions
from scwrap._sampling import Judge, Source

if TYPE_CHECKING:
    from scwrap._local import Server

Model: TypeAlias = str | Backend | ServerBackend

# The default local model is small: a reply this long has lost its way, and holds up the vote.
SMALL_MODEL_MAX_TOKENS = 512

_CHOICES = (
    '"openai:NAME", "anthropic:NAME", "llamacpp:URL", "local", "local:FILE_OR_HUB_ID" or a backend '
    "object"
)


def resolve(model: Model) -> ServerBackend:
    """Check `model` at once. Nothing is connected or downloaded until a sample is wanted."""
    if isinstance(model, ServerBackend):
        return model
    if isinstance(model, Backend):
        return _Own(model)
    if not isinstance(model, str):
        raise TypeError(
            f"model must be {_CHOICES}, not {type(model).__name__}. For an SDK client, use "
            "scwrap.wrap(client) or scwrap.OpenAIBackend(NAME, client=client)."
        )
    match model.strip().partition(":"):
        case ("local", _, spec):
            return _Local(spec)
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


def judge_of(options: Mapping[str, Any], same: Judge | None = None) -> Judge | None:
    """`same` asks the vote's own model, where it has one."""
    judge = options.get("judge")
    if judge is None:
        return None
    if judge == "same":
        if same is None:
            raise ValueError(
                'judge="same" needs a model, and poll has none. Pass a model or a function.'
            )
        return same
    if callable(judge) and not isinstance(judge, Backend):

        async def call(question: str) -> Source:
            return FunctionSource(lambda _: judge(question), judge, question, {})

        return call
    return partial(ask_once, resolve(judge))


async def ask_once(backend: ServerBackend, question: str) -> Source:
    messages = [{"role": "user", "content": question}]
    return await backend.source(messages, {}, {"n": 1, "weighting": "majority"})


class _Local(ServerBackend):
    def __init__(self, spec: str) -> None:
        self._spec = spec

    async def start(self) -> None:
        await self._backend()

    async def source(
        self, messages: Messages, params: Mapping[str, Any], options: ModelOptions
    ) -> Source:
        return await (await self._backend()).source(messages, params, options)

    async def _backend(self) -> LlamaCppBackend:
        server = await in_thread(partial(local_server, f"local:{self._spec}"))
        cap = MAX_TOKENS if self._spec else SMALL_MODEL_MAX_TOKENS
        return LlamaCppBackend(server.url, api_key=server.api_key, max_tokens=cap)


class _Own(ServerBackend):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def source(
        self, messages: Messages, params: Mapping[str, Any], options: ModelOptions
    ) -> Source:
        temperature = options.get("temperature")

        def sample(index: int) -> object:
            own = {"temperature": TEMPERATURE if temperature is None else temperature, **params}
            if isinstance(seed := own.get("seed"), int):
                own["seed"] = seed_for(seed, index)
            return self._backend.sample(messages, **own)

        return FunctionSource(sample, self._backend, messages, options)
