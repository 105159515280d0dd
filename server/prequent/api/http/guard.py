"""Keep other sites from driving a server through its user's browser."""

import ipaddress
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prequent.api.http.errors import to_response
from prequent.errors import PermissionDenied, quoted
from prequent.web import CONTENT_SECURITY_POLICY

_HEADERS = {
    "content-security-policy": CONTENT_SECURITY_POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, names: Iterable[str], any_host: Iterable[str]) -> None:
        """`any_host` lists the paths that give nothing away, which a probe may ask by any name."""
        self._app, self._any_host = app, frozenset(any_host)
        self._names = {"localhost", *map(_name_in, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = None if scope["path"] in self._any_host else self._check(Headers(scope=scope))
        app = to_response(PermissionDenied(refusal)) if refusal else self._app
        await app(scope, receive, send_guarded)

    def _check(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # Another site can point a name of its own at this server, but never an IP address.
        if (name := _name_in(host)) not in self._names and not _is_ip(name):
            return f"this server does not answer to {quoted(name)}; allow it with --http-host"
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return f"a page from {quoted(origin)} may not call this server"
        return None


def _name_in(host: str) -> str:
    name, _, port = host.rpartition(":")
    return (name if name and port.isdigit() else host).strip("[]").lower()


def _is_ip(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
