"""A job's independent parts, dealt into lanes that run side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Generic, TypeVar

from prequent.network.threads import CORES
from prequent.service.jobs.worker_pool import Report, Workers

T = TypeVar("T")


@dataclass(frozen=True)
class Divisible(Generic[T]):
    """Work in numbered parts, none of whose results depends on which others run with it."""

    function: Callable[..., T]
    """Called as `function(registry, report, parts=some_range)`, in a worker process."""
    parts: int
    who: str
    seconds: float
    """`who` is to blame for a lane that crashes, or that takes longer than this."""
    packages: Collection[str] = ()
    """The plugin packages that it needs."""


Spread = Callable[[Divisible[T], Report], Awaitable[list[T]]]
"""Runs the work, and gives each lane's result, in the order of the parts."""


class Lanes:
    def __init__(self, parts: int, most: int, report: Report) -> None:
        count = min(parts, most)
        ends = (parts * lane // count for lane in range(count + 1))
        self.parts = [range(*own) for own in pairwise(ends)]
        self._shares, self._report = [0.0] * count, report

    def report(self, lane: int, share: float) -> None:
        self._shares[lane] = min(max(self._shares[lane], share), 1.0)
        self._report(sum(self._shares) / len(self._shares))


async def spread_locally(workers: Workers, work: Divisible[T], report: Report) -> list[T]:
    lanes = Lanes(work.parts, CORES, report)
    call = partial(workers.call, who=work.who, seconds=work.seconds)
    return await all_or_none(
        call(partial(work.function, parts=parts), report=partial(lanes.report, lane))
        for lane, parts in enumerate(lanes.parts)
    )


async def all_or_none(calls: Iterable[Awaitable[Any]]) -> list[Any]:
    """The first failure ends the others."""
    tasks = list(map(asyncio.ensure_future, calls))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
