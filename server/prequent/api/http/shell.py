"""Serve the HTTP routes with uvicorn, on the loop that serves gRPC."""

import asyncio
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from prequent.api import streams
from prequent.api.auth import tls
from prequent.api.auth.addresses import Address, to_listen_on
from prequent.api.calls import Calls
from prequent.api.http.routes import build_app
from prequent.errors import InvalidInput
from prequent.service.settings import Settings
from prequent_client.transport.wire import DEFAULT_HTTP_ADDRESS

IDLE_SECONDS = 60
"""How long a connection may take to send the headers of its next request."""
_LONGEST_STOP_SECONDS = 10
"""After this, uvicorn cancels the calls that have outlived their connections."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they belong to whoever runs both shells


class _Connection(HttpToolsProtocol):
    """uvicorn would take any number, and wait for ever for the headers of a request."""

    most: int

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._patience = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)
        if len(self.connections) > self.most:
            transport.abort()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._patience.cancel()
        self._patience = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._patience.cancel()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


class HttpShell:
    def __init__(self, calls: Calls, settings: Settings) -> None:
        """Takes the port. Requests wait there until `start`."""
        wanted = settings.http or DEFAULT_HTTP_ADDRESS
        address = to_listen_on(wanted, "--http", settings, calls.gate.needs_token)
        self._socket = _listen(address, any_port=not settings.http)
        if sys.platform == "linux":  # uvicorn would keep a reply for ever that nobody reads
            patience = round(2_000 * streams.STALL_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, patience)
        scheme = "https" if settings.tls_cert else "http"
        self.url = f"{scheme}://{address.host}:{self._socket.getsockname()[1]}"

        class Connection(_Connection):
            most = settings.max_connections

        config = uvicorn.Config(
            build_app(calls, [address.host, *settings.http_host.replace(",", " ").split()]),
            http=Connection,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=_LONGEST_STOP_SECONDS,
            **tls.for_uvicorn(settings),
        )
        self._server = _Server(config)
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._task = asyncio.create_task(self._server.serve([self._socket]))

    async def stop(self, grace: float) -> None:
        self._server.should_exit = True
        if self._task:
            await asyncio.wait([self._task], timeout=grace)
            # Such as an idle TLS connection, whose client never answers the notice of its closing.
            for connection in list(self._server.server_state.connections):
                connection.transport.abort()
            await self._task
        self._socket.close()


def _listen(address: Address, any_port: bool) -> socket.socket:
    """With `any_port`, a port that is taken gives way to a free one."""
    ip = min(address.resolved(), key=lambda resolved: resolved.version)
    family = socket.AF_INET if ip.version == 4 else socket.AF_INET6
    if any_port:
        with suppress(InvalidInput):
            return _listen(address, any_port=False)
    try:
        return socket.create_server((str(ip), 0 if any_port else address.port), family=family)
    except OSError as error:
        raise InvalidInput(f"cannot listen on {address}: {error.strerror}") from None
