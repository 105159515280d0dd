"""Queries on alerts, their events and versions. Each function takes the connection last."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from prequent.alerts.alert import MERGED
from prequent.store import retention
from prequent.store.numbering import number_of, surplus
from prequent.store.schema import (
    alert_changes,
    alert_events,
    alerts,
    decisions,
    incident_metrics,
    versions,
)
from prequent.store.store import Session, Store

KEPT = {alerts: 10_000, alert_events: 50_000, versions: 10_000, decisions: 10_000}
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


def row_with_id(
    table: sa.Table, model_id: int, wanted: int, connection: sa.Connection
) -> Columns | None:
    return next(iter(rows_after(table, model_id, 0, 1, [table.c.id == wanted], connection)), None)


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


def extents(model_id: int, last_id: int, connection: sa.Connection) -> list[Columns]:
    """The rows and columns that each alert covers: by incident, the likeliest cause first."""
    stored = alerts.c
    rows = (stored.changed_at, stored.raised_at, stored.ended_at)
    query = (
        sa.select(stored.incident, stored.node, stored.slice, *rows)
        .where(stored.model_id == model_id, stored.id <= last_id, stored.state != MERGED)
        .order_by(stored.incident, stored.support.desc(), stored.id)
    )
    return [row._asdict() for row in connection.execute(query)]


def compared_for_metrics(model_id: int, connection: sa.Connection) -> dict[int, str]:
    """The `question` that each incident's metrics answer."""
    kept = incident_metrics.c
    query = sa.select(kept.id, kept.question).where(kept.model_id == model_id)
    return dict(connection.execute(query).all())


def save_metrics(model_id: int, record: Columns, is_whole: bool, connection: sa.Connection) -> None:
    """Unless the record is whole, any `moves` that are kept stay."""
    key = {"model_id": model_id, "id": record["id"]}
    kept = connection.scalar(sa.select(incident_metrics.c.moves).filter_by(**key))
    if kept is None:
        connection.execute(incident_metrics.insert(), key | record)
    else:
        moves = kept if kept and not is_whole else record["moves"]
        update = incident_metrics.update().filter_by(**key)
        connection.execute(update.values(record | {"moves": moves}))


async def prune(store: Store, model_id: int) -> None:
    """Delete the oldest rows beyond those that are kept. An open alert stays."""

    stored = sa.select(alerts.c.id).where(alerts.c.model_id == model_id)
    orphaned = (alert_changes.c.model_id == model_id) & alert_changes.c.id.not_in(stored)
    incidents = stored.with_only_columns(alerts.c.incident)
    forgotten = (incident_metrics.c.model_id == model_id) & incident_metrics.c.id.not_in(incidents)

    def prunable(connection: sa.Connection) -> Iterator[tuple[sa.Table, Condition]]:
        for table, kept in KEPT.items():
            where = surplus(table, model_id, kept)
            if table is alerts:
                where &= alerts.c.state != "open"
            if connection.scalar(sa.select(sa.exists().where(where))):
                yield table, where
                if table is alerts:
                    yield alert_changes, orphaned
                    yield incident_metrics, forgotten

    for table, where in await store.read(lambda connection: list(prunable(connection))):
        await retention.delete(store, Session(), table, where)
