"""OpenAI, and its models on Azure."""

from scwrap._backends.providers.profile import Profile

OPENAI = Profile(hosts=("api.openai.com", "openai.azure.com"), default_decoding="random")
