"""The threads that answer queries. A query can be slow, so ingest and cheap reads use others."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prequent.errors import LimitExceeded
from prequent.inference.effort import watched
from prequent.network.threads import CORES

T = TypeVar("T")

MOST_SECONDS = 60.0
"""Of processor time, for one query or one page of a batch."""

_SPARE_THREADS = 2  # so that a small query can start while large ones take every core
_PAGES_AT_ONCE = min(CORES, 4)
_FIRST_PAGE_ROWS = 16
_PAGE_SECONDS = 0.1
_MOST_GROWTH = 8


class _Stopped(Exception):
    """Not a LimitExceeded, which inference may take as a cue to try another way."""


class QueryThreads:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(CORES + _SPARE_THREADS, "prequent-query")

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` on a thread, which gives up soon after its caller does, or at the limit."""
        abandoned = threading.Event()
        try:
            return await asyncio.wrap_future(self._threads.submit(_supervised, work, abandoned))
        finally:
            abandoned.set()

    async def each(self, items: Iterator[T]) -> AsyncGenerator[T, None]:
        """Work each item out on a thread, as it is wanted."""
        while (item := await self.run(lambda: next(items, None))) is not None:
            yield item

    async def pages(
        self, work: Callable[[slice], T], rows: int, most_rows: int
    ) -> AsyncGenerator[T, None]:
        """The answer for each run of rows in turn, and one even for no rows.

        Runs are sized to be brief, so that calls take turns. A caller that stops reading holds
        no thread.
        """
        size = min(_FIRST_PAGE_ROWS, most_rows)

        def timed(page: slice) -> T:
            nonlocal size
            started = time.thread_time()
            answer = work(page)
            growth = _PAGE_SECONDS / max(time.thread_time() - started, _PAGE_SECONDS / _MOST_GROWTH)
            size = min(max(int((page.stop - page.start) * growth), 1), most_rows)
            return answer

        running: deque[asyncio.Task[T]] = deque()

        def begin(start: int) -> int:
            page = slice(start, min(start + size, rows))
            running.append(asyncio.create_task(self.run(lambda: timed(page))))
            return int(page.stop)

        try:
            begun = begin(0)
            while running:
                while begun < rows and len(running) < _PAGES_AT_ONCE:
                    begun = begin(begun)
                yield await running.popleft()
        finally:
            for task in running:
                if not task.cancel() and not task.cancelled():
                    task.exception()  # marks it as seen


def _supervised(work: Callable[[], T], abandoned: threading.Event) -> T:
    deadline = time.thread_time() + MOST_SECONDS

    def check(_: int) -> None:
        if abandoned.is_set() or time.thread_time() > deadline:
            raise _Stopped

    try:
        with watched(check):
            return work()
    except _Stopped:
        raise LimitExceeded(
            f"the query was stopped after {MOST_SECONDS:g} seconds of work; ask for less, "
            "observe more nodes, or remove edges or states"
        ) from None
