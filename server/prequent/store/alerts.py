"""Queries on alerts, their events and versions. Each function takes the connection last."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from prequent.alerts.alert import MERGED
from prequent.store import retention
from prequent.store.numbering import number_of, surplus
from prequent.store.schema import alert_changes, alert_events, alerts, versions
from prequent.store.store import Session, Store

KEPT = {alerts: 10_000, alert_events: 50_000, versions: 10_000}
"""How many of a model's latest rows each table keeps."""

Columns = dict[str, Any]
Condition = sa.ColumnElement[bool]


def rows_after(
    table: sa.Table,
    model_id: int,
    after: int,
    limit: int | None,
    conditions: Sequence[Condition],
    connection: sa.Connection,
) -> list[Columns]:
    query = sa.select(*(column for column in table.c if column.name != "model_id"))
    query = query.where(table.c.model_id == model_id, number_of(table) > after, *conditions)
    return [r._asdict() for r in connection.execute(query.order_by(number_of(table)).limit(limit))]


def incident_sizes(
    model_id: int,
    after: int,
    limit: int,
    conditions: Sequence[Condition],
    connection: sa.Connection,
) -> dict[int, int]:
    """The first incidents with an alert that meets the conditions, and how many alerts each has.

    This is one pass with no join, so no plan for it is slow, however stale the statistics are.
    """
    stored = alerts.c
    size = sa.func.count().filter(stored.state != MERGED)
    query = (
        sa.select(stored.incident, size)
        .where(stored.model_id == model_id, stored.incident > after)
        .group_by(stored.incident)
        .having(size > 0, sa.func.count().filter(sa.and_(*conditions)) > 0)
    )
    return dict(connection.execute(query.order_by(stored.incident).limit(limit)).all())


def count_expired(model_id: int, after: int, found: int, connection: sa.Connection) -> int:
    """How many events were pruned between two sequences. A gap may also be from a restore."""
    later = (alert_events.c.model_id == model_id) & (alert_events.c.sequence > after)
    stored = connection.execute(sa.select(sa.func.count()).where(later)).scalar_one()
    return found - after - 1 if stored >= KEPT[alert_events] else 0


def without_changes(model_id: int, connection: sa.Connection) -> list[Columns]:
    """The alerts whose counts are not kept as of their revision, each with the kept `question`."""
    kept = alert_changes.c
    joined = alerts.outerjoin(
        alert_changes, (kept.model_id == alerts.c.model_id) & (kept.id == alerts.c.id)
    )
    query = sa.select(alerts, kept.question).select_from(joined).order_by(alerts.c.id)
    is_stale = kept.revision.is_(None) | (kept.revision != alerts.c.revision)
    found = connection.execute(query.where(alerts.c.model_id == model_id, is_stale))
    return [row._asdict() for row in found]


def save_changes(model_id: int, records: Sequence[Columns], connection: sa.Connection) -> None:
    """A record without `counts` leaves those that are kept."""
    for record in records:
        update = alert_changes.update().filter_by(model_id=model_id, id=record["id"])
        if not connection.execute(update.values(record)).rowcount:
            connection.execute(alert_changes.insert(), {"model_id": model_id, **record})


async def prune(store: Store, model_id: int) -> None:
    """Delete the oldest rows beyond those that are kept. An open alert stays."""

    stored = sa.select(alerts.c.id).where(alerts.c.model_id == model_id)
    orphaned = (alert_changes.c.model_id == model_id) & alert_changes.c.id.not_in(stored)

    def prunable(connection: sa.Connection) -> Iterator[tuple[sa.Table, Condition]]:
        for table, kept in KEPT.items():
            where = surplus(table, model_id, kept)
            if table is alerts:
                where &= alerts.c.state != "open"
            if connection.scalar(sa.select(sa.exists().where(where))):
                yield table, where
                if table is alerts:
                    yield alert_changes, orphaned

    for table, where in await store.read(lambda connection: list(prunable(connection))):
        await retention.delete(store, Session(), table, where)
