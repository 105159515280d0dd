"""Serve the calls over gRPC, with health checks and reflection."""

import asyncio
from contextlib import aclosing
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.methods import METHODS, SERVICE, Method
from prequent.api.status import to_status
from prequent.errors import InvalidInput, PrequentError
from prequent_client import wire

_OPTIONS = [
    *wire.CHANNEL_OPTIONS,
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.http2.min_ping_interval_without_data_ms", wire.KEEPALIVE_MS // 3),
    ("grpc.keepalive_permit_without_calls", 1),
]


class GrpcShell:
    def __init__(self, calls: Calls, address: str) -> None:
        """Takes the port. Calls wait there until `start`."""
        self._server = server = grpc.aio.server(options=_OPTIONS)
        self._checks = health.aio.HealthServicer()
        methods = {name: _bind(method, calls) for name, method in METHODS.items()}
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE.full_name, methods)]
        )
        health_pb2_grpc.add_HealthServicer_to_server(self._checks, server)
        names = (SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(names, server)
        try:
            self.port = server.add_insecure_port(address)
        except RuntimeError:
            raise InvalidInput(f"cannot listen on {address}: is it in use?") from None

    async def start(self) -> None:
        await self._checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()

    async def stop(self, grace: float) -> None:
        await self._checks.enter_graceful_shutdown()
        await self._server.stop(grace)


def _bind(method: Method, calls: Calls) -> Any:
    def read(incoming: Any, context: Any) -> tuple[Any, Caller]:
        caller = Caller.of(dict(context.invocation_metadata()))
        if method.takes_stream:
            return (method.parse(data) async for data in incoming), caller
        return method.parse(incoming), caller

    async def unary(incoming: Any, context: Any) -> bytes | None:
        try:
            return await calls.reply(method, *read(incoming, context))
        except PrequentError as error:
            status = to_status(error)
        await context.abort_with_status(status)
        return None

    async def streaming(incoming: Any, context: Any) -> None:
        try:
            # This tells a client that it is connected, even if no reply is due for hours.
            await context.send_initial_metadata((("prequent-stream", "open"),))
            async with aclosing(calls.replies(method, *read(incoming, context))) as replies:
                async for reply in replies:
                    await context.write(reply)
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
