"""Attach detectors to models, and read what they have found.

The log keeps the rows that a detector still needs, beyond `retain_rows` but within the byte caps.
Rows that the caps take first count as skipped. An export holds a detector's settings, and in the
import it starts afresh at the next row.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from prequent.errors import (
    AlreadyExists,
    InvalidInput,
    LimitExceeded,
    NotFound,
    check_range,
    listed,
    quoted,
    suggestion,
)
from prequent.network.threads import CORES
from prequent.service.detect.detecting import Detecting
from prequent.service.detect.follower import Follower, Settings
from prequent.service.detect.strange_rows import MOST_KEPT
from prequent.service.ingest.host import Host
from prequent.store import detectors
from prequent.store.detectors import Progress
from prequent.store.store import Store

MOST_ATTACHED = 8
_REFERENCE_ROWS = 50_000
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class DetectorStatus:
    progress: Progress
    rows: int
    """How many the model has for detectors to score: none during a warm-up."""

    @property
    def rows_behind(self) -> int:
        return max(self.rows - self.progress.next_row, 0)

    @property
    def rows_skipped(self) -> int:
        progress = self.progress
        return max(min(self.rows, progress.next_row) - progress.first_row - progress.rows_scored, 0)


class AttachedDetectors:
    def __init__(
        self, store: Store, detecting: Detecting, find: Callable[[str], Awaitable[Host]]
    ) -> None:
        self._store, self._detecting, self._find = store, detecting, find
        self._followers: dict[tuple[int, str], Follower] = {}
        self._changing = asyncio.Lock()
        self._admission = asyncio.Semaphore(2 * CORES)  # half of the workers stay free for callers

    async def start(self) -> None:
        """Set the detectors of all this server's models to work, though no call may come."""
        for name in await self._store.read(partial(detectors.followed_models, self._store.owner)):
            with suppress(NotFound):
                await self._find(name)

    async def resume(self, host: Host) -> None:
        """Call this before the model is fed, or a trim could take rows that are still wanted."""
        for progress in await self._store.read(partial(detectors.of_model, host.record.id)):
            self._follow(host, progress)

    async def stop(self, host: Host | None = None) -> None:
        """Stop one model's detectors, or all."""
        async with self._changing:
            followers = self._followers.items()
            await _stop(
                [follower for key, follower in followers if not host or key[0] == host.record.id]
            )

    async def attach(self, host: Host, name: str, settings: Settings) -> DetectorStatus:
        if not _NAME.fullmatch(name):
            raise InvalidInput(
                f"{quoted(name)} cannot name a detector: use up to 64 letters, digits, dots, "
                "dashes and underscores, starting with a letter or digit"
            )
        await self._detecting.check(settings.choice)
        await asyncio.shield(self._attach(host, name, settings))
        return await self._status(host, name)

    async def detach(self, host: Host, name: str) -> None:
        await asyncio.shield(self._detach(host, (await self._status(host, name)).progress.name))

    async def statuses(self, host: Host) -> list[DetectorStatus]:
        found = await self._store.read(partial(detectors.of_model, host.record.id))
        model = (await host.view()).model
        return [DetectorStatus(progress, 0 if model.warmup else model.rows) for progress in found]

    async def strangest(
        self, host: Host, name: str, count: int, wait_seconds: float
    ) -> tuple[DetectorStatus, Sequence[Any]]:
        check_range("`count`", count, 1, MOST_KEPT)
        check_range("`wait_seconds`", wait_seconds, 0, 3_600)
        status = await self._status(host, name)
        name = status.progress.name
        if follower := self._followers.get((host.record.id, name)):
            with suppress(TimeoutError):
                await asyncio.wait_for(follower.reach(status.rows), wait_seconds)
        status = await self._status(host, name)
        query = partial(detectors.strangest, status.progress, count)
        return status, await self._store.read(query)

    async def _status(self, host: Host, name: str) -> DetectorStatus:
        """With no name, the model's only detector."""
        found = {status.progress.name: status for status in await self.statuses(host)}
        if not found:
            raise NotFound(f"the model {quoted(host.record.name)} has no detector attached")
        if not name and len(found) > 1:
            raise InvalidInput(f"the model has several detectors, so name one: {listed(found)}")
        if name and name not in found:
            raise NotFound(f"no attached detector is named {quoted(name)}{suggestion(name, found)}")
        return found[name or min(found)]

    async def _attach(self, host: Host, name: str, settings: Settings) -> None:
        async with self._changing:
            with host.upkeep.keeping_rows():
                model, choice = (await host.view()).model, settings.choice
                choice = replace(choice, reference_rows=choice.rows_wanted(model, _REFERENCE_ROWS))
                wanted = asdict(replace(settings, choice=choice))
                found = await self._store.read(partial(detectors.of_model, host.record.id))
                if (progress := next((each for each in found if each.name == name), None)) is None:
                    if len(found) >= MOST_ATTACHED:
                        raise LimitExceeded(f"a model takes at most {MOST_ATTACHED} detectors")
                    row = model.rows
                    progress = Progress(host.record.id, name, wanted, row, row, row)
                    await host.store.write(partial(detectors.add, progress))
                elif progress.settings != wanted:
                    raise AlreadyExists(
                        f"a detector named {quoted(name)} is attached with other settings; "
                        "detach it, or choose another name"
                    )
                host.check_open()
                self._follow(host, progress)

    async def _detach(self, host: Host, name: str) -> None:
        async with self._changing:
            follower = self._followers.get((host.record.id, name))
            await _stop([follower] if follower else [])
            try:
                await host.store.write(partial(detectors.remove, host.record.id, name))
            except Exception:
                if follower:  # it ends by itself if the removal went through after all
                    self._follow(host, follower.progress)
                raise

    def _follow(self, host: Host, progress: Progress) -> None:
        if (key := (progress.model_id, progress.name)) not in self._followers:
            follower = Follower(host, progress, self._detecting, self._find, self._admission)
            self._followers[key] = follower
            follower.task.add_done_callback(lambda _: self._followers.pop(key))


async def _stop(followers: Sequence[Follower]) -> None:
    for follower in followers:
        follower.task.cancel()
    await asyncio.gather(*(follower.task for follower in followers), return_exceptions=True)
