"""Bound the disk space that arriving files take, without letting slow senders keep others out."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import contextmanager

SHARED_FILES = 4


class SpoolSpace:
    """Files share the space of `SHARED_FILES` of the largest, and each takes only what it has sent.

    When that is full, one file at a time may go past it, or all could wait on each other for ever.
    """

    def __init__(self, largest: int) -> None:
        self._free = SHARED_FILES * largest
        self._overflowing: object | None = None
        self._freed = asyncio.Event()

    @contextmanager
    def holding(self, pieces: AsyncIterable[bytes]) -> Iterator[AsyncIterator[bytes]]:
        """The same pieces, each once there is space. They keep it until the block ends."""
        held = 0

        async def admitted() -> AsyncIterator[bytes]:
            nonlocal held
            async for piece in pieces:
                while len(piece) > self._free and self._overflowing not in (None, pieces):
                    self._freed.clear()
                    await self._freed.wait()
                if len(piece) > self._free:
                    self._overflowing = pieces
                else:
                    self._free -= len(piece)
                    held += len(piece)
                yield piece

        try:
            yield admitted()
        finally:
            self._free += held
            if self._overflowing is pieces:
                self._overflowing = None
            self._freed.set()
