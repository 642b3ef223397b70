"""Working through the OpenAI and Anthropic SDKs' clients, async or not."""
