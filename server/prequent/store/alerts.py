"""Queries on alerts, their events and versions. Each function takes the connection last."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from prequent.alerts.alert import MERGED
from prequent.store import retention
from prequent.store.numbering import number_of, surplus
from prequent.store.schema import alert_events, alerts, versions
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


async def prune(store: Store, model_id: int) -> None:
    """Delete the oldest rows beyond those that are kept. An open alert stays."""

    def prunable(connection: sa.Connection) -> Iterator[tuple[sa.Table, Condition]]:
        for table, kept in KEPT.items():
            where = surplus(table, model_id, kept)
            if table is alerts:
                where &= alerts.c.state != "open"
            if connection.scalar(sa.select(sa.exists().where(where))):
                yield table, where

    for table, where in await store.read(lambda connection: list(prunable(connection))):
        await retention.delete(store, Session(), table, where)
