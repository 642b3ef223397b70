"""Finding `llama-server`, or installing conda-forge's build of it into the cache."""

import asyncio
import shutil
import sys
from pathlib import Path

from scwrap._local.cache import cache_root, ensure
from scwrap._local.setup import notice

_PROGRAM = "Library/bin/llama-server.exe" if sys.platform == "win32" else "bin/llama-server"
_PACKAGE = "llama.cpp >=6000"


def llama_server() -> Path:
    """Return the program on PATH, or else the cached one, installing it if need be."""
    if found := shutil.which("llama-server"):
        return Path(found)
    entry = cache_root() / "llama.cpp"
    return ensure(
        entry / _PROGRAM,
        entry,
        lambda folder, scratch: asyncio.run(_install(folder, scratch, entry)),
    )


async def _install(folder: Path, scratch: Path, final: Path) -> None:
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    gateway = rattler.Gateway(cache_dir=scratch / "index")
    # Hiding the GPU keeps the solver from choosing gigabytes of CUDA libraries.
    system = [
        package
        for package in rattler.VirtualPackage.detect()
        if "cuda" not in package.into_generic().name.normalized
    ]

    async def solve(spec: str) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=system)

    try:
        try:
            records = await solve(f"{_PACKAGE} cpu*")
        except SolverError:  # Not every platform has a build by that name.
            records = await solve(_PACKAGE)
        megabytes = sum(record.size or 0 for record in records) / 1e6
        notice(f"installing llama-server from conda-forge ({megabytes:.0f} MB) into {final}")
        await rattler.install(
            records,
            folder,
            cache_dir=scratch / "packages",
            alternative_target_prefix=final,
            execute_link_scripts=False,
        )
    except SolverError as error:
        raise RuntimeError(
            "conda-forge has no llama.cpp for this system. "
            "Install llama.cpp another way, and put llama-server on PATH."
        ) from error
    except (GatewayError, InstallerError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ConnectionError(
            f"Could not install llama-server from conda-forge ({cause}). Check the network and "
            "the free disk space, or install llama.cpp yourself and put llama-server on PATH."
        ) from error
