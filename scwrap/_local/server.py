"""Running `llama-server` on loopback for as long as this process lives, and no longer."""

import atexit
import http.client
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO

from scwrap._terminal import safe

_HOST = "127.0.0.1"
_START_SECONDS = 600  # Room for tens of gigabytes on a slow disk.
_SLOTS = 4
_SLOT_TOKENS = 4096
_TUNABLE = {f"LLAMA_ARG_{name}" for name in ("CTX_SIZE", "N_GPU_LAYERS", "N_PARALLEL", "THREADS")}

_live: set["Server"] = set()


class Server:
    """A `llama-server` with its model loaded. Requests to `url` must carry `api_key`."""

    def __init__(self, program: Path, model: Path) -> None:
        port = _free_port()
        self.url = f"http://{_HOST}:{port}"
        self.api_key = secrets.token_hex(24)
        supervisor = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))]
        command = [str(program), "--model", str(model), "--host", _HOST, "--port", str(port)]
        with tempfile.TemporaryFile() as log:
            # Detached from the terminal, so a Ctrl-C that the program survives does not reach it.
            self._process = subprocess.Popen(
                [*supervisor, *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env=_environment(self.api_key),
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            _live.add(self)
            try:
                problem = self._wait_until_loaded(port)
            except BaseException:
                self.stop()
                raise
            if problem:
                self.stop()
                raise RuntimeError(
                    f"{program} {problem} while loading {str(model)!r}. Check that the file is "
                    "complete, that it fits in memory, and that this llama.cpp is new enough for "
                    f"it. Its log ends:\n{_tail(log).replace(self.api_key, '[key]')}"
                )

    def __repr__(self) -> str:
        return f"Server(url={self.url!r})"

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """End the server, and wait until it is gone."""
        self.release()
        self._process.wait()

    def release(self) -> None:
        """Close this process's end of the supervisor's pipe. The last to close ends the server."""
        _live.discard(self)
        if self._process.stdin:
            self._process.stdin.close()
        self._process.poll()  # Tells a forked child's Popen that it has nothing to wait for.

    def _wait_until_loaded(self, port: int) -> str | None:
        """Return what went wrong, if anything did."""
        deadline = time.monotonic() + _START_SECONDS
        while self.running:
            if _healthy(port):
                return None
            if time.monotonic() > deadline:
                return f"took over {_START_SECONDS} seconds"
            time.sleep(0.03)
        return f"exited with status {self._process.returncode}"


def _environment(api_key: str) -> dict[str, str]:
    """Settings travel as variables: `ps` does not show them, and a build skips any it lacks."""
    slots = os.environ.get("LLAMA_ARG_N_PARALLEL", "")
    defaults = {
        "LLAMA_ARG_N_PARALLEL": str(_SLOTS),
        # With the slot count given, each slot owns a share, so no sample can starve another.
        "LLAMA_ARG_CTX_SIZE": str(_SLOT_TOKENS * (int(slots) if slots.isdecimal() else _SLOTS)),
        "LLAMA_ARG_CACHE_RAM": "0",  # Old prompts would otherwise pile up to 8 GB.
        "LLAMA_ARG_ENDPOINT_SLOTS": "1",
        "LLAMA_ARG_UI": "0",
        "LLAMA_ARG_WEBUI": "0",  # The same, in older builds.
        # Waiting threads spin for 200 ms by default, which wastes the cores of a busy machine.
        "KMP_BLOCKTIME": "200us",
    }
    # Settings meant for the user's own server could swap the model or open this one up.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _TUNABLE or not name.startswith("LLAMA_")
    }
    return defaults | inherited | {"LLAMA_API_KEY": api_key}


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])


def _healthy(port: int) -> bool:
    connection = http.client.HTTPConnection(_HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def _tail(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 8192))
    text = safe(log.read().decode(errors="replace"))
    return "\n".join(text.splitlines()[-15:])


@atexit.register
def _stop_all() -> None:
    for server in list(_live):
        server.stop()


def _release_all() -> None:
    """A forked child lets go of its copy of each pipe, or the servers would outlive the parent."""
    for server in list(_live):
        server.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_all)
