"""Which replica owns each model. Each function takes the connection last.

An owner is a lease's epoch. On SQLite, where one server has every model, it is always None.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from prequent.errors import NotFound
from prequent.store.schema import models, replicas


def owned_by(owner: int | None) -> sa.Select[Any]:
    """The ids of an owner's models."""
    return sa.select(models.c.id).filter_by(owner=owner)


def owner_of(model_id: int, connection: sa.Connection) -> tuple[int, str] | None:
    """The owner's epoch and address, if there is one."""
    query = sa.select(replicas.c.epoch, replicas.c.address).join_from(models, replicas)
    query = query.where(models.c.id == model_id, models.c.name.is_not(None))
    found = connection.execute(query).first()
    return (found.epoch, found.address) if found else None


def claim(model_id: int, owner: int, connection: sa.Connection) -> tuple[int, str]:
    """Take a model unless it has an owner. Gives whoever has it now."""
    move(model_id, None, owner, connection)
    if found := owner_of(model_id, connection):
        return found
    raise NotFound("the model was deleted")


def move(model_id: int, owner: int | None, to: int, connection: sa.Connection) -> None:
    """If `to` has gone meanwhile, the model is left without an owner."""
    heir = (
        sa.select(replicas.c.epoch).filter_by(epoch=to).with_for_update(read=True, key_share=True)
    )
    update = models.update().filter_by(id=model_id, owner=owner)
    connection.execute(update.values(owner=heir.scalar_subquery()))


def epochs(connection: sa.Connection) -> Sequence[int]:
    return connection.scalars(sa.select(replicas.c.epoch)).all()


def holdings(connection: sa.Connection) -> dict[int | None, tuple[int, int]]:
    """Each owner's number of models, and the sum of their ids, which shows when they change.

    One that is half made or half gone counts only while it needs an owner, so it moves no other.
    """
    query = sa.select(models.c.owner, sa.func.count(), sa.func.sum(models.c.id))
    query = query.where(models.c.name.is_not(None) | models.c.owner.is_(None))
    found = connection.execute(query.group_by(models.c.owner))
    return {owner: (count, int(ids)) for owner, count, ids in found}


def adopt(owner: int, most: int, connection: sa.Connection) -> None:
    """Take models that have no owner."""
    free = owned_by(None).order_by(models.c.id).limit(most).with_for_update(skip_locked=True)
    taken = models.update().where(models.c.id.in_(free.scalar_subquery())).values(owner=owner)
    connection.execute(taken)


def names_owned_by(owner: int | None, connection: sa.Connection) -> Sequence[str]:
    query = sa.select(models.c.name).where(models.c.owner == owner, models.c.name.is_not(None))
    return connection.scalars(query.order_by(models.c.id)).all()
