"""All writes go through one thread, which commits together whatever has queued up."""

import asyncio
import copy
import logging
import os
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from prequent.errors import STOPPING, PrequentError, StoreError, Unavailable
from prequent.meters import Meters
from prequent.store.database import Database, cause_of, is_corruption
from prequent.store.leases import Lease
from prequent.store.schema import ADDS, REPLACES, log, probes, receipts

T = TypeVar("T")
Target = sa.Table | sa.Update | sa.Delete
Inserts = Sequence[tuple[Target, dict[str, Any]]]
"""Rows for tables, and the values for any updates or deletions that must commit with them."""
Done = Callable[[PrequentError | None], None]

_READ_THREADS = 4
_PROBE_BYTES = 1 << 20
_OF_EVERY_BATCH = (log, receipts)
"""Their values need no conversion, and skipping it saves a twenty-fifth of a one-row call."""
_logger = logging.getLogger(__name__)


class Session:
    """Writes that build on each other. Once one fails, so does every later one."""

    def __init__(self) -> None:
        self.failure: PrequentError | None = None
        self.pending = 0


@dataclass(slots=True)
class _Write:
    session: Session
    done: Done
    inserts: Inserts = ()
    action: Callable[[sa.Connection], object] | None = None
    then: Callable[[], object] | None = None
    error: PrequentError | None = None


class Store:
    def __init__(self, database: Database, meters: Meters) -> None:
        self._database, self._meters, self._loop = database, meters, asyncio.get_running_loop()
        self.lease: Lease | None = None
        self.refusal: PrequentError | None = None
        """Once this is set, no further write is taken."""
        self.creating: list[int] = []
        """The ids of the models being made. SQLite gives an id again if its commit failed."""
        self._closed = threading.Event()  # one for all branches
        self._has_failed = threading.Event()
        """Set from a failed commit until a trial write succeeds."""
        self._probing = asyncio.Lock()
        self._queue: queue.SimpleQueue[_Write | None] = queue.SimpleQueue()
        self._sql: dict[sa.Table, str] = {}
        self._readers = ThreadPoolExecutor(_READ_THREADS, "prequent-query")
        self._thread = threading.Thread(target=self._work, name="prequent-commit", daemon=True)
        self._thread.start()

    @property
    def owner(self) -> int | None:
        """What `models.owner` holds for this server's models."""
        return self.lease.epoch if self.lease else None

    @property
    def queued(self) -> int:
        return self._queue.qsize()

    async def take_lease(self, address: str, seconds: float, wake: Callable[[], object]) -> None:
        """From now on, a write commits only while the lease is held."""
        try:
            engine = self._database.writer.engine
            self.lease = await asyncio.to_thread(Lease, engine, address, seconds, wake)
        except sa.exc.SQLAlchemyError as error:
            raise _unavailable(error) from error

    def branch(self) -> "Store":
        """The same store with a `refusal` of its own, so that one model's writes can be ended."""
        return copy.copy(self)

    def append(self, session: Session, inserts: Inserts, done: Done) -> None:
        """Call `done` once these rows, and the session's earlier writes, are committed or not."""
        if inserts or session.pending:
            self._enqueue(_Write(session, done, inserts))
        else:
            done(session.failure)

    async def write(
        self,
        action: Callable[[sa.Connection], T],
        session: Session | None = None,
        then: Callable[[], object] | None = None,
    ) -> T:
        """Run `action` in a transaction of its own, after every write that is queued.

        `then` runs on the same thread after the commit, outside any transaction.
        """
        committed: asyncio.Future[PrequentError | None] = self._loop.create_future()
        results = []

        def done(error: PrequentError | None) -> None:
            if not committed.cancelled():
                committed.set_result(error)

        def act(connection: sa.Connection) -> None:
            results.append(action(connection))

        self._enqueue(_Write(session or Session(), done, (), act, then))
        if error := await committed:
            raise error
        return results[0]

    async def read(self, query: Callable[[sa.Connection], T]) -> T:
        def run() -> T:
            try:
                with self._database.reader.connect() as connection:
                    return query(connection)
            except sa.exc.SQLAlchemyError as error:
                if is_corruption(error):
                    raise StoreError(f"the database is damaged: {cause_of(error)}") from error
                raise _unavailable(error) from error

        if self._closed.is_set():
            raise Unavailable(STOPPING)
        return await self._loop.run_in_executor(self._readers, run)

    async def check_writable(self) -> None:
        """Raise unless a batch could be committed. While all is well, this writes nothing."""
        if file := self._database.file:
            await self.write(lambda _: file.check_free_space())
        async with self._probing:
            if self._has_failed.is_set():
                await self.write(_probe)
                self._has_failed.clear()

    async def wipe_deleted_text(self, *, has_more: bool = False) -> None:
        """Leave none in SQLite's -wal file. A long read can put that off to a later call."""

        def note(_: sa.Connection) -> None:
            self._database.holds_deleted_text = True

        if self._database.file and (has_more or self._database.holds_deleted_text):
            await self.write(note, then=self._database.wipe_deleted_text)

    async def close(self) -> None:
        """Finish what is queued. Later calls are refused, and never left waiting."""
        self._closed.set()
        self._queue.put(None)
        await asyncio.to_thread(self._thread.join)
        await asyncio.to_thread(self._readers.shutdown)
        if self.lease:
            await asyncio.to_thread(self.lease.leave)
        self._database.close()

    def _enqueue(self, write: _Write) -> None:
        if refusal := self.refusal or (Unavailable(STOPPING) if self._closed.is_set() else None):
            write.session.failure = copy.copy(refusal)
            write.done(write.session.failure)
        else:
            write.session.pending += 1
            self._queue.put(write)

    def _work(self) -> None:
        while True:
            queued = [self._queue.get()]
            queued += [self._queue.get() for _ in range(self._queue.qsize())]
            writes = [write for write in queued if write]
            for _, group in groupby(writes, key=lambda write: write.action):
                self._commit(list(group))
            if len(writes) < len(queued):
                return

    def _commit(self, group: list[_Write]) -> None:
        live = [write for write in group if not write.session.failure]
        rows: defaultdict[Target, list[dict[str, Any]]] = defaultdict(list)
        for write in live:
            for table, row in write.inserts:
                rows[table].append(row)
        action = live[0].action if live else None
        try:
            if rows or action:
                self._transact(rows, action)
            if action and (then := live[0].then):
                then()
        except Exception as error:
            failure = error if isinstance(error, PrequentError) else _unavailable(error)
            for write in live:
                write.session.failure = failure
        for write in group:
            write.error = write.session.failure
        self._loop.call_soon_threadsafe(_announce, group)

    def _transact(
        self,
        rows: dict[Target, list[dict[str, Any]]],
        action: Callable[[sa.Connection], object] | None,
    ) -> None:
        connection, started = self._database.writer, time.perf_counter()
        try:
            with self._begin(connection):
                self._database.check_files()
                if action:
                    action(connection)
                for target, values in rows.items():
                    self._execute(connection, target, values)
        except PrequentError:
            raise
        except Exception:
            # A failed COMMIT can leave the transaction open. The next write reconnects.
            connection.invalidate()
            connection.rollback()
            self._meters.commit_failures.inc()
            self._has_failed.set()
            raise
        self._meters.commit_seconds.observe(time.perf_counter() - started)

    def _begin(self, connection: sa.Connection, may_retry: bool = True) -> sa.RootTransaction:
        """The database may have closed a connection that was idle. Then a new one is tried."""
        transaction = connection.begin()
        try:
            if self.lease:
                self.lease.fence(connection)
        except Exception:
            transaction.rollback()
            if may_retry and connection.invalidated:
                return self._begin(connection, may_retry=False)
            raise
        return transaction

    def _execute(
        self, connection: sa.Connection, target: Target, rows: list[dict[str, Any]]
    ) -> None:
        if isinstance(target, sa.Update | sa.Delete):
            connection.execute(target, rows)
        elif target in _OF_EVERY_BATCH or target.info.get(ADDS):
            if target not in self._sql:
                insert = _adding(connection, target) if target.info.get(ADDS) else target.insert()
                self._sql[target] = str(insert.compile(connection))
            connection.exec_driver_sql(self._sql[target], rows)
        else:
            replaces = target.info.get(REPLACES)
            rows = _make_way(connection, target, rows) if replaces else rows
            connection.execute(target.insert(), rows)


def _probe(connection: sa.Connection) -> None:
    """Large and incompressible, since a full disk may still take a small write."""
    connection.execute(probes.insert(), {"payload": os.urandom(_PROBE_BYTES)})
    connection.execute(probes.delete())


def _adding(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
    sums = {c.name: c + insert.excluded[c.name] for c in table.c if not c.primary_key}
    adding: sa.Insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=sums)
    return adding


def _make_way(
    connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Delete the stored rows that these replace, and keep the last of each key."""
    key = table.primary_key.columns
    latest = list({tuple(row[column.name] for column in key): row for row in rows}.values())
    matches = (column == sa.bindparam(f"old_{column.name}") for column in key)
    connection.execute(
        table.delete().where(*matches),
        [{f"old_{c.name}": row[c.name] for c in key} for row in latest],
    )
    return latest


def _announce(group: list[_Write]) -> None:
    for write in group:
        write.session.pending -= 1
        write.done(write.error)


def _unavailable(error: Exception) -> Unavailable:
    _logger.error("the database failed: %s", cause_of(error))
    return Unavailable(f"the database failed: {cause_of(error)}")
