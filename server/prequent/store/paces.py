"""Queries on the pace of models' rows. Each function takes the connection last."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from prequent.store.schema import models, paces


def of_owner(owner: int | None, connection: sa.Connection) -> Sequence[Any]:
    """Each model's id and name, when its next tick is due, and its usual gap."""
    query = sa.select(models.c.id, models.c.name, paces.c.due_at, paces.c.gap).join(paces)
    return connection.execute(
        query.where(models.c.owner == owner, models.c.name.is_not(None))
    ).all()
