"""A server's life: start the service and its two shells, keep them going, and stop cleanly."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple, Protocol

from prequent.api.auth import tls
from prequent.api.auth.addresses import Address, to_advertise, to_listen_on
from prequent.api.auth.gate import admin_secret
from prequent.api.calls import Calls
from prequent.api.grpc_shell import GrpcShell
from prequent.errors import PrequentError
from prequent.meters import Meters
from prequent.service.replicas import check_alone
from prequent.service.service import Service
from prequent.service.settings import Settings

_GRACE_SECONDS = 3.0
_REJOIN_SECONDS = 1.0
_logger = logging.getLogger(__name__)


class Endpoints(NamedTuple):
    grpc: str
    """HOST:PORT"""
    http: str | None
    """A URL, or None if HTTP is off."""


class _Shell(Protocol):
    async def start(self) -> None: ...

    async def stop(self, grace: float) -> None: ...


@asynccontextmanager
async def serving(settings: Settings, local_secret: str = "") -> AsyncIterator[Endpoints]:
    """Run a server. On leaving, accepted batches are committed first.

    An embedded server has its `local_secret`, and shares its database with no other.
    """
    # Mistakes that need no database are reported before the slow part of starting.
    Address.parse(settings.listen, "--listen")
    admin_secret(settings)
    tls.check(settings)
    meters = Meters()
    shells: list[_Shell] = []

    async def stop() -> None:
        calls.is_stopping = True
        calls.end_streams()  # /readyz fails from here on
        # The grace period starts only now, so that no long queue can outlast it.
        await calls.service.drain()
        await asyncio.gather(*(shell.stop(_GRACE_SECONDS) for shell in shells))
        await calls.service.close()

    async with AsyncExitStack() as stack:
        calls = Calls(await Service.open(settings, meters), meters, local_secret)
        stack.callback(asyncio.create_task(calls.streams.keep_sweeping()).cancel)
        stack.push_async_callback(stop)
        if local_secret and calls.service.replicas:
            await check_alone(calls.service.store)
        await calls.service.tokens.load()
        address = to_listen_on(settings.listen, "--listen", settings, calls.gate.needs_token)
        shells.append(grpc := GrpcShell(calls, str(address)))
        address, url = address._replace(port=grpc.port), None
        if settings.http != "off":
            from prequent.api.http.shell import HttpShell

            shells.append(http := HttpShell(calls, settings))
            url = http.url
        advertised = to_advertise(address, settings)
        await calls.service.start(advertised)
        for shell in shells:
            await shell.start()
        leaving = asyncio.Event()
        keeper = asyncio.create_task(_keep_joined(calls, advertised, leaving))
        try:
            yield Endpoints(str(address), url)
        finally:
            await grpc.fail_checks()
            leaving.set()
            await keeper


async def _keep_joined(calls: Calls, address: str, leaving: asyncio.Event) -> None:
    """A replica that loses its lease drops all that it holds, and joins again as a new one."""
    while replicas := calls.service.replicas:
        waits = [asyncio.create_task(event.wait()) for event in (replicas.lost, leaving)]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
        if leaving.is_set():
            return
        _logger.warning("this replica lost its lease, and joins again")
        calls.meters.leases_lost.inc()
        calls.end_streams()
        await calls.service.close()
        while not (leaving.is_set() or await _rejoin(calls, address)):
            await asyncio.sleep(_REJOIN_SECONDS)


async def _rejoin(calls: Calls, address: str) -> bool:
    try:
        async with AsyncExitStack() as stack:
            service = await Service.open(calls.service.settings, calls.meters)
            stack.push_async_callback(service.close)
            await service.start(address)
            stack.pop_all()
    except PrequentError as error:
        _logger.warning("this replica could not join: %s", error)
        return False
    calls.use(service)
    return True
