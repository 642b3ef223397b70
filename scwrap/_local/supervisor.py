"""Run a command until it ends or standard input closes. A script: it imports none of scwrap.

The program that wants the command holds the other end of standard input. The operating system
closes that end however the program dies, SIGKILL included, so it needs no signal handler.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading

_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    """Cover the supervisor itself being killed outright. Only Linux offers this."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main(command: list[str]) -> int:
    child = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=sys.stdout,
        stderr=sys.stdout,
        preexec_fn=_die_with_parent if sys.platform == "linux" else None,
    )

    def watch() -> None:
        os.read(0, 1)
        child.kill()  # The server has nothing to save, and a polite stop waits for its requests.

    signal.signal(signal.SIGTERM, lambda *_: child.kill())
    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    return 128 - status if status < 0 else status  # A signal, as a shell reports it.


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
