"""Small `observe` calls that wait at the same time travel as one batch.

A call costs far more than a row does. So each model has one small batch under way, and the calls
that arrive meanwhile share the next. If that batch is refused, they are sent again singly.
"""

import asyncio
import copy
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import accumulate

from prequent_client.calls.scores import Scores
from prequent_client.errors import InvalidArgumentError, UnavailableError
from prequent_client.rows.chunks import Chunks

_MOST_CELLS = 100_000


@dataclass(eq=False)
class _Call:
    chunks: Chunks
    outcome: Scores | BaseException | None = None
    goes_alone: bool = False

    def result(self) -> Scores:
        if isinstance(self.outcome, Scores):
            return self.outcome
        assert self.outcome
        raise self.outcome


class _Queue:
    def __init__(self) -> None:
        self._waiting: list[_Call] = []

    def _take(self) -> list[_Call]:
        first, *others = self._waiting
        group, self._waiting = [first], []
        cells_left = 0 if first.goes_alone else _MOST_CELLS
        for call in others:
            if cells_left > 0 and not call.goes_alone and call.chunks.names == first.chunks.names:
                group.append(call)
                cells_left -= call.chunks.size * len(call.chunks.names)
            else:
                self._waiting.append(call)
        return group

    def _settle(self, group: list[_Call], outcome: Scores | BaseException) -> None:
        if len(group) == 1:
            group[0].outcome = outcome
        elif isinstance(outcome, Scores):
            for call, stop in zip(group, accumulate(c.chunks.size for c in group), strict=True):
                call.outcome = outcome.part(stop - call.chunks.size, stop)
        elif isinstance(outcome, InvalidArgumentError):
            for call in group:
                call.goes_alone = True
            self._waiting[:0] = group
        else:
            if not isinstance(outcome, Exception):
                outcome = UnavailableError("the thread that was sending these rows was interrupted")
            for call in group:
                call.outcome = copy.copy(outcome)


class Merger(_Queue):
    """Whichever waiting thread finds nothing under way sends the next batch."""

    def __init__(self, send: Callable[[Chunks], Scores]) -> None:
        super().__init__()
        self._send, self._changed, self._is_busy = send, threading.Condition(), False

    def observe(self, chunks: Chunks) -> Scores:
        call = _Call(chunks)
        with self._changed:
            self._waiting.append(call)
            try:
                while call.outcome is None:
                    if self._is_busy:
                        self._changed.wait()
                    else:
                        self._send_next()
            finally:
                if call.outcome is None and call in self._waiting:
                    self._waiting.remove(call)
        return call.result()

    def _send_next(self) -> None:
        group, self._is_busy = self._take(), True
        outcome: Scores | BaseException
        self._changed.release()
        try:
            outcome = self._send(Chunks.joined([call.chunks for call in group]))
        except BaseException as error:
            outcome = error
        self._changed.acquire()
        self._is_busy = False
        self._settle(group, outcome)
        self._changed.notify_all()
        if not isinstance(outcome, Scores | Exception):
            raise outcome


class AsyncMerger(_Queue):
    """A task of its own does the sending, so that no caller's cancellation affects another."""

    def __init__(self, send: Callable[[Chunks], Awaitable[Scores]]) -> None:
        super().__init__()
        self._send = send
        self._wakers: dict[_Call, asyncio.Future[None]] = {}
        self._sender: asyncio.Task[None] | None = None

    async def observe(self, chunks: Chunks) -> Scores:
        self._waiting.append(call := _Call(chunks))
        self._wakers[call] = waker = asyncio.get_running_loop().create_future()
        self._sender = self._sender or asyncio.create_task(self._send_all())
        try:
            await waker
        finally:
            del self._wakers[call]
            if call.outcome is None and call in self._waiting:
                self._waiting.remove(call)
        return call.result()

    async def _send_all(self) -> None:
        try:
            while self._waiting:
                group = self._take()
                try:
                    self._settle(group, await self._send(Chunks.joined([c.chunks for c in group])))
                except Exception as error:
                    self._settle(group, error)
                for call in group:
                    if call.outcome and (waker := self._wakers.get(call)) and not waker.done():
                        waker.set_result(None)
                await asyncio.sleep(0)  # lets those callers queue their next rows
        except asyncio.CancelledError:
            for waker in self._wakers.values():
                waker.cancel()
            raise
        finally:
            self._sender = None
