"""What a sink of events has still to get: each model's stored events, in order, from a cursor."""

import logging
import uuid
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import sqlalchemy as sa

from prequent.alerts.alert import DISMISSED, MERGED, SETTLED
from prequent.errors import PrequentError
from prequent.plugin import AlertEvent, Page
from prequent.service.alerts.messages import plain, to_message
from prequent.service.alerts.sink_settings import Outlet
from prequent.store import cursors
from prequent.store.alerts import Columns, count_expired, rows_after
from prequent.store.queries import ModelRecord
from prequent.store.schema import alert_events
from prequent.store.store import Store
from prequent_client.calls.results import Alert

Send = Callable[[AlertEvent | Page], Awaitable[None]]
"""Returns once the sink has taken the item, or refused it for good."""
Turn = Callable[[Send], Awaitable[None]]

_EVENTS_PER_TURN = 100
_logger = logging.getLogger(__name__)


class EventBacklog:
    longest_pause_seconds = 300.0

    def __init__(self, store: Store, outlet: Outlet) -> None:
        self._store, self._outlet = store, outlet

    async def due(self) -> dict[Hashable, Turn]:
        """A turn for each model that is behind."""
        query = partial(cursors.behind, self._outlet.name, self._store.owner)
        behind = await self._store.read(query)
        return {record.id: partial(self._take_turn, record, cursor) for record, cursor in behind}

    def seconds_to_wait(self) -> float | None:
        """Nothing comes due unannounced."""
        return None

    async def _take_turn(self, record: ModelRecord, cursor: int, send: Send) -> None:
        name, reached = self._outlet.name, cursor
        events = await self._store.read(
            partial(rows_after, alert_events, record.id, cursor, _EVENTS_PER_TURN, ())
        )
        if events and (first := events[0]["sequence"]) > cursor + 1:
            reached = first - 1
            if lost := await self._store.read(partial(count_expired, record.id, cursor, first)):
                _logger.error(
                    "sink %r missed %d expired events of model %r", name, lost, record.name
                )
        wanted = await self._store.read(partial(self._wanted, record, events))
        try:
            for event in events:
                if event["sequence"] in wanted:
                    await send(_to_event(record, event))
                reached = event["sequence"]
        except BaseException:
            # A failure here must not take the place of a cancellation, or of the sink's own.
            with suppress(PrequentError):
                await self._save(record, cursor, reached)
            raise
        await self._save(record, cursor, reached)

    async def _save(self, record: ModelRecord, cursor: int, reached: int) -> None:
        """Once a turn, since the write shares its thread with the commits of rows."""
        if reached > cursor:
            await self._store.write(partial(cursors.advance, self._outlet.name, record.id, reached))

    def _wanted(
        self, record: ModelRecord, events: Sequence[Columns], connection: sa.Connection
    ) -> set[int]:
        """An alert that was once routed here is followed if its column is revised, and its end is
        told even if it has been muted since.
        """
        outlet = self._outlet
        if not outlet.serves(record.name):
            return set()
        events = [
            event
            for event in events
            if event["type"] in outlet.event_types
            and event["peak_severity"] in outlet.severities
            and (not event["muted"] or event["type"] in (SETTLED, MERGED, DISMISSED))
        ]
        routed_at: dict[int, int] = {}
        if doubtful := {event["id"] for event in events if not outlet.wants(event)}:
            among = [alert_events.c.id.in_(doubtful)]
            for earlier in rows_after(alert_events, record.id, 0, None, among, connection):
                if outlet.wants(earlier):
                    routed_at.setdefault(earlier["id"], earlier["sequence"])
        return {
            event["sequence"]
            for event in events
            if outlet.wants(event)
            or routed_at.get(event["id"], event["sequence"]) < event["sequence"]
        }


def _to_event(record: ModelRecord, event: Columns) -> AlertEvent:
    # A name comes again after a deletion, an id on another server, and a sequence after a restore.
    origin = (record.name, record.id, record.created_at, event["sequence"], event["updated_at"])
    return AlertEvent(
        key=str(uuid.uuid5(uuid.NAMESPACE_URL, f"prequent:{origin!r}")),
        model=record.name,
        sequence=event["sequence"],
        type=event["type"],
        created=datetime.fromtimestamp(event["updated_at"], UTC).isoformat(),
        alert=plain(Alert.of(to_message(event))),
    )
