import os
from contextlib import ExitStack

import pytest
from scripted import KEY

import scwrap

TEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """Whatever is in the environment, no test can reach a real provider or use a real key."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        monkeypatch.delenv(name)
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_BASE_URL", "http://127.0.0.1:9")
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)


@pytest.fixture
def serve(monkeypatch):
    """Put a scripted provider on a loopback port, and point the model strings at it."""
    with ExitStack() as servers:

        def start(provider):
            url = servers.enter_context(provider.listening())
            monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
            monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
            return url

        yield start


@pytest.fixture
def llama():
    """A real llama-server with a tiny model, started once."""
    return scwrap.local_server(f"local:{TEST_MODEL}")


@pytest.fixture
def no_waits(monkeypatch):
    """Retry at once."""
    monkeypatch.setattr("scwrap._backends.retries.FIRST_WAIT", 0)
