"""Queries on mutes. Each function takes the connection last."""

from collections.abc import Sequence

import sqlalchemy as sa

from prequent.store.schema import models, mutes


def models_with_expired(owner: int | None, now: float, connection: sa.Connection) -> Sequence[str]:
    query = sa.select(models.c.name).join(mutes).where(mutes.c.expires_at <= now)
    return connection.scalars(
        query.where(models.c.owner == owner, models.c.name.is_not(None))
    ).all()
