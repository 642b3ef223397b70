"""`wrap`: an SDK client whose completion calls are votes."""

from typing import TypeVar, Unpack, cast

from scwrap._answers.reader import Reader
from scwrap._api.blocking import run_blocking
from scwrap._api.judges import ask_same_server, judge_of
from scwrap._options import WrapOptions, check
from scwrap._wrap.internals import require_support, sdk_of
from scwrap._wrap.request import Settings
from scwrap._wrap.twin import make_twin, settings_of, unwrap

Client = TypeVar("Client")


def wrap(client: Client, **options: Unpack[WrapOptions]) -> Client:
    """Return a twin of an OpenAI or Anthropic client whose completion calls are votes.

    It takes the same arguments and returns the same types, holding the winning sample.
    `result_of(response)` gives the vote. The original is left as it is, and wrapping a twin
    again changes only the options that you name.
    """
    check(options, WrapOptions)
    bare = unwrap(client)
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
