"""Queries for someone who was paged. Each function takes the connection last."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from prequent.alerts.alert import MERGED, OPEN, SETTLED
from prequent.store.alerts import Columns, Condition
from prequent.store.numbering import number_of
from prequent.store.queries import named_within
from prequent.store.schema import WAITS, alerts, models


class Urgent(NamedTuple):
    model_id: int
    name: str
    incident: int


def most_urgent(prefix: str, limit: int, connection: sa.Connection) -> list[Urgent]:
    """In the order that incidents.proto gives. Of the settled alerts, only the latest are read."""
    found = dict.fromkeys(_open(prefix, limit, connection))
    is_settled = alerts.c.state == SETTLED
    for condition in (is_settled & WAITS, is_settled):
        if len(found) < limit:
            found |= dict.fromkeys(_latest(prefix, condition, limit, connection))
    return list(found)[:limit]


def _open(prefix: str, limit: int, connection: sa.Connection) -> list[Urgent]:
    stored, members = alerts.c, alerts.alias()
    ranks = {"high": 2, "medium": 1}
    is_member = (members.c.model_id == stored.model_id) & (members.c.incident == stored.incident)
    # The columns of WAITS are those of the nearest table, which is `members`.
    waits = sa.exists().where(is_member, members.c.state != MERGED, WAITS).correlate(alerts)
    query = (
        sa.select(stored.model_id, models.c.name, stored.incident)
        .join(models, models.c.id == stored.model_id)
        .where(named_within(prefix), stored.state == OPEN)
        .group_by(stored.model_id, models.c.name, stored.incident)
        .order_by(waits.desc(), sa.func.max(sa.case(ranks, value=stored.severity, else_=0)).desc())
        .order_by(sa.func.max(stored.updated_at).desc(), stored.incident.desc(), models.c.name)
    )
    return list(map(Urgent._make, connection.execute(query.limit(limit))))


def _latest(
    prefix: str, condition: Condition, limit: int, connection: sa.Connection
) -> list[Urgent]:
    """The incidents whose alerts last met the condition. A model's are read only if they may be."""
    of_model = alerts.c.model_id == models.c.id
    newest = sa.select(sa.func.max(alerts.c.updated_at)).where(of_model, condition)
    heads = sa.select(newest.scalar_subquery(), models.c.id, models.c.name)
    with_any = [
        row for row in connection.execute(heads.where(named_within(prefix))) if row[0] is not None
    ]
    found: list[tuple[float, Urgent]] = []
    for time, model_id, name in sorted(with_any, key=lambda row: -row[0]):
        if len(found) == limit and time < found[-1][0]:
            break
        times = _latest_times(model_id, condition, limit, connection)
        found += [(at, Urgent(model_id, name, incident)) for incident, at in times.items()]
        found = sorted(found, key=lambda each: (-each[0], -each[1].incident, each[1].name))[:limit]
    return [urgent for _, urgent in found]


def _latest_times(
    model_id: int, condition: Condition, limit: int, connection: sa.Connection
) -> dict[int, float]:
    """By incident, for at least `limit` of them if there are so many. One may have many alerts."""
    stored, size = alerts.c, limit
    query = sa.select(stored.incident, stored.updated_at)
    query = query.where(stored.model_id == model_id, condition)
    query = query.order_by(stored.updated_at.desc(), stored.incident.desc())
    while True:
        rows = connection.execute(query.limit(size := 2 * size)).all()
        times = {row.incident: row.updated_at for row in reversed(rows)}
        if len(times) >= limit or len(rows) < size:
            return times


def members_of(model_id: int, ids: Sequence[int], connection: sa.Connection) -> list[Columns]:
    """The alerts of these incidents. Each incident's likeliest cause leads."""
    stored = alerts.c
    query = alerts.select().where(stored.model_id == model_id, stored.incident.in_(ids))
    found = connection.execute(query.order_by(stored.incident, stored.support.desc(), stored.id))
    return [row._asdict() for row in found]


def last_rows(
    table: sa.Table, model_id: int, limit: int, condition: Condition, connection: sa.Connection
) -> list[Columns]:
    """Oldest first."""
    query = table.select().where(table.c.model_id == model_id, condition)
    found = connection.execute(query.order_by(number_of(table).desc()).limit(limit))
    return [row._asdict() for row in found][::-1]
