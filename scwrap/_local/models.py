"""From what follows "local:" to a GGUF file on disk."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from scwrap._local.cache import cache_root, ensure
from scwrap._local.hub import Repository, choose_gguf
from scwrap._local.setup import notice, require_extra

DEFAULT = "HuggingFaceTB/SmolLM2-360M-Instruct"

_CONVERTIBLE = {
    repo.lower(): repo
    for repo in (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B"))
}
_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_HUB_ID = re.compile(
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?::(?P<quant>[\w.-]+)|/(?P<file>.+\.gguf))?",
    re.ASCII | re.IGNORECASE,
)


def locate(spec: str) -> Callable[[], Path]:
    """Check that `spec` names a model, and return the function that fetches its file.

    The check is quick. Every large download is left to the function.
    """
    spec = spec or DEFAULT
    path = Path(os.path.expanduser(spec))  # noqa: PTH111  (pathlib's raises for an unknown user)
    if path.is_file():
        return _on_disk(path)
    if spec.lower() in _CONVERTIBLE:
        return _converted(_CONVERTIBLE[spec.lower()])
    hub = _HUB_ID.fullmatch(spec)
    # "models/a.gguf" has the shape of a hub id, and so has "models/small/a.gguf".
    if hub and not (spec.lower().endswith(".gguf") and (not hub["file"] or path.parent.is_dir())):
        return _downloaded(hub["repo"], hub["quant"], hub["file"])
    if path.is_dir():
        raise ValueError(f"{spec!r} is a folder. Name a .gguf file, as in 'local:model.gguf'.")
    raise FileNotFoundError(
        f"There is no model file {str(path.absolute())!r}. After 'local:', give the path of a "
        ".gguf file, or a Hugging Face id of the form 'owner/repo'."
    )


def _on_disk(path: Path) -> Callable[[], Path]:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ValueError(
                f"{str(path)!r} is not a GGUF file. Download the model again in GGUF format, "
                "or convert it with llama.cpp's convert_hf_to_gguf.py."
            )
    # Links are not followed: the parts of a split model are found by name.
    return path.absolute


def _converted(repo: str) -> Callable[[], Path]:
    entry = cache_root() / "models" / repo.replace("/", "--")
    model = entry / f"{repo.partition('/')[2]}-Q8_0.gguf"
    if model.is_file():
        return lambda: model
    require_extra()
    repository = Repository(repo)

    def build(folder: Path, scratch: Path) -> None:
        from scwrap._local.convert import convert

        notice(f"downloading {repo} into {entry}")
        repository.download(_CHECKPOINT_FILES, scratch)
        notice(f"converting {repo} to GGUF")
        convert(scratch, folder / model.name)

    return lambda: ensure(model, entry, build)


def _downloaded(repo: str, quant: str | None, file: str | None) -> Callable[[], Path]:
    models = cache_root() / "models"
    # Remembers which file was chosen, so that the next start need not ask the hub.
    choice = cache_root() / "choices" / _digest(f"{repo}:{quant}:{file}")
    if choice.is_file() and (known := models / choice.read_text("utf-8")).is_file():
        return lambda: known
    require_extra()
    repository = Repository(repo)
    parts = choose_gguf(repo, repository.files, quant, file)
    entry = models / f"{repo.replace('/', '--')}--{_digest(parts[0])}"

    def build(folder: Path, scratch: Path) -> None:
        notice(f"downloading {parts[0]!r} from {repo} into {entry}")
        for part in repository.download(parts, scratch):
            _on_disk(part)
            part.rename(folder / part.name)

    def fetch() -> Path:
        model = ensure(entry / Path(parts[0]).name, entry, build)
        choice.parent.mkdir(exist_ok=True)
        # If this write is cut short it names no file, and the choice is made again.
        choice.write_text(str(model.relative_to(models)), "utf-8")
        return model

    return fetch


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
