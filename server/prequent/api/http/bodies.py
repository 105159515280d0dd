"""Bound the bytes of requests that have begun to arrive, and are not parsed yet."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator

from starlette.concurrency import run_in_threadpool

from prequent.api import streams
from prequent.errors import InvalidInput, LimitExceeded
from prequent.service.ingest import admission
from prequent_client.transport.wire import MAX_MESSAGE_BYTES

Pieces = asyncio.Queue[bytes | None]

_UNPACKED_BYTES = 1 << 20


def check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise LimitExceeded(f"a message is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB")


class Body:
    def __init__(self, pieces: Pieces, budget: admission.Budget, may_rest: bool) -> None:
        """With `may_rest`, the caller may fall silent between messages."""
        self._pieces, self._budget, self._may_rest = pieces, budget, may_rest
        self._size = self._held = 0

    async def pieces(self) -> AsyncIterator[bytes]:
        while (piece := await self._next()) is not None:
            self._count(piece)
            yield piece

    async def gunzip(self, packed: bytes) -> bytes:
        """A piece at a time, each of which counts as if it had just arrived."""
        file, message = gzip.GzipFile(fileobj=io.BytesIO(packed)), bytearray()
        try:
            while piece := await run_in_threadpool(file.read, _UNPACKED_BYTES):
                check_size(len(message) + len(piece))
                self._count(piece)
                message += piece
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInput(f"the request is not valid gzip: {error}") from None
        return bytes(message)

    def release(self) -> None:
        self._budget.give_back(self, self._held)
        self._size = self._held = 0

    def _count(self, piece: bytes) -> None:
        self._size += len(piece)
        if self._size > admission.SMALL_BYTES:
            self._budget.take(self, self._size - self._held)
            self._held = self._size

    async def _next(self) -> bytes | None:
        if self._may_rest and not self._held:
            return await self._pieces.get()
        try:
            async with asyncio.timeout(streams.STALL_SECONDS):
                return await self._pieces.get()
        except TimeoutError:
            raise streams.stalled() from None
