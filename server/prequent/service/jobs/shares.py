"""A job's independent parts, dealt into shares that run side by side."""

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
    """`who` is to blame for a share that crashes, or that takes longer than this."""
    packages: Collection[str] = ()
    """The plugin packages that it needs."""


Spread = Callable[[Divisible[T], Report], Awaitable[list[T]]]
"""Runs the work, and gives each share's result, in the order of the parts."""


class Shares:
    def __init__(self, parts: int, most: int, report: Report) -> None:
        count = min(parts, most)
        ends = (parts * share // count for share in range(count + 1))
        self.parts = [range(*bounds) for bounds in pairwise(ends)]
        self._done, self._report = [0.0] * count, report

    def report(self, share: int, done: float) -> None:
        self._done[share] = min(max(self._done[share], done), 1.0)
        self._report(sum(self._done) / len(self._done))


async def spread_locally(workers: Workers, work: Divisible[T], report: Report) -> list[T]:
    shares = Shares(work.parts, CORES, report)
    call = partial(workers.call, who=work.who, seconds=work.seconds)
    return await all_or_none(
        call(partial(work.function, parts=parts), report=partial(shares.report, share))
        for share, parts in enumerate(shares.parts)
    )


async def all_or_none(calls: Iterable[Awaitable[Any]]) -> list[Any]:
    """The first failure ends the others."""
    tasks = list(map(asyncio.ensure_future, calls))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
