"""What every set-up step tells the user: that it needs the `local` extra, and what it is doing."""

import sys
from importlib.util import find_spec

_EXTRA = (
    "filelock",
    "gguf",
    "huggingface_hub",
    "ml_dtypes",
    "platformdirs",
    "rattler",
    "safetensors",
)


def require_extra() -> None:
    """Check for the whole extra at once, so that no step fails after another's download."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise ImportError(
            f"Setting up a local model needs scwrap's `local` extra (missing: {', '.join(missing)})"
            '. Run `pip install ".[local]"` in a clone of scwrap.'
        )


def notice(message: str) -> None:
    if sys.stderr is not None:  # With no console, print() would fall back to standard output.
        print(f"scwrap: {message}", file=sys.stderr, flush=True)
