"""Producers' receipts, each of which holds the digest of a batch and its first reply."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from prequent.store import retention
from prequent.store.owners import owned_by
from prequent.store.schema import models, receipts
from prequent.store.store import Session, Store

_ROW_BYTES = 200  # what a receipt and its key take, beside the reply
_PRODUCERS_PER_PAGE = 500
_PRODUCER = (receipts.c.model_id, receipts.c.producer_id)


def last_sequence(model_id: int, producer_id: str, connection: sa.Connection) -> int:
    """Zero for a producer that is new or has expired."""
    query = sa.select(sa.func.max(receipts.c.sequence))
    return connection.scalar(query.filter_by(model_id=model_id, producer_id=producer_id)) or 0


def find(
    model_id: int, producer_id: str, sequence: int, connection: sa.Connection
) -> sa.Row[Any] | None:
    query = receipts.select().filter_by(model_id=model_id, producer_id=producer_id)
    return connection.execute(query.filter_by(sequence=sequence)).first()


def last_producer_between(
    model: str, first: str, last: str, connection: sa.Connection
) -> str | None:
    query = sa.select(sa.func.max(receipts.c.producer_id))
    found: str | None = connection.scalar(query.where(_between(model, first, last)))
    return found


def producers_between(
    model: str, first: str, last: str, connection: sa.Connection
) -> Sequence[str]:
    query = sa.select(receipts.c.producer_id).where(_between(model, first, last))
    return connection.scalars(query.distinct()).all()


def delete_producers_between(model: str, first: str, last: str, connection: sa.Connection) -> None:
    connection.execute(receipts.delete().where(_between(model, first, last)))


def _between(model: str, first: str, last: str) -> sa.ColumnElement[bool]:
    model_id = sa.select(models.c.id).filter_by(name=model).scalar_subquery()
    return (receipts.c.model_id == model_id) & receipts.c.producer_id.between(first, last)


def models_over(cap: int, owner: int | None, connection: sa.Connection) -> set[int]:
    """The owner's models whose receipts take more than `cap` bytes."""
    size = sa.func.sum(sa.func.length(receipts.c.payload) + _ROW_BYTES)
    query = sa.select(receipts.c.model_id).where(receipts.c.model_id.in_(owned_by(owner)))
    over = query.group_by(receipts.c.model_id).having(size > sa.literal(cap, sa.BigInteger))
    return set(connection.scalars(over))


async def prune(store: Store, session: Session, model_id: int, floors: Mapping[str, int]) -> None:
    """Delete each producer's receipts up to its floor."""
    statement = receipts.delete().where(
        receipts.c.model_id == model_id,
        receipts.c.producer_id == sa.bindparam("producer"),
        receipts.c.sequence <= sa.bindparam("floor"),
    )
    if values := [{"producer": producer, "floor": floor} for producer, floor in floors.items()]:
        await store.write(lambda connection: connection.execute(statement, values), session)


async def expire(store: Store, before: float) -> None:
    """Forget the producers that have sent nothing since `before`.

    The search passes over every receipt, so it is a read: as a write it would hold up all commits.
    """
    later = receipts.alias()
    has_returned = sa.exists().where(
        later.c.model_id == receipts.c.model_id,
        later.c.producer_id == receipts.c.producer_id,
        later.c.created_at >= before,
    )
    after = (0, "")
    while page := await store.read(partial(_idle, store.owner, before, after)):
        for model_id, idle in groupby(page, itemgetter(0)):
            is_listed = receipts.c.producer_id.in_([producer_id for _, producer_id in idle])
            where = (receipts.c.model_id == model_id) & is_listed & ~has_returned
            await retention.delete(store, Session(), receipts, where)
        after = page[-1]


def _idle(
    owner: int | None, before: float, after: tuple[int, str], connection: sa.Connection
) -> Sequence[tuple[int, str]]:
    query = sa.select(*_PRODUCER).where(sa.tuple_(*_PRODUCER) > sa.tuple_(*after))
    # With the zero added, SQLite starts at `after`, and not at the start of its model.
    query = query.where((receipts.c.model_id + 0).in_(owned_by(owner)))
    idle = query.group_by(*_PRODUCER).having(sa.func.max(receipts.c.created_at) < before)
    found = connection.execute(idle.order_by(*_PRODUCER).limit(_PRODUCERS_PER_PAGE))
    return [(model_id, producer_id) for model_id, producer_id in found]
