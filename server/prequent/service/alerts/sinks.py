"""Deliver stored alert events to each sink: at least once, in order, and off the ingest path."""

import asyncio
import logging
import uuid
from dataclasses import fields, replace
from datetime import UTC, datetime
from functools import partial

from prequent.errors import INTERNAL_ERROR, PluginError, PrequentError
from prequent.plugin import AlertEvent
from prequent.plugin.background_calls import BackgroundCall
from prequent.plugin.registry import Registry
from prequent.service.alerts.messages import to_message
from prequent.service.alerts.sink_settings import Outlet, configure
from prequent.service.plugin_settings import explain
from prequent.store import cursors
from prequent.store.alerts import Columns, count_expired, rows_after
from prequent.store.catalog import Contents
from prequent.store.queries import ModelRecord
from prequent.store.schema import alert_events, sink_cursors
from prequent.store.store import Store
from prequent_client.calls.results import Alert

FIRST_PAUSE_SECONDS = 0.5
OVERDUE_SECONDS = 60.0
_LONGEST_PAUSE_SECONDS = 300.0
_EVENTS_PER_TURN = 100
_logger = logging.getLogger(__name__)


class Sinks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._couriers: list[_Courier] = []

    async def start(self, setting: str, registry: Registry) -> None:
        """Call this, and then `take_up`, before any model can be created or fed."""
        outlets = await asyncio.to_thread(configure, setting, registry)
        self._couriers = [_Courier(self._store, outlet) for outlet in outlets]

    async def take_up(self) -> None:
        """Serve the models that this server has come to own."""
        if names := [courier.outlet.name for courier in self._couriers]:
            await self._store.write(partial(cursors.enrol, names, self._store.owner))
            self.wake()

    def enrolled(self, contents: Contents) -> Contents:
        """A new model's contents, with each sink's cursor past any events that it brings."""
        head = max(
            (event["sequence"] for event in contents.tables.get(alert_events, ())), default=0
        )
        rows = [{"sink": courier.outlet.name, "sequence": head} for courier in self._couriers]
        return replace(contents, tables={**contents.tables, sink_cursors: rows})

    @property
    def failures(self) -> dict[str, str]:
        """Why each sink that is failing does so."""
        return {c.outlet.name: c.failure for c in self._couriers if c.failure}

    def wake(self) -> None:
        for courier in self._couriers:
            courier.news.set()

    async def close(self) -> None:
        """Abandon the deliveries under way, which the next start repeats."""
        for courier in self._couriers:
            courier.task.cancel()
        await asyncio.gather(*(c.task for c in self._couriers), return_exceptions=True)


class _Courier:
    def __init__(self, store: Store, outlet: Outlet) -> None:
        self._store, self.outlet = store, outlet
        self.failure, self._pause = "", FIRST_PAUSE_SECONDS
        self.news = asyncio.Event()
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while True:
            self.news.clear()
            try:
                query = partial(cursors.behind, self.outlet.name, self._store.owner)
                behind = await self._store.read(query)
            except PrequentError as error:
                await self._back_off(error)
                continue
            for record, cursor in behind:
                # An event that the sink refuses holds up its own model, and delays the others.
                try:
                    await self._take_turn(record, cursor)
                except Exception as error:
                    await self._back_off(error)
            if not behind:
                self._recover()
                await self.news.wait()

    async def _take_turn(self, record: ModelRecord, cursor: int) -> None:
        name, reached = self.outlet.name, cursor
        events = await self._store.read(
            partial(rows_after, alert_events, record.id, cursor, _EVENTS_PER_TURN, ())
        )
        if events and (first := events[0]["sequence"]) > cursor + 1:
            reached = first - 1
            if lost := await self._store.read(partial(count_expired, record.id, cursor, first)):
                _logger.error(
                    "sink %r missed %d expired events of model %r", name, lost, record.name
                )
        try:
            for event in events:
                if self.outlet.wants(event):
                    await self._deliver(_to_event(record, event))
                    self._recover()
                reached = event["sequence"]
        finally:
            # Once a turn, since the write shares its thread with the commits of rows.
            if reached > cursor:
                await self._save(record, reached)

    async def _save(self, record: ModelRecord, reached: int) -> None:
        try:
            await self._store.write(partial(cursors.advance, self.outlet.name, record.id, reached))
        except PrequentError:
            # This must not take the place of a cancellation, or the server would never stop.
            if self.task.cancelling():
                raise asyncio.CancelledError from None
            raise

    async def _deliver(self, event: AlertEvent) -> None:
        def deliver() -> str:
            try:
                self.outlet.sink.result().deliver(event)
            except BaseException as error:
                return explain(error, self.outlet.options)
            return ""

        waiting = asyncio.wrap_future(BackgroundCall(deliver, f"prequent-sink-{self.outlet.name}"))
        while not (await asyncio.wait([waiting], timeout=OVERDUE_SECONDS))[0]:
            self.failure = "a delivery has not returned"
            _logger.warning("sink %r: %s", self.outlet.name, self.failure)
        if reason := waiting.result():
            raise PluginError(reason)

    async def _back_off(self, error: Exception) -> None:
        is_expected = isinstance(error, PrequentError)
        self.failure = str(error) if is_expected else INTERNAL_ERROR
        _logger.warning(
            "sink %r failed, and is tried again in %g s: %s",
            *(self.outlet.name, self._pause, error),
            exc_info=None if is_expected else error,
        )
        await asyncio.sleep(self._pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    def _recover(self) -> None:
        if self.failure:
            _logger.info("sink %r is no longer failing", self.outlet.name)
        self.failure, self._pause = "", FIRST_PAUSE_SECONDS


def _to_event(record: ModelRecord, event: Columns) -> AlertEvent:
    # A name comes again after a deletion, an id on another server, and a sequence after a restore.
    origin = (record.name, record.id, record.created_at, event["sequence"], event["updated_at"])
    alert = Alert.of(to_message(event))
    values = {field.name: getattr(alert, field.name) for field in fields(alert)}
    return AlertEvent(
        key=str(uuid.uuid5(uuid.NAMESPACE_URL, f"prequent:{origin!r}")),
        model=record.name,
        sequence=event["sequence"],
        type=event["type"],
        created=datetime.fromtimestamp(event["updated_at"], UTC).isoformat(),
        alert={n: v.isoformat() if isinstance(v, datetime) else v for n, v in values.items()},
    )
