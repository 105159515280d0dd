"""Deliver alerts to each sink: at least once, in order, and off the ingest path."""

import asyncio
import logging
import math
import time
from collections.abc import Hashable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from prequent.errors import INTERNAL_ERROR, PluginError, PrequentError
from prequent.plugin import AlertEvent, Page, Refused, RetryLater
from prequent.plugin.background_calls import BackgroundCall
from prequent.plugin.registry import Registry
from prequent.service.alerts.sink_events import EventBacklog, Turn
from prequent.service.alerts.sink_pages import PageBacklog, TellMetrics
from prequent.service.alerts.sink_settings import Outlet, configure
from prequent.service.plugin_settings import explain, masked
from prequent.store import cursors, pages
from prequent.store.catalog import Contents
from prequent.store.schema import alert_events, sink_cursors
from prequent.store.store import Store

FIRST_PAUSE_SECONDS = 0.5
OVERDUE_SECONDS = 60.0
STOP_SECONDS = 1.0
"""How long a stop waits for the calls under way, since the next start repeats any that it cuts."""
_LONGEST_RETRY_AFTER_SECONDS = 3600.0
_DATABASE = "database"
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SinkStatus:
    outlet: Outlet
    error: str
    open_pages: int
    refusals: Sequence[pages.Row]


class Sinks:
    def __init__(self, store: Store, metrics: TellMetrics) -> None:
        self._store, self._metrics = store, metrics
        self._couriers: list[_Courier] = []

    async def start(self, setting: str, registry: Registry) -> None:
        """Call this, and then `take_up`, before any model can be created or fed."""
        outlets = await asyncio.to_thread(configure, setting, registry)
        for outlet in outlets:
            if outlet.is_pager and not outlet.dashboard:
                _logger.warning("sink %r has no dashboard=URL, so no link in a page", outlet.name)
        if names := {outlet.name for outlet in outlets}:
            for name in (await self._store.read(pages.count_open)).keys() - names:
                _logger.warning("sink %r is gone, and its open pages will not resolve", name)
        self._couriers = [_Courier(self._store, outlet, self._metrics) for outlet in outlets]

    async def take_up(self) -> None:
        """Serve the models that this server has come to own."""
        if names := [outlet.name for outlet in self.outlets]:
            await self._store.write(partial(cursors.enrol, names, self._store.owner))
            self.wake()

    def enrolled(self, contents: Contents) -> Contents:
        """A new model's contents, with each sink's cursor past any events that it brings."""
        head = max(
            (event["sequence"] for event in contents.tables.get(alert_events, ())), default=0
        )
        rows = [{"sink": outlet.name, "sequence": head} for outlet in self.outlets]
        return replace(contents, tables={**contents.tables, sink_cursors: rows})

    @property
    def outlets(self) -> list[Outlet]:
        return [courier.outlet for courier in self._couriers]

    @property
    def failures(self) -> dict[str, str]:
        """Why each sink that is failing does so."""
        return {c.outlet.name: c.failure for c in self._couriers if c.failure}

    async def statuses(self) -> list[SinkStatus]:
        if not self._couriers:
            return []
        try:
            counts = await self._store.read(pages.count_open)
            refusals = await self._store.read(pages.refusals)
        except PrequentError as error:  # the list of plugins needs no database
            return [SinkStatus(outlet, str(error), 0, []) for outlet in self.outlets]
        return [
            SinkStatus(
                outlet,
                self.failures.get(outlet.name, ""),
                counts.get(outlet.name, 0),
                [refusal for refusal in refusals if refusal["sink"] == outlet.name],
            )
            for outlet in self.outlets
        ]

    def wake(self) -> None:
        for courier in self._couriers:
            courier.news.set()

    async def close(self) -> None:
        await asyncio.gather(*(courier.close() for courier in self._couriers))


@dataclass(frozen=True)
class _Trouble:
    reason: str
    pause: float
    retry_at: float


class _Paused(Exception):
    """Ends a turn that came while the whole sink must wait."""


class _Courier:
    """Runs one sink. Each lane, which is a model's events or one page, fails and waits alone."""

    def __init__(self, store: Store, outlet: Outlet, metrics: TellMetrics) -> None:
        self._store, self.outlet = store, outlet
        self._backlog = (
            PageBacklog(store, outlet, metrics) if outlet.is_pager else EventBacklog(store, outlet)
        )
        self._turns: dict[Hashable, asyncio.Task[None]] = {}
        self._troubles: dict[Hashable, _Trouble] = {}
        self._overdue: set[Hashable] = set()
        self._paused_until = 0.0
        calls = max(getattr(outlet.plugin.factory, "calls_at_once", 1), 1)
        self._calls = asyncio.Semaphore(calls)
        self._retries = asyncio.Semaphore(max(calls - 1, 1))  # which leaves room for the healthy
        self.news = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    @property
    def failure(self) -> str:
        if self._overdue:
            return "a delivery has not returned"
        return next((trouble.reason for trouble in self._troubles.values()), "")

    async def close(self) -> None:
        self._task.cancel()
        self._paused_until = math.inf
        if turns := list(self._turns.values()):
            await asyncio.wait(turns, timeout=STOP_SECONDS)
        for turn in turns:
            turn.cancel()
        await asyncio.gather(self._task, *turns, return_exceptions=True)

    async def _run(self) -> None:
        while True:
            self.news.clear()
            try:
                seconds = await self._start_turns()
            except Exception as error:
                await asyncio.sleep(self._back_off(_DATABASE, error))
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self.news.wait()

    async def _start_turns(self) -> float | None:
        """Returns how long there is nothing more to do, unless news comes."""
        busy = set(self._turns)  # noted first, since what is read of these may be out of date
        due = await self._backlog.due()
        for lane in self._troubles.keys() - due.keys() - busy:
            self._recover(lane)
        now, waits = time.monotonic(), [self._backlog.seconds_to_wait()]
        for lane, turn in sorted(due.items(), key=lambda item: item[0] in self._troubles):
            if lane in busy:
                continue
            trouble = self._troubles.get(lane)
            if (start_at := max(self._paused_until, trouble.retry_at if trouble else 0.0)) > now:
                waits.append(start_at - now)
            else:
                self._turns[lane] = asyncio.create_task(self._take(lane, turn))
        return min((wait for wait in waits if wait is not None), default=None)

    async def _take(self, lane: Hashable, turn: Turn) -> None:
        try:
            await turn(partial(self._send, lane))
        except _Paused:
            pass
        except Exception as error:
            self._back_off(lane, error)
        else:
            self._recover(lane)
        finally:
            del self._turns[lane]
            self.news.set()

    async def _send(self, lane: Hashable, item: AlertEvent | Page) -> None:
        async with AsyncExitStack() as held:
            if lane in self._troubles:
                await held.enter_async_context(self._retries)
            await held.enter_async_context(self._calls)
            if time.monotonic() < self._paused_until:
                raise _Paused
            error = await self._call(lane, item)
            if isinstance(error, RetryLater):  # before the next in the queue has its turn
                resume_at = time.monotonic() + (error.seconds or self._next_pause(lane))
                self._paused_until = max(self._paused_until, resume_at)
        if isinstance(error, Refused):
            await self._record(item, str(error))
        elif error:
            raise error
        self._recover(lane)

    async def _call(self, lane: Hashable, item: AlertEvent | Page) -> Exception | None:
        name = self.outlet.name
        call = BackgroundCall(partial(attempt, self.outlet, item), f"prequent-sink-{name}")
        waiting = asyncio.wrap_future(call)
        try:
            while not (await asyncio.wait([waiting], timeout=OVERDUE_SECONDS))[0]:
                self._overdue.add(lane)
                _logger.warning("sink %r: %s", name, self.failure)
        finally:
            self._overdue.discard(lane)
        return waiting.result()

    async def _record(self, item: AlertEvent | Page, reason: str) -> None:
        if isinstance(item, Page):
            key, subject = f"{item.key}/{item.action}", f"incident {item.incident}: {item.action}"
        else:
            key, subject = item.key, f"event {item.sequence}: alert {item.alert['id']} {item.type}"
        name = self.outlet.name
        _logger.error("sink %r passes over %s, of model %r: %s", name, subject, item.model, reason)
        refusal = {"sink": name, "key": key, "model_name": item.model, "subject": subject}
        refusal_now = refusal | {"reason": reason, "created_at": time.time()}
        await self._store.write(partial(pages.note_refusal, refusal_now))

    def _next_pause(self, lane: Hashable) -> float:
        if trouble := self._troubles.get(lane):
            return min(2 * trouble.pause, self._backlog.longest_pause_seconds)
        return FIRST_PAUSE_SECONDS

    def _back_off(self, lane: Hashable, error: Exception) -> float:
        is_expected = isinstance(error, PrequentError | RetryLater)
        pause, reason = self._next_pause(lane), str(error) if is_expected else INTERNAL_ERROR
        self._troubles[lane] = _Trouble(reason, pause, time.monotonic() + pause)
        _logger.warning(
            "sink %r failed, and is tried again in %g s: %s",
            *(self.outlet.name, max(pause, error.seconds if isinstance(error, RetryLater) else 0)),
            error,
            exc_info=None if is_expected else error,
        )
        return pause

    def _recover(self, lane: Hashable) -> None:
        if self._troubles.pop(lane, None) and not self._troubles:
            _logger.info("sink %r is no longer failing", self.outlet.name)


def attempt(outlet: Outlet, item: AlertEvent | Page) -> Exception | None:
    """Call the plugin. Gives its error, if any, in words that hold no secret."""
    try:
        outlet.hand_over(item)
    except Refused as error:
        return Refused(masked(str(error), outlet.options))
    except RetryLater as error:
        seconds = min(error.seconds, _LONGEST_RETRY_AFTER_SECONDS) if error.seconds > 0 else 0.0
        return RetryLater(masked(str(error), outlet.options), seconds)
    except BaseException as error:
        return PluginError(explain(error, outlet.options))
    return None
