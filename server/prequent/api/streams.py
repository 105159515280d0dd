"""The open streams and uploads of both transports: how many there may be, and when one is ended."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from prequent.api.auth.rules import UPLOAD
from prequent.api.caller import Caller
from prequent.api.journal import Journal
from prequent.errors import Busy, PrequentError, Unavailable

T = TypeVar("T")

STALL_SECONDS = 60.0
SUBSCRIBERS, OTHERS = "subscribers", "streams"
_SWEEP_SECONDS = 0.5


@dataclass(eq=False, slots=True)
class Stream:
    call: str
    caller: Caller
    deadline: asyncio.Timeout
    waiting_since: float | None = None
    ended_by: PrequentError | None = None

    @property
    def takes_file(self) -> bool:
        """Such a stream holds what it was sent, and so may not rest between its requests."""
        return self.call in (UPLOAD, "ImportModel", "DiffTablesStream")

    async def timed(self, pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        coming = aiter(pieces)
        while (piece := await self.wait(anext(coming, None))) is not None:
            yield piece

    async def wait(self, on_caller: Awaitable[T]) -> T:
        """A step that only the caller can hold up. One sweep times them all, to spare a timer."""
        self.waiting_since = time.monotonic()
        try:
            return await on_caller
        finally:
            self.waiting_since = None

    def end(self, reason: PrequentError) -> None:
        if self.ended_by is None:
            self.ended_by = reason
            self.deadline.reschedule(0)


class Streams:
    def __init__(self, most: int, check: Callable[[str, Caller], object], journal: Journal) -> None:
        self._most, self._check, self._journal = most, check, journal
        self._open: set[Stream] = set()
        self.counts = Counter({SUBSCRIBERS: 0, OTHERS: 0})
        """Counted apart, so that subscribers, who stay for good, never keep rows out."""

    @asynccontextmanager
    async def open(self, call: str, caller: Caller) -> AsyncIterator[Stream]:
        """A stream that is ended has the block cancelled, and then its reason raised."""
        kind = SUBSCRIBERS if call.startswith("Watch") else OTHERS
        if self.counts[kind] >= self._most:
            full = f"the server has {self._most:,} {kind}, which is its --max-subscribers"
            self._journal.failed(call, refusal := Busy(full))
            raise refusal
        stream = Stream(call, caller, asyncio.timeout(None))
        self.counts[kind] += 1
        try:
            async with stream.deadline:
                self._open.add(stream)
                yield stream
        except TimeoutError:
            if stream.ended_by is None:
                raise
            self._journal.log(call, stream.ended_by)
            raise stream.ended_by from None
        finally:
            self.counts[kind] -= 1
            self._open.discard(stream)

    def end_files(self, reason: PrequentError) -> None:
        """End the transfers that have stored nothing yet, and could go on for long."""
        for stream in self._open:
            if stream.takes_file:
                stream.end(reason)

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            too_early = time.monotonic() - STALL_SECONDS
            for stream in self._open:
                try:
                    self._check(stream.call, stream.caller)
                except PrequentError as refusal:
                    stream.end(refusal)
                if stream.waiting_since is not None and stream.waiting_since < too_early:
                    stream.end(stalled())


def stalled() -> Unavailable:
    return Unavailable(f"the caller held the call up for {STALL_SECONDS:g} s, and was cut off")
