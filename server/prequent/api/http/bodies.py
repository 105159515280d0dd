"""Bound the bytes of requests that have begun to arrive, and are not parsed yet."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from prequent.api import streams
from prequent.service import room

Pieces = asyncio.Queue[bytes | None]


class Body:
    def __init__(self, pieces: Pieces, budget: room.Budget) -> None:
        self._pieces, self._budget = pieces, budget
        self._size = self._held = 0

    async def pieces(self) -> AsyncIterator[bytes]:
        while (piece := await self._next()) is not None:
            self._size += len(piece)
            if self._size > room.SMALL_BYTES:
                self._budget.take(self, self._size - self._held)
                self._held = self._size
            yield piece

    def release(self) -> None:
        self._budget.give_back(self, self._held)
        self._size = self._held = 0

    async def _next(self) -> bytes | None:
        if not self._held:
            return await self._pieces.get()
        try:
            async with asyncio.timeout(streams.STALL_SECONDS):
                return await self._pieces.get()
        except TimeoutError:
            raise streams.stalled() from None


class Bodies:
    def __init__(self) -> None:
        self.budget = room.Budget(room.SERVER_BYTES, room.SERVER_BYTES)

    @contextmanager
    def open(self, pieces: Pieces) -> Iterator[Body]:
        body = Body(pieces, self.budget)
        try:
            yield body
        finally:
            body.release()
