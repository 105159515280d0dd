"""The asyncio client. Its methods mean the same as the blocking client's."""

import asyncio
from collections.abc import Awaitable, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self, Unpack, cast
from weakref import WeakSet

import grpc
from numpy.typing import ArrayLike

from prequent_client import channels, comparing, operations, tokens, transfer
from prequent_client.alerting import AsyncAlertMethods
from prequent_client.buffer import DEFAULT_LINGER
from prequent_client.channels import Tls
from prequent_client.chunks import Chunks
from prequent_client.comparing import CompareOptions, Comparison
from prequent_client.delivery import Producers, Upload
from prequent_client.detecting import AsyncDetectorMethods
from prequent_client.errors import from_rpc_error
from prequent_client.feeds import AsyncFeedMethods
from prequent_client.files import FilePath
from prequent_client.imputing import AsyncImputeMethods
from prequent_client.interventions import Do
from prequent_client.jobs import AsyncJobMethods
from prequent_client.merging import AsyncMerger
from prequent_client.operations import Bookmark, ModelOptions, Operation, T
from prequent_client.querying import AsyncQueries
from prequent_client.results import (
    ListedModel,
    ModelInfo,
    Monitor,
    Monitors,
    Plugin,
    Scores,
    Table,
)
from prequent_client.retained import AsyncRetainedMethods
from prequent_client.retries import DEFAULT_RETRY_FOR, Link, Retries
from prequent_client.sequences import AsyncSequenceMethods
from prequent_client.shards import merge_models
from prequent_client.structure import AsyncStructureMethods
from prequent_client.tokens import Token
from prequent_client.wire import DEFAULT_ADDRESS
from prequent_client.writers import AsyncWriter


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
        self._mergers: dict[str, AsyncMerger] = {}
        self._writers: WeakSet[AsyncWriter] = WeakSet()

    async def create_model(self, name: str, **options: Unpack[ModelOptions]) -> "AsyncModel":
        if path := transfer.native_file(options):
            return await self.import_model(name, path)
        await self._run(operations.create_model(name, options))
        return AsyncModel(self, name)

    async def import_model(self, name: str, path: FilePath) -> "AsyncModel":
        await transfer.import_model_async(self, name, path)
        return AsyncModel(self, name)

    async def merge(self, name: str, shards: Iterable[str]) -> "AsyncModel":
        await self._run(merge_models(name, shards))
        return AsyncModel(self, name)

    async def model(self, name: str) -> "AsyncModel":
        await self._run(operations.get_model(name))
        return AsyncModel(self, name)

    async def list_models(self) -> list[ListedModel]:
        return await self._run(operations.list_models())

    async def delete_model(self, name: str) -> None:
        await self._run(operations.delete_model(name))

    async def compare(self, name: str, other: str, **options: Unpack[CompareOptions]) -> Comparison:
        return await self._run(comparing.compare(name, other, options))

    async def plugins(self) -> list[Plugin]:
        return await self._run(operations.list_plugins())

    async def create_token(self, name: str, role: str, *, prefix: str = "") -> Token:
        return await self._run(tokens.create(name, role, prefix))

    async def tokens(self) -> list[Token]:
        return await self._run(tokens.listed())

    async def revoke_token(self, name: str) -> None:
        await self._run(tokens.revoke(name))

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


class AsyncModel(
    AsyncQueries,
    AsyncRetainedMethods,
    AsyncSequenceMethods,
    AsyncJobMethods,
    AsyncAlertMethods,
    AsyncStructureMethods,
    AsyncImputeMethods,
    AsyncDetectorMethods,
    AsyncFeedMethods,
):
    def __init__(self, client: AsyncClient, name: str) -> None:
        self._client, self.name = client, name
        self._merger = client._mergers.setdefault(name, AsyncMerger(self._upload))

    async def observe(
        self,
        rows: Any,
        weights: ArrayLike | None = None,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
    ) -> Scores:
        chunks = Chunks(rows, weights, do=do)
        if chunks.names and not skip_bad_rows:
            return await self._merger.observe(chunks)
        return await self._upload(chunks, skip_bad_rows)

    def writer(self, *, skip_bad_rows: bool = False, linger: float = DEFAULT_LINGER) -> AsyncWriter:
        self._client._writers.add(writer := AsyncWriter(self._upload, skip_bad_rows, linger))
        return writer

    async def score(
        self,
        rows: Any,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
        bookmark: Bookmark | None = None,
    ) -> Scores:
        return await self._client._run(
            operations.score(self.name, rows, do, skip_bad_rows, bookmark)
        )

    async def finish_warmup(self) -> ModelInfo:
        return await self._client._run(operations.finish_warmup(self.name))

    async def export(self, path: FilePath) -> None:
        await transfer.export_async(self._client, self.name, Path(path))

    async def rollback(self, to_row: int) -> ModelInfo:
        return await self._client._run(operations.roll_back(self.name, to_row))

    async def info(self) -> ModelInfo:
        return await self._client._run(operations.get_model(self.name))

    @property
    def edges(self) -> Awaitable[list[tuple[str, str]]]:
        return self._client._run(operations.get_edges(self.name))

    async def table(self, node: str, level: float = 0.95) -> Table:
        return await self._client._run(operations.get_table(self.name, node, level))

    async def monitors(self) -> Monitors:
        return await self._client._run(operations.get_monitors(self.name))

    async def configurations(self, node: str) -> dict[tuple[str, ...], Monitor]:
        return await self._client._run(operations.get_configurations(self.name, node))

    async def history(self, node: str | None = None) -> dict[int, Monitor]:
        return await self._client._run(operations.get_history(self.name, node))

    async def _upload(
        self, chunks: Chunks, skip_bad_rows: bool = False, first_index: int = 0
    ) -> Scores:
        client = self._client
        upload = Upload(
            client._producers, client._retries(), self.name, chunks, skip_bad_rows, first_index
        )
        while upload.remaining:
            try:
                if upload.is_pipelined:
                    await self._stream(upload)
                else:
                    request = next(upload.requests())
                    upload.receive(await client._stub.Observe(request, timeout=client._timeout))
            except grpc.RpcError as failure:
                await asyncio.sleep(upload.pause(failure))
        return upload.result()

    async def _stream(self, upload: Upload) -> None:
        call = self._client._stub.ObserveStream(upload.requests(), timeout=self._client._timeout)
        try:
            async for reply in call:
                upload.receive(reply)
        finally:
            call.cancel()

    def __repr__(self) -> str:
        return f"<AsyncModel {self.name!r} at {self._client.address}>"
