"""What a client shares with its models and jobs: the channel, and the loop that runs a call."""

import asyncio
import time
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack, ExitStack
from types import ModuleType
from typing import Any, Generic, Self, TypeVar, cast
from weakref import WeakSet, WeakValueDictionary

import grpc

from prequent_client.calls.operations import Operation, T
from prequent_client.delivery.merging import AsyncMerger, Merger
from prequent_client.delivery.upload import Producers
from prequent_client.delivery.writers import AsyncWriter, Writer
from prequent_client.errors import from_rpc_error
from prequent_client.transport import channels
from prequent_client.transport.channels import Tls
from prequent_client.transport.retries import DEFAULT_RETRY_FOR, Link, Retries
from prequent_client.transport.stream import WarmStream
from prequent_client.transport.wire import DEFAULT_ADDRESS

_Merger = TypeVar("_Merger")
_Writer = TypeVar("_Writer")


class _BaseConnection(Generic[_Merger, _Writer]):
    _grpc: ModuleType

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | bool | None = None,
        allow_clear_token: bool | None = None,
        retry_for: float = DEFAULT_RETRY_FOR,
        timeout: float | None = None,
    ) -> None:
        self.address, self._timeout = address, timeout
        security = (token, tls, allow_clear_token)
        self._channel, self._stub, is_tls = channels.connect(self._grpc, address, *security)
        self._link = Link(address, retry_for, is_tls)
        self._producers = Producers()
        self._mergers: WeakValueDictionary[str, _Merger] = WeakValueDictionary()
        self._streams: WeakSet[WarmStream] = WeakSet()
        self._writers: WeakSet[_Writer] = WeakSet()

    def _retries(self) -> Retries:
        return Retries(self._link)

    def _call(self, method: str, request: Any) -> Any:
        sent = request() if callable(request) else request
        return getattr(self._stub, method)(sent, timeout=self._timeout)


class Connection(_BaseConnection[Merger, Writer]):
    _grpc = grpc

    def close(self) -> None:
        """Close the writers that are still open, which stores their rows, and disconnect."""
        with ExitStack() as stack:
            stack.callback(self._channel.close)
            for stream in list(self._streams):
                stack.callback(stream.hang_up)
            for writer in list(self._writers):
                if writer.is_open:
                    stack.callback(writer.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, operation: Operation[T]) -> T:
        reply = None
        while True:
            try:
                method, request = operation.send(reply)
            except StopIteration as finished:
                return cast(T, finished.value)
            reply, retries = None, self._retries()
            while reply is None:
                try:
                    reply = _whole(self._call(method, request))
                except grpc.RpcError as failure:
                    if retries.is_done_already(method, error := from_rpc_error(failure)):
                        break
                    time.sleep(retries.pause(error))
            retries.succeeded()


class AsyncConnection(_BaseConnection[AsyncMerger, AsyncWriter]):
    _grpc = grpc.aio

    async def close(self) -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._channel.close, None)
            for writer in list(self._writers):
                if writer.is_open:
                    stack.push_async_callback(writer.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, operation: Operation[T]) -> T:
        reply = None
        while True:
            try:
                method, request = operation.send(reply)
            except StopIteration as finished:
                return cast(T, finished.value)
            reply, retries = None, self._retries()
            while reply is None:
                try:
                    reply = await _whole_async(self._call(method, request))
                except grpc.RpcError as failure:
                    if retries.is_done_already(method, error := from_rpc_error(failure)):
                        break
                    await asyncio.sleep(retries.pause(error))
            retries.succeeded()


def _whole(reply: Any) -> Any:
    """A call's one reply, or a list of all that it streams."""
    if not isinstance(reply, Iterator):
        return reply
    with ExitStack() as stack:
        stack.callback(cast(grpc.Call, reply).cancel)
        return list(reply)


async def _whole_async(call: Any) -> Any:
    """A call's one reply, or a list of all that it streams."""
    try:
        return await call if isinstance(call, Awaitable) else [reply async for reply in call]
    finally:
        call.cancel()
