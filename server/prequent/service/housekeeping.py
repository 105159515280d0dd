"""The server's periodic chores, none of which a caller waits for."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from prequent.errors import PrequentError, Unavailable
from prequent.mechanisms.dirichlet.history import MonitorSums
from prequent.model.model import Model
from prequent.service.diff.incidents import IncidentMetrics
from prequent.service.ingest.host import Host
from prequent.service.ingest.producers import IDLE_SECONDS
from prequent.service.ingest.working_state import Context
from prequent.store import alerts, catalog, history, receipts, retention
from prequent.store.store import Session

ROUND_SECONDS = 5.0
_BUSY_SHARE = 0.02
_LONGEST_REST_SECONDS = 30.0
"""A round may have been long only because the database hung."""
_EXPIRY_SECONDS = 3600
_INCIDENTS_PER_ROUND = 8
_TREND_ROWS, _TREND_SPANS = 100_000, 32
_logger = logging.getLogger(__name__)


class Housekeeper:
    def __init__(
        self,
        context: Context,
        hosts: Mapping[str, Host],
        find: Callable[[str], Awaitable[Host]],
        incident_metrics: IncidentMetrics,
        idle_seconds: float,
    ) -> None:
        self._incident_metrics, self._idle_seconds = incident_metrics, idle_seconds
        self._context, self._hosts, self._find = context, hosts, find
        self._caught_up: WeakKeyDictionary[Host, int] = WeakKeyDictionary()
        self._with_incidents_due: WeakSet[Host] = WeakSet()
        self._expired_at = -float("inf")
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._repeat())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def finish(self) -> None:
        """Bring the history up to date one last time. The hosts must be drained."""
        if self._task:
            with suppress(asyncio.CancelledError):
                await self._task
        for host in list(self._hosts.values()):
            if model := host.settled_model():
                with suppress(PrequentError):
                    await self._catch_up(host, model, host.committed_position)

    async def run_round(self) -> None:
        store, now = self._context.store, self._context.clock()
        await catalog.purge_leftovers(store)
        if now - self._expired_at >= _EXPIRY_SECONDS:
            await self._expire_producers(now)
            self._expired_at = now
        for host in list(self._hosts.values()):
            has_news = host.committed_position > self._caught_up.get(host, 0)
            if has_news or host in self._with_incidents_due:
                with suppress(PrequentError):
                    view = await host.view()
                    await self._catch_up(host, view.model, view.position)
                    await self._explain_incidents(host, view.model)
            elif now - host.used_at >= self._idle_seconds:
                host.unload()
        too_large = partial(retention.over_their_share, self._context.caps, store.owner)
        for name in await store.read(too_large):
            with suppress(PrequentError):
                await (await self._find(name)).tidy()

    async def _explain_incidents(self, host: Host, model: Model) -> None:
        if await self._incident_metrics.catch_up(host, model, _INCIDENTS_PER_ROUND):
            self._with_incidents_due.add(host)
        else:
            self._with_incidents_due.discard(host)

    async def _expire_producers(self, now: float) -> None:
        store, crowded = self._context.store, self._context.crowded
        await receipts.expire(store, now - IDLE_SECONDS)
        over = partial(receipts.models_over, self._context.caps.receipts, store.owner)
        found = await store.read(over)
        crowded.clear()
        crowded.update(found)

    async def _repeat(self) -> None:
        busy = 0.0
        while True:
            await asyncio.sleep(max(ROUND_SECONDS, min(busy / _BUSY_SHARE, _LONGEST_REST_SECONDS)))
            started = time.monotonic()
            try:
                await self.run_round()
            except Unavailable:
                pass  # the store has logged it
            except Exception:
                _logger.exception("housekeeping failed")
            busy = time.monotonic() - started

    async def _catch_up(self, host: Host, model: Model, position: int) -> None:
        """Bring the model's log size and history up to date, and prune its receipts and alerts."""
        if position <= self._caught_up.get(host, 0):
            return
        await host.prune_receipts()
        await retention.measure(host.store, host.record.id, [] if model.warmup else _trend(model))
        if not model.warmup:
            await self._context.keep_changes(host.store, host.record.id, model, None)
            await alerts.prune(host.store, host.record.id)
            marks, nodes = model.learner.account.history, len(model.design.coders) + 1
            rows_at = partial(_history_rows, model)
            await history.synchronise(host.store, Session(), host.record.id, marks, nodes, rows_at)
        self._caught_up[host] = position


def _trend(model: Model) -> list[float]:
    """The mean log-score in each of some spans of the latest rows, oldest first."""
    points = model.learner.account.history
    if len(marks := np.array(sorted(points))) < 2:
        return []
    wanted = np.linspace(max(marks[0], marks[-1] - _TREND_ROWS), marks[-1], _TREND_SPANS + 1)
    ends = np.unique(marks[np.searchsorted(marks, wanted)])
    scores = [MonitorSums.total(0, points[end]).score for end in ends.tolist()]
    return list((np.diff(scores) / np.diff(ends)).tolist())


def _history_rows(model: Model, mark: int) -> list[dict[str, Any]]:
    sums = model.learner.account.history[mark]
    monitors = dict(zip(model.design.columns, map(MonitorSums.of, sums.tolist()), strict=False))
    monitors[""] = MonitorSums.total(mark - model.learner.unscored_rows, sums)
    return [
        {
            "rows_after": mark,
            "node": node,
            "rows_scored": monitor.rows,
            "score": monitor.score,
            "expected": monitor.expected,
            "variance": monitor.variance,
            "evidence": monitor.evidence,
        }
        for node, monitor in monitors.items()
    ]
