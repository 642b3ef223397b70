"""`scwrap serve`: a proxy that votes."""

import argparse
import ipaddress
import signal
import socket
from functools import partial
from importlib.util import find_spec
from typing import Any, cast

from scwrap._answers.reader import Reader
from scwrap._api.models import local_max_tokens, local_server
from scwrap._backends.threads import in_thread
from scwrap._cli.arguments import add_vote_flags, options_of
from scwrap._cli.terminal import notice
from scwrap._options import WrapOptions, check


def register(commands: Any) -> None:
    parser = commands.add_parser("serve", help="run a proxy that votes")
    behind = parser.add_mutually_exclusive_group(required=True)
    behind.add_argument("--upstream", metavar="URL", help="the base URL that your client had")
    behind.add_argument("-m", "--model", help="local or local:FILE_OR_HUB_ID, with no key")
    add_vote_flags(parser, n_help="samples for each call; default: until it is settled, up to 40")
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on; default: 127.0.0.1")
    add("--port", type=int, default=8000, help="default: 8000")
    add("--allow-origin", action="append", default=[], metavar="URL", help="a web page's origin")
    add("--allow-host", action="append", default=[], metavar="NAME", help="another name for it")
    add("--max-body", type=float, default=64, metavar="MB", help="default: 64")
    parser.set_defaults(run=run)


async def run(arguments: argparse.Namespace) -> int:
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise ImportError(
            'The proxy needs scwrap\'s `serve` extra. Run `pip install ".[serve]"` in a clone of '
            "scwrap."
        )
    import uvicorn
    from starlette.middleware.cors import CORSMiddleware

    from scwrap._serve.guard import LOOPBACK, Guard
    from scwrap._serve.proxy import Proxy
    from scwrap._serve.upstream import Upstream

    options = cast(WrapOptions, options_of(arguments) | {"answer": arguments.answer})
    check(options, WrapOptions)
    Reader(None, arguments.answer)
    with _listener(arguments.host, arguments.port) as listener:
        if arguments.model:
            local = await in_thread(partial(local_server, arguments.model))
            upstream, cap = Upstream(local.url, local.api_key), local_max_tokens(arguments.model)
        else:
            upstream, cap = Upstream(arguments.upstream), None
        address, port = listener.getsockname()[:2]
        names = {*LOOPBACK, address, *map(str.lower, arguments.allow_host)}
        checks_host = ipaddress.ip_address(address).is_loopback and "*" not in names
        origins = [origin.rstrip("/") for origin in arguments.allow_origin]
        guard = Guard(origins, names if checks_host else None, int(arguments.max_body * 2**20))
        app: Any = Proxy(upstream, options, guard, cap)
        if origins:
            every = ["*"]
            app = CORSMiddleware(app, origins, every, every, expose_headers=every)
        # The access log would show keys that are sent in a query.
        quiet: Any = {"access_log": False, "log_level": "warning", "server_header": False}
        config = uvicorn.Config(app, lifespan="off", ws="none", proxy_headers=False, **quiet)
        server = uvicorn.Server(config)
        # Uvicorn finishes its requests and then sends the signal again, which must not kill us.
        signal.signal(signal.SIGTERM, server.handle_exit)
        shown = f"[{address}]" if ":" in address else address
        notice(f"Voting at http://{shown}:{port}. OpenAI's clients take it with /v1 added.")
        try:
            await server.serve([listener])
        finally:
            await upstream.close()
    return 0


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise OSError(f"Cannot listen on {host}:{port} ({error}). Give another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
