"""Keep the database's size flat: snapshots, trimming and compaction, a slice at a time.

Other models' commits pass between the slices. The caps are applied at snapshots and in the
background, so a log can pass them briefly. They cover no warm-up's rows, snapshots or alerts.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from prequent.store import checksums, queries
from prequent.store.queries import SLICE_BYTES
from prequent.store.schema import log, models, snapshot_parts, snapshots
from prequent.store.store import Session, Store

_SMALL_ENTRY_BYTES = 32 << 10
# Packed rows take as little as a bit, so bytes alone bound neither the work nor the result.
_SMALL_ENTRY_ROWS = 1_000
_MERGED_ROWS = 10_000
_WORTH_COMPACTING = 16

Merge = Callable[[Sequence[sa.Row[Any]]], Awaitable[tuple[str, bytes]]]


@dataclass(frozen=True)
class Caps:
    """The most bytes that are kept: of one model's log, of all logs, and of a model's receipts."""

    model: int
    server: int
    receipts: int


@dataclass(frozen=True)
class Checkpoint:
    position: int
    rows: int
    bytes_after: int


def _is_affordable(size: int, allowance: int) -> bool:
    """A quarter of the allowance is left free for the rows that come before the next snapshot."""
    return size <= allowance * 3 // 4


def snapshots_to_keep(
    found: Sequence[Checkpoint], retain_rows: int, allowance: int
) -> list[Checkpoint]:
    """The one before the retained rows, the latest, and a few that will take the first's place."""
    latest = found[-1]
    covering = [n for n, point in enumerate(found) if latest.rows - point.rows >= retain_rows]
    affordable = [
        p for p in found[max(covering, default=0) : -1] if _is_affordable(p.bytes_after, allowance)
    ]
    kept = affordable[:1]
    for point in affordable[1:]:
        rows, size = point.rows - kept[-1].rows, kept[-1].bytes_after - point.bytes_after
        if rows >= retain_rows / 4 or size >= allowance / 8:
            kept.append(point)
    return [*kept, latest]


async def delete(
    store: Store, session: Session, table: sa.Table, where: sa.ColumnElement[bool]
) -> None:
    while await store.write(partial(queries.delete_slice, table, where), session):
        pass


async def write_snapshot(
    store: Store, session: Session, model_id: int, position: int, rows: int, data: bytes
) -> None:
    """A snapshot exists only once its row in `snapshots` does, which is written last."""

    def write_part(part: int, connection: sa.Connection) -> None:
        key = {"model_id": model_id, "position": position}
        if part == 0:  # an attempt that was cut short may have left some
            connection.execute(snapshot_parts.delete().filter_by(**key))
        payload = data[part * SLICE_BYTES : (part + 1) * SLICE_BYTES]
        connection.execute(snapshot_parts.insert(), {**key, "part": part, "payload": payload})
        if (part + 1) * SLICE_BYTES >= len(data):
            checksum = checksums.of_snapshot(position, rows, [data])
            connection.execute(snapshots.insert(), key | {"rows_after": rows, "checksum": checksum})

    for part in range(-(-len(data) // SLICE_BYTES)):
        await store.write(partial(write_part, part), session)


async def trim(store: Store, session: Session, model_id: int, retain_rows: int, caps: Caps) -> int:
    """Drop the rows and snapshots that are no longer wanted. Returns the model's byte allowance."""

    def choose(connection: sa.Connection) -> tuple[list[int], int, int]:
        count, total, model_bytes = connection.execute(
            sa.select(
                sa.func.count(),
                sa.func.sum(models.c.log_bytes),
                sa.func.sum(sa.case((models.c.id == model_id, models.c.log_bytes), else_=0)),
            )
        ).one()
        allowance = min(
            caps.model, int(max(caps.server // count, caps.server - total + model_bytes))
        )
        later = (log.c.model_id == model_id) & (log.c.position > snapshots.c.position)
        query = sa.select(snapshots.c.position, snapshots.c.rows_after, _log_bytes(later))
        query = query.where(snapshots.c.model_id == model_id).order_by(snapshots.c.position)
        found = [Checkpoint(*row) for row in connection.execute(query)]
        kept = snapshots_to_keep(found, retain_rows, allowance)
        positions = [point.position for point in kept]
        connection.execute(snapshots.delete().where(_outside(snapshots, model_id, positions)))
        cut, size = kept[0].position, kept[0].bytes_after
        if kept[-1].rows - kept[0].rows < retain_rows:
            # An import has retained rows from before its first snapshot.
            whole = connection.execute(
                sa.select(_log_bytes(log.c.model_id == model_id))
            ).scalar_one()
            if _is_affordable(whole, allowance):
                cut, size = 0, whole
        connection.execute(models.update().filter_by(id=model_id).values(log_bytes=size))
        return positions, cut, allowance

    positions, cut, allowance = await store.write(choose, session)
    await delete(store, session, snapshot_parts, _outside(snapshot_parts, model_id, positions))
    await delete(store, session, log, (log.c.model_id == model_id) & (log.c.position <= cut))
    return allowance


async def measure(store: Store, model_id: int, trend: Sequence[float]) -> None:
    """Count a log toward the server's cap, though it may be too short ever to be trimmed."""
    size = _log_bytes(log.c.model_id == model_id)
    update = models.update().filter_by(id=model_id).values(log_bytes=size, trend=trend)
    await store.write(lambda connection: connection.execute(update))


def _log_bytes(where: sa.ColumnElement[bool]) -> sa.ScalarSelect[Any]:
    total = sa.func.coalesce(sa.func.sum(sa.func.length(log.c.payload)), 0)
    return sa.select(total).where(where).scalar_subquery()


def _outside(table: sa.Table, model_id: int, positions: Sequence[int]) -> sa.ColumnElement[bool]:
    return (table.c.model_id == model_id) & table.c.position.not_in(positions)


def over_their_share(caps: Caps, owner: int | None, connection: sa.Connection) -> list[str]:
    """The owner's models to trim because, together, all logs are over the server's cap."""
    sizes = connection.execute(sa.select(models.c.name, models.c.owner, models.c.log_bytes)).all()
    if sum(model.log_bytes for model in sizes) <= caps.server:
        return []
    share = caps.server // len(sizes)
    return [name for name, holder, size in sizes if name and holder == owner and size > share]


async def compact(
    store: Store,
    session: Session,
    model_id: int,
    after: int,
    until: int,
    kinds: Sequence[str],
    merge: Merge,
) -> None:
    """Merge runs of small entries of the given kinds. No snapshot may lie between the positions."""
    between = (log.c.model_id == model_id) & (log.c.position > after) & (log.c.position <= until)
    size_of = sa.func.length(log.c.payload).label("size")
    listing = sa.select(log.c.position, log.c.kind, log.c.rows_after, size_of).where(between)
    entries = await store.read(lambda c: c.execute(listing.order_by(log.c.position)).all())
    runs: list[list[int]] = [[]]
    size = rows = 0
    for previous, entry in pairwise(entries):
        entry_rows = entry.rows_after - previous.rows_after
        is_small = (
            entry.kind in kinds
            and entry.size < _SMALL_ENTRY_BYTES
            and entry_rows < _SMALL_ENTRY_ROWS
        )
        if not is_small or size >= SLICE_BYTES or rows >= _MERGED_ROWS:
            runs.append([])
            size = rows = 0
        if is_small:
            runs[-1].append(entry.position)
            size, rows = size + entry.size, rows + entry_rows
    for run in runs:
        if len(run) >= _WORTH_COMPACTING:
            await _merge_run(
                store, session, between & log.c.position.between(run[0], run[-1]), merge
            )


async def _merge_run(
    store: Store,
    session: Session,
    where: sa.ColumnElement[bool],
    merge: Merge,
) -> None:
    entries = await store.read(partial(queries.log_entries, log.select().where(where)))
    kind, payload = await merge(entries)
    merged = checksums.sealed(log, {**entries[-1]._asdict(), "kind": kind, "payload": payload})

    def replace(connection: sa.Connection) -> None:
        connection.execute(log.delete().where(where))
        connection.execute(log.insert(), merged)

    await store.write(replace, session)
