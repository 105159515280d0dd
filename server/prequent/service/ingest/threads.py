"""The threads on which writers compute, so that no model's work waits long for another's."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from prequent.network.threads import CORES

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

_SLOTS = CORES + 4
_SLOT_SECONDS = 0.05


class WriterThreads:
    """Short work takes turns in a few slots, since many threads would only contend for the GIL.

    Long work, such as a warm-up's search, soon gives up its slot and goes on in its thread. So
    there are as many threads as are needed, and the system shares the cores out among them.
    """

    def __init__(self, most_models: int) -> None:
        # A model has one piece of work at a time for its writer, and one for its upkeep.
        self._threads = ThreadPoolExecutor(2 * most_models + _SLOTS, "prequent-writer")
        self._slots = asyncio.Semaphore(_SLOTS)

    async def run(self, work: Callable[[*_Arguments], _Result], *given: *_Arguments) -> _Result:
        async with self._slots:
            result = asyncio.get_running_loop().run_in_executor(self._threads, work, *given)
            await asyncio.wait([result], timeout=_SLOT_SECONDS)
        return await result

    def close(self) -> None:
        self._threads.shutdown()
