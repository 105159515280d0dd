"""How models are doing, read from SQL alone, so that a list of them loads none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from prequent.alerts.alert import MERGED
from prequent.store.queries import RECORD, ModelRecord, named_within
from prequent.store.schema import alerts, log, models, snapshots


@dataclass
class Activity:
    record: ModelRecord
    rows: int
    trend: Sequence[float]
    open_alerts: list[Any] = field(default_factory=list)
    """Without the muted. Each has an `incident` and a `severity`."""
    unacknowledged_incidents: int = 0
    """Open or settled."""


def page(prefix: str, after: str, limit: int, connection: sa.Connection) -> list[Activity]:
    """Models in order of name."""
    chosen = sa.select(models.c.id).where(named_within(prefix), models.c.name > after)
    return _of(chosen.order_by(models.c.name).limit(limit), connection)


def of_owner(owner: int | None, connection: sa.Connection) -> list[Activity]:
    chosen = sa.select(models.c.id).where(models.c.owner == owner, models.c.name.is_not(None))
    return _of(chosen, connection)


def _of(chosen: sa.Select[Any], connection: sa.Connection) -> list[Activity]:
    def latest(table: sa.Table) -> sa.ScalarSelect[Any]:
        query = sa.select(table.c.rows_after).where(table.c.model_id == models.c.id)
        return query.order_by(table.c.position.desc()).limit(1).scalar_subquery()

    chosen = chosen.correlate(None)
    query = sa.select(*RECORD, sa.func.coalesce(latest(log), latest(snapshots)), models.c.trend)
    listed = connection.execute(query.where(models.c.id.in_(chosen)).order_by(models.c.name))
    found = {
        record[0]: Activity(ModelRecord(*record), rows, trend or ())
        for *record, rows, trend in listed
    }
    stored = alerts.c
    still_open = sa.select(stored.model_id, stored.incident, stored.severity)
    for alert in connection.execute(
        still_open.where(stored.model_id.in_(chosen), stored.state == "open", ~stored.muted)
    ):
        found[alert.model_id].open_alerts.append(alert)
    unseen = sa.select(stored.model_id, sa.func.count(stored.incident.distinct())).where(
        stored.model_id.in_(chosen), stored.state != MERGED, ~stored.acknowledged, ~stored.muted
    )
    for model_id, incidents in connection.execute(unseen.group_by(stored.model_id)):
        found[model_id].unacknowledged_incidents = incidents
    return list(found.values())
