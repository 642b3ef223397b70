"""The Hugging Face hub: what a repository holds, which GGUF to take, and downloading it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# Best first. Q4_K_M is the usual balance of size and quality, and what llama.cpp itself takes.
_QUANTS = ("Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "Q6_K", "Q8_0", "F16", "BF16")
_PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
# Vision projectors and importance matrices are GGUF files too, but not models.
_NOT_A_MODEL = re.compile(r"mmproj|imatrix(?=\.gguf$)", re.IGNORECASE)


class Repository:
    """A model repository, held at one commit so that its files belong together."""

    def __init__(self, name: str) -> None:
        from huggingface_hub import model_info

        with _explained(name):
            info = model_info(name, timeout=15)
        self.name = name
        self.files = [sibling.rfilename for sibling in info.siblings or ()]
        self._commit = info.sha

    def download(self, files: Sequence[str], folder: Path) -> list[Path]:
        from huggingface_hub import hf_hub_download

        with _explained(self.name):
            return [
                Path(hf_hub_download(self.name, file, revision=self._commit, local_dir=folder))
                for file in files
            ]


def choose_gguf(repo: str, files: Sequence[str], quant: str | None, file: str | None) -> list[str]:
    """Return the files of one model, in order: a single file, or every part of a split one."""
    ggufs = [name for name in files if name.lower().endswith(".gguf")]
    if not ggufs:
        raise ValueError(
            f"{repo} has no GGUF file, and scwrap converts only the SmolLM2 Instruct checkpoints. "
            "Name a repository that holds this model as GGUF (such names often end in '-GGUF'), "
            "or convert it with llama.cpp's convert_hf_to_gguf.py and use 'local:FILE.gguf'."
        )
    # Of two files with one quantisation, the shorter name is the plain variant.
    models = sorted(
        {_parts(name)[0] for name in ggufs if not _NOT_A_MODEL.search(name)},
        key=lambda name: (len(_PART.sub("", name)), name),
    )
    if file:
        matches = [file] if file in ggufs else []
    elif quant:
        matches = _with_quant(models, quant)
    elif len(models) == 1:
        matches = models
    else:
        matches = [name for preferred in _QUANTS for name in _with_quant(models, preferred)]
    if not matches:
        raise ValueError(
            f"{repo} has no {file or quant or 'usual quantisation'}. Write 'local:{repo}/FILE', "
            f"where FILE is one of {sorted(models)}."
        )
    parts = _parts(matches[0])
    if missing := sorted(set(parts) - set(ggufs)):
        raise ValueError(f"{repo} lacks {missing[0]!r}, part of a split model. Name another file.")
    return parts


def _with_quant(models: Sequence[str], quant: str) -> list[str]:
    # Whole names only: F16 is not BF16, and Q6_K is not Q6_K_L.
    pattern = re.compile(rf"(?<![a-z0-9]){re.escape(quant)}(?!\w)", re.IGNORECASE)
    return [name for name in models if pattern.search(name)]


def _parts(name: str) -> list[str]:
    split = _PART.search(name)
    if not split:
        return [name]
    return [_PART.sub(rf"-{i + 1:05}-of-\2", name) for i in range(max(1, int(split[2])))]


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    """Turn the hub's errors into ones that say what to do."""
    from httpx2 import HTTPError
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise PermissionError(
            f"{repo} is gated. Accept its terms on its Hugging Face page, then set HF_TOKEN."
        ) from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise FileNotFoundError(
                f"The Hugging Face hub has no model {repo!r} open to you (HTTP {status}). Check "
                "the spelling, or set HF_TOKEN if it is private. For a file, check its path."
            ) from error
        raise ConnectionError(
            f"The Hugging Face hub answered HTTP {status} for {repo}. Try again later."
        ) from error
    except (HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled) as error:
        raise ConnectionError(
            f"Could not reach the Hugging Face hub for {repo} ({error}). The first use of a model "
            "needs the network; with none, use a file on disk, as in 'local:model.gguf'."
        ) from error
