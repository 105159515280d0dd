"""Reads, and writes that take one transaction. Each function takes the connection last."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from prequent.errors import StoreError, Unavailable
from prequent.store import checksums
from prequent.store.database import is_corruption
from prequent.store.schema import log, models, snapshots

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
NAME_RULE = (
    "use up to 128 letters, digits, dots, dashes and underscores, starting with a letter or digit"
)
SLICE_BYTES = 1 << 20
_SLICE_ROWS = 2_000
_TRIMMED = "a model was deleted or trimmed while it was being read"
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelRecord:
    id: int
    name: str
    request_id: str
    created_at: float


RECORD = (models.c.id, models.c.name, models.c.request_id, models.c.created_at)


def find_model(name: str, connection: sa.Connection) -> ModelRecord | None:
    found = connection.execute(sa.select(*RECORD).where(models.c.name == name)).first()
    return ModelRecord(*found) if found else None


def only_row(table: sa.Table, model_id: int, connection: sa.Connection) -> dict[str, Any] | None:
    """Of a table that has at most one for each model, without its `model_id`."""
    query = sa.select(*(column for column in table.c if column.name != "model_id"))
    found = connection.execute(query.where(table.c.model_id == model_id)).first()
    return found._asdict() if found else None


def named_within(prefix: str) -> sa.ColumnElement[bool]:
    """Not LIKE, which in SQLite ignores case. No name has a character above the tilde."""
    return (models.c.name >= prefix) & (models.c.name < f"{prefix}~")


def first_names(prefix: str, limit: int, connection: sa.Connection) -> Sequence[str]:
    query = sa.select(models.c.name).where(named_within(prefix))
    return connection.scalars(query.order_by(models.c.name).limit(limit)).all()


def latest_snapshot(model_id: int, connection: sa.Connection) -> tuple[int, bytes, int]:
    """The position and data of the last that is sound, and the position of the very last."""
    _, found = snapshot_before(model_id, 2**62, connection)
    if found is None:
        raise LookupError("it has no snapshot")
    newest = sa.select(sa.func.max(snapshots.c.position)).filter_by(model_id=model_id)
    return *found, connection.execute(newest).scalar_one()


def snapshot_before(
    model_id: int, row: int, connection: sa.Connection
) -> tuple[int, tuple[int, bytes] | None]:
    """The rows in the oldest snapshot, and the position and data of the last one without `row`.

    A damaged one is passed over, since the log leads from any older one to the same state.
    """
    query = snapshots.select().filter_by(model_id=model_id).order_by(snapshots.c.position)
    found = connection.execute(query).all()
    oldest = found[0].rows_after if found else 0
    usable = [snapshot for snapshot in found if snapshot.rows_after <= row]
    while usable:
        snapshot = usable.pop()
        try:
            parts = list(checksums.parts_of(snapshot._mapping, connection))
            checksums.check_snapshot(snapshot._mapping, parts)
        except (StoreError, sa.exc.DatabaseError) as error:
            if not usable or not (isinstance(error, StoreError) or is_corruption(error)):
                raise
            _logger.error("a snapshot of model %d is damaged, so an older one is used", model_id)
        else:
            return oldest, (snapshot.position, b"".join(parts))
    return oldest, None


def first_snapshot_rows(model_id: int, connection: sa.Connection) -> int:
    query = sa.select(sa.func.min(snapshots.c.rows_after)).filter_by(model_id=model_id)
    return connection.scalar(query) or 0


def drop_snapshots_after(model_id: int, position: int, connection: sa.Connection) -> None:
    """The next trim deletes their parts."""
    later = snapshots.c.position > position
    connection.execute(snapshots.delete().where(snapshots.c.model_id == model_id, later))


def log_entries(query: sa.Select[Any], connection: sa.Connection) -> Sequence[sa.Row[Any]]:
    """The whole rows of the log that a query finds, in order. Raises if any is damaged."""
    found = connection.execute(query.order_by(log.c.position)).all()
    for entry in found:
        checksums.check(log, entry._mapping)
    return found


def check_untrimmed(model_id: int, position: int, connection: sa.Connection) -> None:
    """Raise unless the log after `position` is whole. Snapshots go before their entries do."""
    query = sa.select(snapshots.c.position).join(models).where(models.c.name.is_not(None))
    query = query.where(snapshots.c.model_id == model_id, snapshots.c.position <= position)
    if connection.execute(query).first() is None:
        raise Unavailable(_TRIMMED)


def _first_slice(
    table: sa.Table, where: sa.ColumnElement[bool], connection: sa.Connection
) -> sa.ColumnElement[bool] | None:
    """A condition for the first megabyte or so of the matching rows, or None if there are none."""
    key = list(table.primary_key.columns)
    size = sa.func.length(table.c.payload) if "payload" in table.c else sa.literal(100)
    query = sa.select(size, *key).where(where).order_by(*key).limit(_SLICE_ROWS)
    last, taken = None, 0
    for length, *last in connection.execute(query).all():  # noqa: B007
        if (taken := taken + length) >= SLICE_BYTES:
            break
    return None if last is None else where & (sa.tuple_(*key) <= sa.tuple_(*last))


def delete_slice(table: sa.Table, where: sa.ColumnElement[bool], connection: sa.Connection) -> bool:
    """Delete the first slice of the matching rows, and say whether any are left."""
    if (first := _first_slice(table, where, connection)) is None:
        return False
    connection.execute(table.delete().where(first))
    return bool(connection.scalar(sa.select(sa.exists().where(where))))


def log_after(model_id: int, position: int, connection: sa.Connection) -> Sequence[sa.Row[Any]]:
    """The next slice of a model's log."""
    first = _first_slice(
        log, (log.c.model_id == model_id) & (log.c.position > position), connection
    )
    if first is None:
        return []
    return log_entries(log.select().where(first), connection)


def next_entry(
    model_id: int, kind: str, row: int, position: int, connection: sa.Connection
) -> sa.Row[Any] | None:
    """The first of its kind after `position`, among those written with at least `row` rows."""
    query = sa.select(sa.func.min(log.c.position)).filter_by(model_id=model_id, kind=kind)
    first = connection.scalar(query.where(log.c.rows_after >= row, log.c.position > position))
    found = log_entries(log.select().filter_by(model_id=model_id, position=first), connection)
    return found[0] if found else None


def last_entry(model_id: int, kind: str, row: int, connection: sa.Connection) -> sa.Row[Any] | None:
    """The last of its kind among those written with at most `row` rows."""
    query = sa.select(sa.func.max(log.c.position)).filter_by(model_id=model_id, kind=kind)
    last = connection.scalar(query.where(log.c.rows_after <= row))
    found = log_entries(log.select().filter_by(model_id=model_id, position=last), connection)
    return found[0] if found else None


def entries_of(
    model_id: int, kinds: Sequence[str], position: int, row: int, connection: sa.Connection
) -> Sequence[sa.Row[Any]]:
    """Those of these kinds after `position`, that were written with at most `row` rows."""
    query = log.select().filter_by(model_id=model_id).where(log.c.kind.in_(kinds))
    return log_entries(query.where(log.c.position > position, log.c.rows_after <= row), connection)


def rows_at_entries(
    model_id: int, kinds: Sequence[str], connection: sa.Connection
) -> Sequence[int]:
    """How many rows the model had at each entry of these kinds."""
    query = sa.select(log.c.rows_after).filter_by(model_id=model_id)
    return connection.scalars(query.where(log.c.kind.in_(kinds))).all()


def rows_between(
    model_id: int, kind: str, start: int, stop: int, connection: sa.Connection
) -> list[tuple[int, bytes]]:
    """`rows_after` and the payload of the entries that may hold the rows from `start` to `stop`.

    One statement reads them all, so no compaction or trim can fall between two of them.
    """
    query = log.select().filter_by(model_id=model_id, kind=kind).where(log.c.rows_after > start)
    return [(entry.rows_after, entry.payload) for entry in _log_until(query, stop, connection)]


def covering(
    model_id: int, rows: range, connection: sa.Connection
) -> tuple[bytes, Sequence[sa.Row[Any]]]:
    """The last snapshot before the rows, and the entries from there to their end."""
    _, snapshot = snapshot_before(model_id, rows.start, connection)
    if snapshot is None:
        raise Unavailable(_TRIMMED)
    position, state = snapshot
    # One statement, so that no compaction can fall between two entries.
    later = log.select().where(log.c.model_id == model_id, log.c.position > position)
    return state, _log_until(later, rows.stop, connection)


def _log_until(
    query: sa.Select[Any], stop: int, connection: sa.Connection
) -> Sequence[sa.Row[Any]]:
    """The entries that `query` finds, up to the first that brings the model to `stop` rows."""
    reaching = query.with_only_columns(sa.func.min(log.c.position)).where(log.c.rows_after >= stop)
    last = sa.func.coalesce(reaching.correlate(None).scalar_subquery(), 2**62)
    return log_entries(query.where(log.c.position <= last), connection)
