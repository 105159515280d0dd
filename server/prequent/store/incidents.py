"""Queries for someone who was paged. Each function takes the connection last."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from prequent.alerts.alert import DISMISSED, MERGED, OPEN
from prequent.store.alerts import Columns, Condition
from prequent.store.numbering import number_of
from prequent.store.queries import named_within
from prequent.store.schema import alerts, models


def most_urgent(prefix: str, limit: int, connection: sa.Connection) -> Sequence[Any]:
    """Each incident's model id, model name and own id, in the order that incidents.proto gives."""

    def highest(*ranks: tuple[Condition, int]) -> sa.ColumnElement[int]:
        return sa.func.max(sa.case(*ranks, else_=0)).desc()

    stored = alerts.c
    is_open = stored.state == OPEN
    is_waiting = ~stored.acknowledged & ~stored.muted & (stored.outcome != DISMISSED)
    severity = [
        (is_open & (stored.severity == name), n) for name, n in (("high", 2), ("medium", 1))
    ]
    query = (
        sa.select(stored.model_id, models.c.name, stored.incident)
        .join(models, models.c.id == stored.model_id)
        .where(named_within(prefix), stored.state != MERGED)
        .group_by(stored.model_id, models.c.name, stored.incident)
        .order_by(highest((is_open, 1)), highest((is_waiting, 1)), highest(*severity))
        .order_by(sa.func.max(stored.updated_at).desc(), stored.incident.desc(), models.c.name)
    )
    return connection.execute(query.limit(limit)).all()


def last_rows(
    table: sa.Table, model_id: int, limit: int, condition: Condition, connection: sa.Connection
) -> list[Columns]:
    """Oldest first."""
    query = table.select().where(table.c.model_id == model_id, condition)
    found = connection.execute(query.order_by(number_of(table).desc()).limit(limit))
    return [row._asdict() for row in found][::-1]
