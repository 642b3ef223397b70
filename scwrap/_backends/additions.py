"""What sampling needs a request to have beyond what the caller sent."""

from scwrap._backends.negotiation import Addition
from scwrap._backends.wire import Body, Format
from scwrap._options import ModelOptions

# The paper's setting for GPT-3.
TEMPERATURE = 0.7


def logprob_additions(
    wire: Format, body: Body, options: ModelOptions, *, llamacpp: bool
) -> dict[str, Addition]:
    params = {} if options.get("weighting") == "majority" else wire.logprob_params(body)
    if not params:
        return {}
    # With weighting="logprob" they go either way, so that a refusal comes before any bill.
    required = options.get("weighting") == "logprob"
    additions = {"logprobs": Addition(params, fallback=params if required else {})}
    if llamacpp and params.get("logprobs") is True and body.get("top_logprobs") is None:
        # It would send twenty alternatives with every token.
        additions["top_logprobs"] = Addition({"top_logprobs": 1}, needs="logprobs")
    return additions


def stream_additions(wire: Format, body: Body, *, pays: bool) -> dict[str, Addition]:
    additions = {}
    if not body.get("stream"):
        if not (pays and wire.allows_stream(body)):
            return {}
        additions["stream"] = Addition({"stream": True})
    own = body.get("stream_options") or {}
    if (wanted := {**own, **wire.stream_options}) != own:
        needs = "stream" if additions else None
        additions["stream_options"] = Addition({"stream_options": wanted}, needs=needs)
    return additions


def marked_for_caching(body: Body) -> bool:
    messages = [x for x in body.get("messages") or () if isinstance(x, dict)]
    lists = [body.get("system"), body.get("tools"), *(x.get("content") for x in messages)]
    blocks = (block for blocks in lists if isinstance(blocks, list) for block in blocks)
    return any(isinstance(x, dict) and x.get("cache_control") for x in (body, *messages, *blocks))
