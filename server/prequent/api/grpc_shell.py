"""Serve the calls over gRPC, with health checks and reflection.

gRPC itself refuses a message over the size limit, with RESOURCE_EXHAUSTED. It receives a whole one
before the server can count it, so each open stream, and each call that is still arriving, can hold
one message beyond the bounds of admission.
"""

import asyncio
from contextlib import aclosing
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from prequent.api.auth import tls
from prequent.api.auth.rules import REFLECTION
from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.health import Health
from prequent.api.methods import METHODS, SERVICE, Method
from prequent.api.status import to_status
from prequent.errors import InvalidInput, PrequentError
from prequent_client.transport import wire

_REFLECTION = f"/{reflection.SERVICE_NAME}/ServerReflectionInfo"
_OPTIONS = [
    *wire.CHANNEL_OPTIONS,
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.http2.min_ping_interval_without_data_ms", wire.KEEPALIVE_MS // 3),
    ("grpc.keepalive_permit_without_calls", 1),
]


class GrpcShell:
    def __init__(self, calls: Calls, address: str) -> None:
        """Takes the port. Calls wait there until `start`."""
        settings = calls.service.settings
        most = ("grpc.max_allowed_incoming_connections", settings.max_connections)
        self._server = server = grpc.aio.server(options=[*_OPTIONS, most])
        self._checks = Health(calls)
        server.add_generic_rpc_handlers([_Door(calls)])
        health_pb2_grpc.add_HealthServicer_to_server(self._checks, server)
        try:
            if settings.tls_cert:
                self.port = server.add_secure_port(address, tls.for_grpc(settings))
            else:
                self.port = server.add_insecure_port(address)
        except RuntimeError:
            raise InvalidInput(f"cannot listen on {address}: is it in use?") from None

    async def start(self) -> None:
        await self._server.start()

    async def fail_checks(self) -> None:
        await self._checks.enter_graceful_shutdown()

    async def stop(self, grace: float) -> None:
        await self._server.stop(grace)


class _Door(grpc.GenericRpcHandler):
    """gRPC asks this for a handler once it has a call's metadata, and before it reads a request."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._bound = {
            method.path: (method.name, _bind(method, calls)) for method in METHODS.values()
        }
        self._bound[_REFLECTION] = (REFLECTION, _reflecting())

    def service(self, details: Any) -> Any:
        name, handler = self._bound.get(details.method, ("", None))
        if handler and self._calls.gate.needs_token:
            try:
                self._calls.admit(name, Caller.of(dict(details.invocation_metadata)))
            except PrequentError as refusal:
                return _refusing(to_status(refusal))
        return handler


def _reflecting() -> Any:
    """Not `enable_server_reflection`, whose handler gRPC would call without asking the door."""
    names = (SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME)
    return grpc.stream_stream_rpc_method_handler(
        reflection.aio.ReflectionServicer(names).ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )


def _refusing(status: Any) -> Any:
    async def refuse(_: Any, context: Any) -> None:
        await context.abort_with_status(status)

    return grpc.stream_stream_rpc_method_handler(refuse)


def _bind(method: Method, calls: Calls) -> Any:
    def caller_of(context: Any) -> Caller:
        return Caller.of(dict(context.invocation_metadata()))

    def read(incoming: Any) -> Any:
        if method.takes_stream:
            return (method.parse(data) async for data in incoming)
        with calls.journal.counting_refusals(method.name):
            return method.parse(incoming)

    async def unary(incoming: Any, context: Any) -> bytes | None:
        caller = caller_of(context)
        try:
            if not method.takes_stream:
                return await calls.reply(method, read(incoming), caller)
            async with calls.streams.open(method.name, caller) as stream:
                arriving = stream.timed(incoming) if stream.takes_file else incoming
                return await calls.reply(method, read(arriving), caller)
        except PrequentError as error:
            status = to_status(error)
        await context.abort_with_status(status)
        return None

    async def streaming(incoming: Any, context: Any) -> None:
        caller = caller_of(context)
        try:
            async with calls.streams.open(method.name, caller) as stream:
                # This tells a client that it is connected, even if no reply is due for hours.
                await context.send_initial_metadata((("prequent-stream", "open"),))
                async with aclosing(calls.replies(method, read(incoming), caller)) as replies:
                    async for reply in replies:
                        await stream.wait(context.write(reply))
            return
        except grpc.aio.BaseError:
            # The caller has gone. After a return, gRPC would send a status and log its failure.
            raise asyncio.CancelledError from None
        except PrequentError as error:
            status = to_status(error)
        await context.abort_with_status(status)

    if method.takes_stream and not method.gives_stream:
        return grpc.stream_unary_rpc_method_handler(unary)
    if method.takes_stream:
        return grpc.stream_stream_rpc_method_handler(streaming)
    if method.gives_stream:
        return grpc.unary_stream_rpc_method_handler(streaming)
    return grpc.unary_unary_rpc_method_handler(unary)
