"""Running the real `scwrap serve` on a loopback port."""

import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def proxy(*flags, before=""):
    """Yield its process and its address. `before` is code that runs first, in that process."""
    code = f"{before}\nfrom scwrap._cli.main import main\nraise SystemExit(main())"
    command = [sys.executable, "-c", code, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            told = next((line for line in process.stderr if "Voting at" in line), "")
            yield process, re.search(r"http://[\d.]+:\d+", told)[0]
        finally:
            process.terminate()
