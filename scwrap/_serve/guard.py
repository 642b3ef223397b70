"""Which requests the proxy takes. Its upstream may need no key, so a web page must not reach it."""

from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from starlette.requests import Request

LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Above what any provider takes in one completion.
MAX_BODY = 64 * 2**20


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Guard(NamedTuple):
    origins: Collection[str] = ()
    #: The names by which it may be called, or None for any.
    hosts: Collection[str] | None = LOOPBACK
    max_body: int = MAX_BODY

    def check(self, request: Request) -> None:
        origin = request.headers.get("origin")
        is_from_page = origin or request.headers.get("sec-fetch-site", "none") != "none"
        if is_from_page and not (origin in self.origins or (origin and "*" in self.origins)):
            raise Refusal(403, "Web pages may not call this proxy. Start it with --allow-origin.")
        if self.hosts is not None and _name(request.headers.get("host", "")) not in self.hosts:
            raise Refusal(403, "The Host header is not this proxy's. Start it with --allow-host.")
        path = request.scope["raw_path"].decode("latin-1")
        if not path.startswith("/") or ".." in unquote(path).replace("\\", "/").split("/"):
            raise Refusal(400, "The path must start with / and may not hold `..`.")

    async def body(self, request: Request) -> bytes:
        too_large = Refusal(413, f"The body is over {self.max_body:,} bytes. See --max-body.")
        stated = request.headers.get("content-length", "")
        if stated.isdecimal() and int(stated) > self.max_body:
            raise too_large
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
            if len(content) > self.max_body:
                raise too_large
        return bytes(content)


def _name(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
