"""Export and import, for both clients. A retry starts the file again."""

import asyncio
import os
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sized
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import grpc

from prequent_client.calls.creating import ModelOptions
from prequent_client.calls.operations import resource
from prequent_client.connection import AsyncConnection, Connection
from prequent_client.errors import InvalidArgumentError, from_rpc_error
from prequent_client.transport import files
from prequent_client.transport.files import FilePath
from prequent_client.transport.retries import Retries
from prequent_client.transport.wire import NATIVE_FORMAT
from prequent_client.v1.transfer_pb2 import ExportModelRequest, ImportModelRequest


def native_file(options: ModelOptions) -> FilePath | None:
    """The `network` of a `create_model` that is really an import."""
    path = options.get("network")
    if not isinstance(path, str | os.PathLike) or files.format_of(Path(path)) != NATIVE_FORMAT:
        return None
    for option, value in options.items():
        # Empty `edges` say that there are none, where other empty options say nothing.
        is_empty = isinstance(value, Sized) and not len(value) and option != "edges"
        if option != "network" and value is not None and not is_empty:
            raise InvalidArgumentError(f"{path} holds a whole model, so {option} cannot be given")
    return path


class _Import:
    def __init__(self, name: str, path: FilePath, retries: Retries) -> None:
        self._path, self._retries = Path(path), retries
        self._first = ImportModelRequest(model_id=name, request_id=uuid.uuid4().hex)
        self._file_error: Exception | None = None

    def requests(self) -> Iterator[ImportModelRequest]:
        yield self._first
        try:
            for piece in files.read_pieces(self._path):
                yield ImportModelRequest(content=piece)
        except (OSError, InvalidArgumentError) as error:
            # gRPC would hide it. The server refuses the short file, and then this is raised.
            self._file_error = error

    async def requests_async(self) -> AsyncIterator[ImportModelRequest]:
        requests = self.requests()
        while (request := await asyncio.to_thread(next, requests, None)) is not None:
            yield request

    def pause(self, failure: Any) -> float:
        if self._file_error:
            raise self._file_error from None
        return self._retries.pause(from_rpc_error(failure))


def import_model(client: Connection, name: str, path: FilePath) -> None:
    upload = _Import(name, path, client._retries())
    while True:
        try:
            client._stub.ImportModel(upload.requests(), timeout=client._timeout)
            return
        except grpc.RpcError as failure:
            time.sleep(upload.pause(failure))


async def import_model_async(client: AsyncConnection, name: str, path: FilePath) -> None:
    upload = _Import(name, path, client._retries())
    while True:
        try:
            await client._stub.ImportModel(upload.requests_async(), timeout=client._timeout)
            return
        except grpc.RpcError as failure:
            await asyncio.sleep(upload.pause(failure))


def _export_request(name: str, path: Path) -> ExportModelRequest:
    return ExportModelRequest(name=resource(name), format=files.format_of(path))


def export(client: Connection, name: str, path: Path) -> None:
    retries = client._retries()
    while True:
        call = client._stub.ExportModel(_export_request(name, path), timeout=client._timeout)
        try:
            with files.replacing(path) as write:
                for reply in call:
                    write(reply.content)
            return
        except grpc.RpcError as failure:
            time.sleep(retries.pause(from_rpc_error(failure)))
        finally:
            call.cancel()


async def export_async(client: AsyncConnection, name: str, path: Path) -> None:
    retries = client._retries()
    while True:
        call = client._stub.ExportModel(_export_request(name, path), timeout=client._timeout)
        try:
            with ExitStack() as stack:
                write = stack.enter_context(files.replacing(path))
                async for reply in call:
                    await asyncio.to_thread(write, reply.content)
                await asyncio.to_thread(stack.pop_all().close)  # this waits for the disk
            return
        except grpc.RpcError as failure:
            await asyncio.sleep(retries.pause(from_rpc_error(failure)))
        finally:
            call.cancel()
