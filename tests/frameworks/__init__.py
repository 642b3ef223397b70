"""Real frameworks on wrapped clients and through the proxy. They need the `frameworks` extra."""

import os

# No telemetry, and no look-ups of prices or tokenisers.
os.environ |= {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
}
