"""Writers: they take single rows, and send them in batches behind the scenes."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from prequent_client.calls.scores import Scores
from prequent_client.delivery.buffer import BATCH_ROWS, RowBuffer
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.frames import Record


class Writer(RowBuffer):
    """A row is stored once `flush` or `close` has returned. Threads may share a writer.

    An error stops the writer: `write`, `flush` and `close` then raise it, and `unsent` holds the
    rows that were not accepted. `alerts` does not show acknowledgements.
    """

    def __init__(
        self, observe: Callable[[Chunks, bool, int], Scores], skip_bad_rows: bool, linger: float
    ) -> None:
        super().__init__(skip_bad_rows, linger)
        self._observe = observe
        self._hurry, self._progress = threading.Event(), threading.Condition()
        self._has_ended = False
        self._sender = threading.Thread(target=self._send, name="prequent-writer", daemon=True)
        self._sender.start()

    def write(self, row: Record) -> None:
        """Add a row. This waits if the server is behind, and raises an earlier batch's error."""
        held = self._add(row)
        if self._is_closed:  # by another thread, just now
            self._sender.join()
            if any(waiting is held for waiting in list(self._rows)):
                raise self._refusal()
        elif len(self._rows) >= BATCH_ROWS:
            if not self._hurry.is_set():
                self._hurry.set()
            if not self._has_room():
                with self._progress:
                    self._progress.wait_for(self._has_room)

    def flush(self) -> None:
        """Wait until every row written so far is stored."""
        with self._progress:
            written = self._written()
            self._hurry.set()
            self._progress.wait_for(lambda: self._has_ended or self.rows_accepted >= written)
        if self._problem:
            raise self._problem

    def close(self) -> None:
        self._is_closed = True
        self._hurry.set()
        self._sender.join()
        if self._problem:
            raise self._problem

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self) -> None:
        # In this order, a row that was added before the close is always seen.
        while not self._problem and (not self._is_closed or self._rows):
            if not self._is_closed:
                self._hurry.wait(self._linger)
            self._hurry.clear()
            with self._progress:
                rows = self._take()
                self._progress.notify_all()
            if not rows:
                continue
            try:
                scores = self._observe(self._chunks(), self._skip_bad_rows, self.rows_accepted)
            except Exception as error:
                with self._progress:
                    self._fail(error)
            else:
                with self._progress:
                    self._accept(scores)
                    self._progress.notify_all()
        with self._progress:
            self._has_ended = True
            self._progress.notify_all()


class AsyncWriter(RowBuffer):
    """The same as `Writer`, with await."""

    def __init__(
        self,
        observe: Callable[[Chunks, bool, int], Awaitable[Scores]],
        skip_bad_rows: bool,
        linger: float,
    ) -> None:
        super().__init__(skip_bad_rows, linger)
        self._observe = observe
        self._hurry, self._progress = asyncio.Event(), asyncio.Event()
        self._sender = asyncio.create_task(self._send())

    async def write(self, row: Record) -> None:
        self._add(row)
        if len(self._rows) >= BATCH_ROWS:
            await self._wait_for(lambda: len(self._rows) < BATCH_ROWS)

    async def flush(self) -> None:
        written = self._written()
        await self._wait_for(lambda: self.rows_accepted >= written)

    async def close(self) -> None:
        self._is_closed = True
        self._hurry.set()
        await self._sender
        if self._problem:
            raise self._problem

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _wait_for(self, condition: Callable[[], bool]) -> None:
        self._hurry.set()
        while not (self._problem or condition()):
            self._progress.clear()
            await self._progress.wait()
        if self._problem:
            raise self._problem

    async def _send(self) -> None:
        while not self._problem and (self._rows or not self._is_closed):
            if not self._is_closed:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), self._linger)
            self._hurry.clear()
            if self._take():
                self._progress.set()
                try:
                    self._accept(
                        await self._observe(self._chunks(), self._skip_bad_rows, self.rows_accepted)
                    )
                except Exception as error:
                    self._fail(error)
                self._progress.set()
