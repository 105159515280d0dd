"""The one path that every call takes, from gRPC or HTTP: route it, handle it and count it."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import cache
from typing import Any

from prequent.api.caller import Caller
from prequent.api.forwarding import Forwarder
from prequent.api.handlers import Handlers
from prequent.api.methods import Method
from prequent.api.status import code_of, safe
from prequent.errors import NotFound
from prequent.meters import Meters
from prequent.service.replicas import OwnedElsewhere, Peer
from prequent.service.service import Service

_MOST_HOPS = 2
"""One to the owner, and one more if the model has just moved."""


class Calls:
    """`incoming` is a request, or an async iterator of them. Replies are serialised, and every
    error that comes out is a PrequentError.
    """

    def __init__(self, service: Service, meters: Meters) -> None:
        self.meters, self._forwarder = meters, Forwarder()
        self._counter, self._timer = cache(meters.calls.labels), cache(meters.call_seconds.labels)
        self.use(service)

    def use(self, service: Service) -> None:
        self.service, self._handlers = service, Handlers(service)

    def end_streams(self) -> None:
        self._handlers.end_streams()

    async def reply(self, method: Method, incoming: Any, caller: Caller) -> bytes:
        started = time.perf_counter()
        try:
            incoming, peer = await self._route(method, incoming, caller)
            if peer:
                reply = await self._forwarder.reply(peer, method, incoming, caller)
            else:
                reply = _serialised(await getattr(self._handlers, method.name)(incoming))
        except (Exception, asyncio.CancelledError) as error:
            raise self._failed(method, error) from None
        self._counter(method.name, "OK").inc()
        self._timer(method.name).observe(time.perf_counter() - started)
        return reply

    async def replies(
        self, method: Method, incoming: Any, caller: Caller
    ) -> AsyncGenerator[bytes, None]:
        try:
            incoming, peer = await self._route(method, incoming, caller)
            if peer:
                answers = self._forwarder.replies(peer, method, incoming, caller)
            else:
                answers = getattr(self._handlers, method.name)(incoming)
            async with aclosing(answers):
                async for answer in answers:
                    yield _serialised(answer)
        except (Exception, asyncio.CancelledError, GeneratorExit) as error:
            raise self._failed(method, error) from None
        self._counter(method.name, "OK").inc()

    async def _route(
        self, method: Method, incoming: Any, caller: Caller
    ) -> tuple[Any, Peer | None]:
        """The requests, and the replica to pass them to if their model is not this one's."""
        replicas, first = self.service.replicas, incoming
        if replicas is None or caller.hops >= _MOST_HOPS:
            return incoming, None
        if method.takes_stream:
            first = await anext(incoming, None)
            incoming = _prepended(first, incoming)
        if first is None or not (name := method.model_of(first)):
            return incoming, None
        is_known = not caller.hops and name not in self.service.hosts
        peer = replicas.lately_seen.get(name) if is_known else None
        try:
            if peer is None:
                await self.service.host(name)
        except NotFound:
            pass  # the handler says so, or creates the model
        except OwnedElsewhere as elsewhere:
            peer = elsewhere.peer
        if peer:
            self.meters.forwarded.inc()
        return incoming, peer

    def _failed(self, method: Method, error: BaseException) -> BaseException:
        if not isinstance(error, Exception):
            self._counter(method.name, "CANCELLED").inc()
            return error
        error = safe(error)
        self._counter(method.name, code_of(error).name).inc()
        return error


def _serialised(reply: Any) -> bytes:
    return reply if isinstance(reply, bytes) else reply.SerializeToString()


async def _prepended(first: Any, rest: AsyncIterator[Any]) -> AsyncIterator[Any]:
    if first is not None:
        yield first
        async for request in rest:
            yield request
