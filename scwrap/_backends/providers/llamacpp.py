"""llama.cpp's `llama-server`."""

from contextlib import suppress

from scwrap._backends.formats.base import Body
from scwrap._backends.providers.profile import Capacity, Fetch, Profile

# Room for what a chat template adds, such as a default system message.
TEMPLATE_TOKENS = 256
# Its smallest context. No token is shorter than a byte.
LEAST_CONTEXT = 256


async def _ask_capacity(fetch: Fetch) -> Capacity:
    props = await fetch("/props", None)
    slots = prompt_tokens = None
    with suppress(ValueError, LookupError, TypeError):  # Behind a proxy there may be no /props.
        slots = int(props["total_slots"])
        prompt_tokens = int(props["default_generation_settings"]["n_ctx"]) - TEMPLATE_TOKENS
    return Capacity(slots, prompt_tokens)


async def _count_tokens(fetch: Fetch, body: Body) -> int | None:
    with suppress(ValueError, LookupError, TypeError):
        if "messages" not in body:
            text = body["prompt"]
        elif any(isinstance(message.get("content"), list) for message in body["messages"]):
            return None  # It may hold images.
        else:
            text = (await fetch("/apply-template", dict(body)))["prompt"]
        return len((await fetch("/tokenize", {"content": text}))["tokens"])
    return None


LLAMACPP = Profile(
    header="llama.cpp",
    default_decoding="random",
    logprob_params={"top_logprobs": 1},  # It would send twenty alternatives with every token.
    needs_stream=True,
    hangs_up_after_stream=True,
    has_slots=True,
    safe_prompt_bytes=LEAST_CONTEXT,
    ask_capacity=_ask_capacity,
    count_tokens=_count_tokens,
)

#: A server on plain HTTP, until its first response.
MAYBE_LLAMACPP = Profile(
    is_guess=True, needs_stream=True, hangs_up_after_stream=True, safe_prompt_bytes=LEAST_CONTEXT
)
