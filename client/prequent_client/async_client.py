"""The asyncio client. Its methods mean the same as the blocking client's."""

import asyncio
from collections.abc import Awaitable, Iterable
from contextlib import AsyncExitStack
from typing import Any, Self, Unpack, cast
from weakref import WeakSet, WeakValueDictionary

import grpc

from prequent_client import calls, transfer
from prequent_client.async_model import AsyncModel
from prequent_client.calls.comparing import CompareOptions, Comparison
from prequent_client.calls.creating import ModelOptions, with_options_help
from prequent_client.calls.models import ListedModel
from prequent_client.calls.operations import Operation, T
from prequent_client.calls.plugins import Plugin
from prequent_client.calls.tokens import Token
from prequent_client.delivery.merging import AsyncMerger
from prequent_client.delivery.upload import Producers
from prequent_client.delivery.writers import AsyncWriter
from prequent_client.errors import from_rpc_error
from prequent_client.transport import channels
from prequent_client.transport.channels import Tls
from prequent_client.transport.files import FilePath
from prequent_client.transport.retries import DEFAULT_RETRY_FOR, Link, Retries
from prequent_client.transport.wire import DEFAULT_ADDRESS


class AsyncClient:
    """A connection to a server, to be made and used within one running event loop."""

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
        self._channel, self._stub, is_tls = channels.connect(grpc.aio, address, *security)
        self._link = Link(address, retry_for, is_tls)
        self._producers = Producers()
        self._mergers: WeakValueDictionary[str, AsyncMerger] = WeakValueDictionary()
        self._writers: WeakSet[AsyncWriter] = WeakSet()

    @with_options_help
    async def create_model(self, name: str, **options: Unpack[ModelOptions]) -> AsyncModel:
        if path := transfer.native_file(options):
            return await self.import_model(name, path)
        await self._run(calls.creating.create_model(name, options))
        return AsyncModel(self, name)

    async def import_model(self, name: str, path: FilePath) -> AsyncModel:
        await transfer.import_model_async(self, name, path)
        return AsyncModel(self, name)

    async def merge(self, name: str, shards: Iterable[str]) -> AsyncModel:
        await self._run(calls.creating.merge(name, shards))
        return AsyncModel(self, name)

    async def model(self, name: str) -> AsyncModel:
        await self._run(calls.models.info(name))
        return AsyncModel(self, name)

    async def list_models(self) -> list[ListedModel]:
        return await self._run(calls.models.list_models())

    async def delete_model(self, name: str) -> None:
        await self._run(calls.models.delete_model(name))

    async def compare(self, name: str, other: str, **options: Unpack[CompareOptions]) -> Comparison:
        return await self._run(calls.comparing.compare(name, other, options))

    async def plugins(self) -> list[Plugin]:
        return await self._run(calls.plugins.list_plugins())

    async def create_token(self, name: str, role: str, *, prefix: str = "") -> Token:
        return await self._run(calls.tokens.create(name, role, prefix))

    async def tokens(self) -> list[Token]:
        return await self._run(calls.tokens.listed())

    async def revoke_token(self, name: str) -> None:
        await self._run(calls.tokens.revoke(name))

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

    def _retries(self) -> Retries:
        return Retries(self._link)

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
                    reply = await _whole(
                        getattr(self._stub, method)(request, timeout=self._timeout)
                    )
                except grpc.RpcError as failure:
                    if retries.is_done_already(method, error := from_rpc_error(failure)):
                        break
                    await asyncio.sleep(retries.pause(error))
            retries.succeeded()


async def _whole(call: Any) -> Any:
    """A call's one reply, or a list of all that it streams."""
    try:
        return await call if isinstance(call, Awaitable) else [reply async for reply in call]
    finally:
        call.cancel()
