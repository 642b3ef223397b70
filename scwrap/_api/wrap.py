"""`wrap`: an SDK client whose completion calls are votes."""

from functools import partial
from typing import TypeVar, Unpack, cast

from scwrap._answers.reader import Reader
from scwrap._api.blocking import run_blocking
from scwrap._api.judges import ask_same_server, judge_of
from scwrap._options import WrapOptions, check
from scwrap._wrap.internals import require_support, sdk_of
from scwrap._wrap.langchain import is_langchain, with_clients
from scwrap._wrap.request import Settings
from scwrap._wrap.twin import make_twin, original_of, settings_of

Client = TypeVar("Client")


def wrap(client: Client, **options: Unpack[WrapOptions]) -> Client:
    """Return a twin of an OpenAI or Anthropic client whose completion calls are votes.

    LangChain's `ChatOpenAI` and `ChatAnthropic` can be wrapped too. A twin takes the same arguments
    and returns the same types, holding the winning sample. `result_of(response)` gives the vote.
    The original is left as it is, and wrapping a twin again changes only the options you name.
    """
    check(options, WrapOptions)
    if is_langchain(client):
        return cast(Client, with_clients(client, partial(wrap, **options), votes=True))
    bare = original_of(client)
    if sdk_of(bare) is None:
        raise TypeError(
            f"wrap takes an OpenAI or Anthropic client, such as AsyncOpenAI(), not "
            f"{type(bare).__name__}. For any other source, use scwrap.poll."
        )
    require_support(bare)
    if before := settings_of(client):
        options = {**before.options, **options}
    # A mistake in these should show here, not at the first call.
    Reader(None, options.get("answer"), options.get("fields"))
    settings = Settings(options, judge_of(options, same=ask_same_server), run_blocking)
    return cast(Client, make_twin(bare, settings))


def unwrap(client: Client) -> Client:
    """Return the original client, for a call that should go once."""
    if is_langchain(client):
        return cast(Client, with_clients(client, original_of, votes=False))
    return original_of(client)
