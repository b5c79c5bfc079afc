"""Turns a request away before it is read: a foreign Host or Origin, no token, too large a body."""

import contextlib
import ipaddress
import re
import socket

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from azero.frontends.serving.access import Access

MAX_BODY_BYTES = 2 * 2**20
MAX_SAVED_BYTES = 32 * 2**20  # of the games to save, which take more room as JSON than in a file

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._names = {"localhost", access.host.lower()}
        if not access.is_local:
            self._names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            app = JSONResponse({"error": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if not self._is_own(host):
            return 403, "this server goes by another name: use its address, or give it --host NAME"
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return 403, "another site may not use this server"
        if path.startswith("/api/"):  # the rest is the page's own code, which is no secret
            if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
                return 403, "another site may not use this server"
            if not self._access.admits(headers.get("authorization", "").removeprefix("Bearer ")):
                return 401, "the token is missing or wrong: open the address that azero ui printed"
        if "transfer-encoding" in headers:
            return 411, "a request must state its length"
        limit = MAX_SAVED_BYTES if path == "/api/v1/save" else MAX_BODY_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"that is over the limit of {limit >> 20} MB"
        return None

    def _is_own(self, host: str) -> bool:
        """A foreign site can point a name of its own at this machine, but not an address."""
        if not (found := _HOST.fullmatch(host)):
            return False
        with contextlib.suppress(ValueError):
            address = ipaddress.ip_address(found[1] or found[2])
            return address.is_loopback or not self._access.is_local
        return found[2] in self._names
