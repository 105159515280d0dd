"""The one path that every call takes, from gRPC or HTTP: check, route, handle and count it."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

import grpc

from prequent.api.auth import tls
from prequent.api.auth.gate import Gate, confined
from prequent.api.caller import Caller
from prequent.api.forwarding import Forwarder
from prequent.api.handlers.all import Handlers
from prequent.api.journal import AUDITED, Journal
from prequent.api.methods import Method
from prequent.api.status import safe
from prequent.api.streams import Streams
from prequent.errors import STOPPING, NotFound, Unavailable
from prequent.meters import Meters
from prequent.service.ingest.admission import SMALL_BYTES, Admission
from prequent.service.replicas import OwnedElsewhere, Peer
from prequent.service.service import Service
from prequent.service.tokens import caller_name, caller_prefix, caller_token
from prequent.store.tokens import Token

_MOST_HOPS = 2
"""One to the owner, and one more if the model has just moved."""


class Calls:
    """`incoming` is a request, or an async iterator of them. Replies are serialised, and every
    error that comes out is a PrequentError.
    """

    def __init__(self, service: Service, meters: Meters, local_secret: str = "") -> None:
        self.meters, self.journal, self._local_secret = meters, Journal(meters), local_secret
        self._forwarder = Forwarder(tls.for_forwarding(service.settings))
        self.admission = Admission()
        """For requests other than the batches in the models' queues, so that reads never hold
        up ingest."""
        most = service.settings.max_subscribers
        self.streams = Streams(most, lambda *given: self.gate.check(*given), self.journal)
        self.is_stopping = False
        self.use(service)

    def use(self, service: Service) -> None:
        self.service, self._handlers = service, Handlers(service)
        self.gate = Gate(service, self._local_secret)

    def end_streams(self) -> None:
        self._handlers.end_streams()
        self.streams.end_files(Unavailable(STOPPING))

    def admit(self, call: str, caller: Caller) -> None:
        """A shell asks this before it reads any of a request."""
        with self.journal.counting_refusals(call):
            self.gate.check(call, caller)

    async def reply(self, method: Method, incoming: Any, caller: Caller) -> bytes:
        started, held, service = time.perf_counter(), None, self.service
        model = None if method.takes_stream else method.model_of(incoming)
        try:
            token, incoming = self._check(method, incoming, caller)
            is_queued = method.name == "Observe" and model in self.service.hosts
            if not (is_queued or method.takes_stream):
                self.admission.take(model, size := incoming.ByteSize())
                held = size
            incoming, peer = await self._route(method, incoming, caller)
            if peer:
                reply = await self._forwarder.reply(peer, method, incoming, caller)
            else:
                reply = _serialised(await getattr(self._handlers, method.name)(incoming))
        except (Exception, asyncio.CancelledError) as error:
            raise self._failed(method, _outlived(service, error), model) from None
        finally:
            if held is not None:
                self.admission.give_back(model, held)
        self.journal.count(method.name, "OK")
        self.journal.time(method.name, time.perf_counter() - started)
        if method.name in AUDITED and not peer:
            if method.takes_stream:
                model = method.reply_type.FromString(reply).name.removeprefix("models/")
            self.journal.audit(method.name, token, model, getattr(incoming, "token_id", None))
        return reply

    async def replies(
        self, method: Method, incoming: Any, caller: Caller
    ) -> AsyncGenerator[bytes, None]:
        """The shell keeps an entry in `streams` open around this."""
        model, held = None if method.takes_stream else method.model_of(incoming), None
        service = self.service
        try:
            _, incoming = self._check(method, incoming, caller)
            if not method.takes_stream and (size := incoming.ByteSize()) > SMALL_BYTES:
                self.admission.take(model, size)
                held = size
            incoming, peer = await self._route(method, incoming, caller)
            if peer:
                answers = self._forwarder.replies(peer, method, incoming, caller)
            else:
                answers = getattr(self._handlers, method.name)(incoming)
            async with aclosing(answers):
                async for answer in answers:
                    yield _serialised(answer)
        except (Exception, asyncio.CancelledError, GeneratorExit) as error:
            raise self._failed(method, _outlived(service, error), model) from None
        finally:
            if held is not None:
                self.admission.give_back(model, held)
        self.journal.count(method.name, "OK")

    def _check(self, method: Method, incoming: Any, caller: Caller) -> tuple[Token, Any]:
        token = self.gate.check(method.name, caller)
        caller_name.set(token.name)
        caller_token.set(token)
        caller_prefix.set(token.prefix)
        return token, confined(token, method, incoming) if token.prefix else incoming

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

    def _failed(self, method: Method, error: BaseException, model: str | None) -> BaseException:
        if not isinstance(error, Exception) or isinstance(error, grpc.aio.BaseError):
            self.journal.count(method.name, "CANCELLED")  # the caller has gone
            return safe(error) if isinstance(error, Exception) else error
        self.journal.failed(method.name, error := safe(error), model)
        return error


def _outlived(service: Service, error: BaseException) -> BaseException:
    """When a lease is lost, the service's pools close under the calls that are using them."""
    task = asyncio.current_task()
    is_dropped = isinstance(error, asyncio.CancelledError) and task and not task.cancelling()
    if service.is_closed and (is_dropped or isinstance(error, RuntimeError)):
        return Unavailable(STOPPING)
    return error


def _serialised(reply: Any) -> bytes:
    return reply if isinstance(reply, bytes) else reply.SerializeToString()


async def _prepended(first: Any, rest: AsyncIterator[Any]) -> AsyncIterator[Any]:
    if first is not None:
        yield first
        async for request in rest:
            yield request
