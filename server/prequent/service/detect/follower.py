"""One attached detector, which follows its model's committed log off the ingest path.

It is fitted afresh at row numbers that are fixed in advance, to the model and the rows before that
number. The log holds both, so nothing of a fit is stored, and a restart makes the same one again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from prequent.encoding.design import Design
from prequent.errors import (
    INTERNAL_ERROR,
    NotFound,
    PrequentError,
    StoreError,
    Unavailable,
    check_range,
)
from prequent.plugin.detectors import MOST_HISTORY
from prequent.service.detect import strange_rows
from prequent.service.detect.detecting import Choice, Detecting
from prequent.service.detect.detector_rows import Cells, Reference
from prequent.service.ingest.host import Host
from prequent.service.ingest.rollback import model_before
from prequent.service.rows.retained import picked, read_logged
from prequent.store import detectors, queries
from prequent.store.detectors import Progress

_FEWEST_REFIT_ROWS = 100
_TURN_ROWS, _TURN_CELLS = 50_000, 4_000_000
_GATHERING_SECONDS = 1.0
"""Rows that trickle in are scored together, or each would cost ingest a second commit."""
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60.0
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    choice: Choice
    refit_rows: int = 20_000
    recent_rows: int = 100_000

    def __post_init__(self) -> None:
        check_range("`refit_rows`", self.refit_rows, _FEWEST_REFIT_ROWS, 1_000_000)
        check_range("`recent_rows`", self.recent_rows, 1, 10**12)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Settings":
        return cls(Choice(**data["choice"]), data["refit_rows"], data["recent_rows"])


class Follower:
    def __init__(
        self,
        host: Host,
        progress: Progress,
        detecting: Detecting,
        find: Callable[[str], Awaitable[Host]],
        admission: asyncio.Semaphore,
    ) -> None:
        self.progress, self._settings = progress, Settings.from_json(progress.settings)
        self._detecting, self._find, self._admission = detecting, find, admission
        self._fit: tuple[int, Design, Reference] | None = None
        self._history = MOST_HISTORY
        self._news, self._moved, self._hurry = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._follow(host)
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(lambda _: self._leave())

    async def reach(self, row: int) -> None:
        """Return once every row before this one is dealt with, or none ever will be."""
        while self.progress.next_row < row and not self.task.done():
            self._hurry.set()
            await self._moved.wait()

    @property
    def _first_usual_row(self) -> int:
        return max(self.progress.fitted_at - (self._settings.choice.reference_rows or 0), 0)

    @property
    def _refit_at(self) -> int:
        """A young model changes fast, so fits come at each doubling of its rows at first."""
        at = self.progress.fitted_at
        return at + min(max(at, _FEWEST_REFIT_ROWS), self._settings.refit_rows)

    def _follow(self, host: Host) -> None:
        self._host = host
        host.listeners.add(self._news)
        host.upkeep.wanted_from[self] = self._first_usual_row

    def _leave(self) -> None:
        self._host.listeners.discard(self._news)
        self._host.upkeep.wanted_from.pop(self, None)
        self._moved.set()

    async def _run(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            self._news.clear()
            try:
                if self._host.closed_by:  # a deletion that failed leaves the model a new host
                    host = await self._find(self._host.record.name)
                    if host.record.id != self.progress.model_id:
                        return
                    host.check_open()
                    self._follow(host)
                if not await self._take_turn():
                    await self._news.wait()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_GATHERING_SECONDS):
                            await self._hurry.wait()
                    self._hurry.clear()
                pause = _FIRST_PAUSE_SECONDS
            except NotFound:
                return
            except Exception as error:
                if not isinstance(error, Unavailable):
                    _logger.exception("the attached detector %r is held up", self.progress.name)
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def _take_turn(self) -> bool:
        """False if there is nothing to do until the log grows."""
        host = self._host
        # A commit that reported failure may still have gone through.
        stored = await host.store.read(partial(detectors.of_model, host.record.id))
        self._move_to(next((each for each in stored if each.name == self.progress.name), None))
        now = self.progress
        if not await host.store.read(partial(detectors.has_row, now.model_id, now.next_row)):
            return False
        if now.next_row >= self._refit_at:
            await self._save(replace(now, fitted_at=now.next_row))
        elif not self._fit or self._fit[0] != now.fitted_at:
            return await self._prepare()
        else:
            try:
                return await self._judge(*self._fit[1:])
            except (Unavailable, NotFound, StoreError):
                raise
            except Exception as error:
                await self._give_up(error)
        return True

    async def _prepare(self) -> bool:
        host, now = self._host, self.progress
        model = (await host.view()).model
        if model.warmup:
            return False
        if (first := model.learner.unscored_rows) > now.first_row and not now.rows_scored:
            await self._save(replace(now, first_row=first, fitted_at=first, next_row=first))
            return True
        with host.upkeep.keeping_rows():
            await host.upkeep.finish()
            oldest, _ = await host.store.read(partial(queries.snapshot_before, now.model_id, -1))
            if oldest > now.fitted_at:  # the byte caps have taken rows that were still wanted
                start = max(oldest, now.next_row)
                await self._save(replace(now, fitted_at=start, next_row=start))
                return True
            model = await model_before(host, now.fitted_at, with_changes=True)
            logged = await read_logged(host, self._first_usual_row, now.fitted_at)
        grouped_by = self._detecting.grouped_by(self._settings.choice)
        reference = await asyncio.to_thread(
            Reference.of, model, logged, self._first_usual_row, grouped_by
        )
        self._fit = now.fitted_at, model.design, reference
        return True

    async def _judge(self, design: Design, reference: Reference) -> bool:
        """False if it has reached the end of the log."""
        host, now, choice = self._host, self.progress, self._settings.choice
        most = min(_TURN_ROWS, _TURN_CELLS // len(design.coders))
        first, stop = now.next_row, min(now.next_row + most, self._refit_at)
        start = max(first - self._history, self._first_usual_row)
        logged = await read_logged(host, start, stop)
        found = await asyncio.to_thread(list, picked(logged, np.arange(start, stop)))
        if not found or (lead := first - int(found[0][0][0])) < 0:
            self._fit = None  # the rows have left the log
            return True
        batches, grouped_by = (batch for _, batch in found), self._detecting.grouped_by(choice)
        cells = await asyncio.to_thread(Cells.of, design, batches, grouped_by)
        async with self._admission:
            verdicts, self._history = await self._detecting.judge(choice, reference, cells, lead)
        kept = await host.store.read(partial(detectors.ranks, now))

        def select() -> tuple[list[dict[str, Any]], list[int]]:
            added, dropped = strange_rows.choose(kept, first, verdicts, self._settings.recent_rows)
            columns = list(design.columns)
            return strange_rows.describe(logged, added, first, verdicts, columns), dropped

        size = len(verdicts.score)
        later = replace(now, next_row=first + size, rows_scored=now.rows_scored + size, error="")
        await self._save(later, *await asyncio.to_thread(select))
        return later.next_row == stop

    async def _give_up(self, error: Exception) -> None:
        """Pass over the rows until the next fit, so that a broken plugin costs one call a fit."""
        is_expected = isinstance(error, PrequentError)
        _logger.warning(
            "the detector %r of model %r skips to row %d: %s",
            *(self.progress.name, self._host.record.name, self._refit_at, error),
            exc_info=None if is_expected else error,
        )
        reason = str(error)[:1_000] if is_expected else INTERNAL_ERROR
        await self._save(replace(self.progress, next_row=self._refit_at, error=reason))

    async def _save(
        self,
        progress: Progress,
        added: Sequence[Mapping[str, Any]] = (),
        dropped: Sequence[int] = (),
    ) -> None:
        await self._host.store.write(partial(detectors.advance, progress, added, dropped))
        self._move_to(progress)

    def _move_to(self, progress: Progress | None) -> None:
        if progress is None:
            raise NotFound("the detector is no longer attached")
        if progress != self.progress:
            self.progress = progress
            self._follow(self._host)
            moved, self._moved = self._moved, asyncio.Event()
            moved.set()
