"""Create and delete models. A model without a name is half made or half gone, and is purged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa

from prequent.errors import AlreadyExists, InvalidInput, LimitExceeded, quoted
from prequent.store import checksums, owners, pages, queries, retention
from prequent.store.queries import SLICE_BYTES, ModelRecord
from prequent.store.schema import models, tables_of_models
from prequent.store.store import Session, Store

_ROW_BYTES = 500  # what a row costs to write, beside its payload


@dataclass(frozen=True)
class Contents:
    """What a model starts with: a snapshot, where that stands, and the rows of other tables."""

    snapshot: bytes
    position: int = 0
    rows: int = 0
    tables: Mapping[sa.Table, Sequence[Mapping[str, Any]]] = field(default_factory=dict)


def check_model_name(name: str) -> None:
    if not queries.NAME.fullmatch(name):
        raise InvalidInput(f"{quoted(name)} cannot name a model: {queries.NAME_RULE}")


def check_request_id(request_id: str) -> None:
    if len(request_id) > 128 or "\0" in request_id:
        raise InvalidInput("request_id must be text of at most 128 characters")


def check_free(existing: ModelRecord | None, request_id: str) -> None:
    """Refuse a name that is taken, unless this very request took it."""
    if existing and not (request_id and existing.request_id == request_id):
        raise AlreadyExists(f"a model named {quoted(existing.name)} already exists")


async def create(
    store: Store,
    name: str,
    request_id: str,
    now: float,
    contents: Contents,
    owner: int | None,
    most: int,
) -> None:
    model_id = 0

    def reserve(connection: sa.Connection) -> None:
        nonlocal model_id
        if connection.execute(sa.select(sa.func.count(models.c.id))).scalar_one() >= most:
            raise LimitExceeded(f"the server is at its --max-models of {most:,}; delete one")
        insert = models.insert().values(request_id=request_id, created_at=now, log_bytes=0)
        insert = insert.values(owner=store.owner).returning(models.c.id)
        store.creating.append(model_id := int(connection.execute(insert).scalar_one()))

    def publish(connection: sa.Connection) -> ModelRecord | None:
        if not (existing := queries.find_model(name, connection)):
            connection.execute(models.update().filter_by(id=model_id).values(name=name))
            if owner is not None and owner != store.owner:
                owners.move(model_id, store.owner, owner, connection)
        return existing

    def fill(table: sa.Table, rows: Sequence[Mapping[str, Any]], connection: sa.Connection) -> None:
        sealed = [checksums.sealed(table, row) for row in rows]
        connection.execute(table.insert().values(model_id=model_id), sealed)

    try:
        await store.write(reserve)
        state = (contents.position, contents.rows, contents.snapshot)
        await retention.write_snapshot(store, Session(), model_id, *state)
        for table, rows in contents.tables.items():
            for some in _slices(rows):
                await store.write(partial(fill, table, some))
        existing = await store.write(publish)
    finally:
        if model_id:
            store.creating.remove(model_id)
    if existing:
        await purge(store, model_id)
        check_free(existing, request_id)


def _slices(rows: Sequence[Mapping[str, Any]]) -> Iterator[Sequence[Mapping[str, Any]]]:
    start = size = 0
    for stop, row in enumerate(rows, 1):
        size += _ROW_BYTES + len(row.get("payload", b""))
        if size >= SLICE_BYTES or stop == len(rows):
            yield rows[start:stop]
            start, size = stop, 0


async def delete(store: Store, model_id: int) -> None:
    def unname(connection: sa.Connection) -> None:
        connection.execute(models.update().filter_by(id=model_id).values(name=None))
        pages.end_with_model(model_id, connection)

    await store.write(unname)


async def purge_leftovers(store: Store) -> None:
    """Purge what a crash or a failed write has left of this server's creations and deletions."""

    def abandoned(connection: sa.Connection) -> list[int]:
        found = connection.scalars(owners.owned_by(store.owner).filter_by(name=None))
        return [model_id for model_id in found if model_id not in store.creating]

    if await store.read(abandoned):
        # Asked again as a write, so that no model can get its name while the answer is made.
        for model_id in await store.write(abandoned):
            await purge(store, model_id)
    await store.wipe_deleted_text()


async def purge(store: Store, model_id: int) -> None:
    for table in tables_of_models():
        await retention.delete(store, Session(), table, table.c.model_id == model_id)
    await retention.delete(store, Session(), models, models.c.id == model_id)
    await store.wipe_deleted_text(has_more=True)
