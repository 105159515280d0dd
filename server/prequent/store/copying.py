"""Copy all that a database holds into an empty one, of either kind. A backup is such a copy."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from prequent.errors import InvalidInput, StoreError, counted, quoted
from prequent.store import checksums, numbering, schema, sqlite_file
from prequent.store.database import Database, cause_of, explaining, reading, revision_of
from prequent.store.leases import unexpired
from prequent.store.locations import is_file, to_url
from prequent.store.queries import SLICE_BYTES
from prequent.store.schema import models, probes, replicas, snapshots

Report = Callable[[str, float], object]
"""Takes the table that is being copied, and the share of all SQL rows that is done."""

_CELL_BYTES = 50  # what a value takes in memory, beside its content


@dataclass(frozen=True)
class Copied:
    models: int
    tables: dict[str, int]
    """The number of SQL rows in each."""


def copy(source: str, target: str, report: Report) -> Copied:
    """The source as it is at one moment. The target takes all of it in one transaction."""
    with _reading_upgraded(source, report) as origin:
        return _fill(target, origin, report, is_restore=True)


@contextmanager
def _reading_upgraded(source: str, report: Report) -> Iterator[sa.Connection]:
    """An older source is left as it is: the migrations run on a temporary copy."""
    with reading(source) as origin:
        if revision_of(origin) == schema.REVISION:
            yield origin
            return
        with tempfile.TemporaryDirectory(prefix="prequent-") as folder:
            _fill(upgraded := str(Path(folder, "upgraded.db")), origin, report)
            origin.rollback()
            Database(upgraded).close()
            with reading(upgraded) as connection:
                yield connection


def back_up(source: str, file: str, report: Report) -> Copied:
    """Write a SQLite file that appears whole or not at all, and that only its owner can read.

    It keeps the source's schema, so that the version which wrote that can restore it too.
    """
    if "://" in file or not is_file(to_url(file)):
        raise InvalidInput("a backup is a file; `prequent copy` writes to a database's URL")
    path = Path(file).resolve()
    with reading(source) as origin, explaining(f"cannot write {file}"):
        _check_replaceable(path)
        with tempfile.TemporaryDirectory(prefix=".prequent-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            try:
                copied = _fill(str(draft), origin, report)
            except StoreError as error:  # which may name the draft
                cause = cause_of(error.__cause__ or error)
                raise StoreError(f"{file} was not written: {cause}") from error
            with closing(sqlite3.connect(draft)) as connection:
                # This leaves one file, synced, which can be read from a read-only disk.
                connection.execute("PRAGMA journal_mode = DELETE")
            draft.replace(path)
        _sync_folder(path.parent)
    return copied


def _check_replaceable(path: Path) -> None:
    """Only an earlier backup is."""
    # SQLite would apply another database's log to the backup.
    if not (other := Path(f"{path}-wal")).exists():
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return
        with suppress(StoreError), reading(other := path):
            if sqlite_file.is_backup(path):
                return
    raise InvalidInput(f"{other} exists and is not a backup; choose another name")


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _fill(target: str, origin: sa.Connection, report: Report, is_restore: bool = False) -> Copied:
    revision = str(revision_of(origin))
    with (
        explaining("nothing was copied"),
        closing(Database(target, revision)) as database,
        database.writer.begin(),
    ):
        writer, name = database.writer, to_url(target).database
        tables = _copied_tables(revision, writer)
        sizes = {table.name: _count(table, origin) for table in tables}
        total, done = sum(sizes.values()), 0
        if database.is_shared:
            _keep_servers_out(name, writer)
        _check_empty(name, tables, writer)
        for table in tables:
            for rows in _slices(table, origin):
                _check_sound(table, rows, origin)
                writer.execute(table.insert(), rows)
                report(table.name, (done := done + len(rows)) / total)
            if database.is_shared:
                _reset_sequence(table, writer)
        if is_restore:
            numbering.skip_ahead(writer)
        return Copied(_count(models, writer, models.c.name.is_not(None)), sizes)


def _copied_tables(revision: str, writer: sa.Connection) -> list[sa.Table]:
    metadata = schema.metadata
    if revision != schema.REVISION:
        metadata = sa.MetaData()
        sa.event.listen(metadata, "column_reflect", _keep_nulls)
        metadata.reflect(writer)
    left_out = (replicas.name, probes.name, "alembic_version")
    return [table for table in metadata.sorted_tables if table.name not in left_out]


def _keep_nulls(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    if isinstance(column["type"], sa.JSON):
        column["type"] = sa.JSON(none_as_null=column["nullable"])


def _check_sound(table: sa.Table, rows: list[dict[str, Any]], origin: sa.Connection) -> None:
    for row in rows if "checksum" in table.c else ():
        try:
            if table.name == snapshots.name:
                checksums.check_snapshot(row, checksums.parts_of(row, origin))
            else:
                checksums.check(table, row)
        except StoreError as error:
            name = origin.scalar(sa.select(models.c.name).filter_by(id=row["model_id"]))
            if name is not None:  # one that is half deleted will never be read
                raise StoreError(f"model {quoted(name)} cannot be copied: {error}") from None


def _count(table: sa.Table, connection: sa.Connection, *where: sa.ColumnElement[bool]) -> int:
    query = sa.select(sa.func.count()).select_from(table).where(*where)
    return connection.execute(query).scalar_one()


def _keep_servers_out(name: str | None, writer: sa.Connection) -> None:
    """One that starts now waits for the commit, and one that was paused has lost its lease."""

    def check_unused() -> None:
        for address, _ in unexpired(writer):
            raise StoreError(f"the server at {address} is using the database {name}; stop it first")

    check_unused()  # the lock would hold up its commits
    writer.exec_driver_sql(f"LOCK TABLE {replicas.name} IN EXCLUSIVE MODE")
    check_unused()
    writer.execute(replicas.delete())


def _check_empty(name: str | None, tables: list[sa.Table], writer: sa.Connection) -> None:
    for table in (models, *tables):
        if rows := _count(table, writer):
            held = counted(rows, "model") if table is models else f"rows in `{table.name}`"
            raise StoreError(f"the database {name} is not empty: it has {held}")


def _slices(table: sa.Table, origin: sa.Connection) -> Iterator[list[dict[str, Any]]]:
    """The rows, without their owners. A second cursor runs ahead, to say how many fit a slice."""
    columns = [column for column in table.c if (table.name, column.name) != ("models", "owner")]
    size = sum(map(_length, columns), start=sa.literal(_CELL_BYTES * len(columns)))

    def stream(*selected: Any) -> sa.CursorResult[Any]:
        query = sa.select(*selected).select_from(table).order_by(*table.primary_key)
        return origin.execute(query.execution_options(stream_results=True))

    with stream(size) as sizes, stream(*columns) as rows:
        count = taken = 0
        for (length,) in sizes:
            count, taken = count + 1, taken + length
            if taken >= SLICE_BYTES:
                yield [row._asdict() for row in rows.fetchmany(count)]
                count = taken = 0
        if count:
            yield [row._asdict() for row in rows.fetchmany(count)]


def _length(column: sa.Column[Any]) -> sa.ColumnElement[int]:
    if isinstance(column.type, sa.Integer | sa.Float | sa.Boolean):
        return sa.literal(0)
    content = column if isinstance(column.type, sa.LargeBinary) else sa.cast(column, sa.Text)
    return sa.func.coalesce(sa.func.length(content), 0)


def _reset_sequence(table: sa.Table, writer: sa.Connection) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        writer.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
