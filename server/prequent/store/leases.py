"""A replica's lease on a PostgreSQL database, which makes it the one owner of its models.

A lease is a row of `replicas`, and its epoch is never given out again. Each write transaction
locks that row, and a takeover deletes it, so a write commits before the takeover or not at all.
Expiry is judged by the database's clock alone, so a takeover takes up to a lease and two renewals.
If that clock jumps ahead, a replica can lose its models early, and serve old reads until its next
renewal. A lone server that is killed and started again waits for its old lease to run out.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from prequent.errors import Unavailable
from prequent.store.database import cause_of
from prequent.store.schema import replicas

RENEWALS_PER_LEASE = 6
_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
_HAS_EXPIRED = replicas.c.expires_at < _NOW
# Locks and connections' names span a database, in whose other schemas the same epochs occur.
_DEPLOYMENT = sa.text("SELECT 'replicas'::regclass::oid::int4")
# The settings last for the transaction, so they hold behind a pooler too.
_FENCE = """
    SELECT pg_try_advisory_xact_lock({turn}),
           set_config('application_name', '{name}', true),
           set_config('idle_in_transaction_session_timeout', '60s', true),
           CASE current_setting('synchronous_commit')
               WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
    FROM replicas WHERE epoch = {epoch:d} FOR KEY SHARE
"""
_END_TRANSACTIONS = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = :name
        AND pid <> pg_backend_pid()
""")
_logger = logging.getLogger(__name__)

Roster = dict[int, str]
"""Each replica's address, by its epoch."""


class Lease:
    """Renewed by a thread of its own, which no batch or slow commit can hold up."""

    def __init__(
        self, engine: sa.Engine, address: str, seconds: float, on_renewal: Callable[[], object]
    ) -> None:
        self._engine = engine.execution_options(isolation_level="AUTOCOMMIT")
        self._address, self._seconds, self._on_renewal = address, seconds, on_renewal
        self.is_lost = False
        self._leaving = threading.Event()
        self._renewed_at = _clocks()
        with self._engine.connect() as connection:
            self._deployment = int(connection.execute(_DEPLOYMENT).scalar_one())
            joining = replicas.insert().values(address=address, expires_at=_NOW + seconds)
            self.epoch = int(connection.execute(joining.returning(replicas.c.epoch)).scalar_one())
            self.roster = self._evict_expired(connection)
        self._turn = f"{self._deployment}, {self.epoch}"
        self._fence = _FENCE.format(epoch=self.epoch, turn=self._turn, name=self._name(self.epoch))
        self._thread = threading.Thread(target=self._keep, name="prequent-lease", daemon=True)
        self._thread.start()

    @property
    def is_held(self) -> bool:
        """Whether no other replica can have taken over, so that what is in memory is current."""
        steady, wall = self._renewed_at
        age = max(time.monotonic() - steady, time.time() - wall)
        return not self.is_lost and age < self._seconds

    def fence(self, connection: sa.Connection) -> None:
        """Call this first in each write transaction."""
        has_turn = None if self.is_lost else connection.exec_driver_sql(self._fence).scalar()
        if has_turn is None:
            self.is_lost = True
            raise Unavailable("this replica lost its lease, and another serves its models")
        if not has_turn:
            # A transaction whose connection broke is still open there, and must not commit later.
            connection.execute(_END_TRANSACTIONS, {"name": self._name(self.epoch)})
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self._turn})")

    def leave(self) -> None:
        """Free this replica's models at once. If that fails, the lease runs out by itself."""
        self._leaving.set()
        self._thread.join()
        with suppress(sa.exc.SQLAlchemyError), self._engine.connect() as connection:
            # Another replica may hold the row for a moment, and then it does the eviction.
            connection.execute(replicas.update().filter_by(epoch=self.epoch).values(expires_at=0))
            self._evict(self.epoch, connection)

    def _keep(self) -> None:
        while not self._leaving.wait(self._seconds / RENEWALS_PER_LEASE):
            try:
                self._renew()
            except Exception as error:  # without this thread, the replica could never join again
                _logger.warning("the lease was not renewed: %s", cause_of(error))
            else:
                self._on_renewal()

    def _renew(self) -> None:
        was_held, started = self.is_held, _clocks()
        with self._engine.connect() as connection:
            renewal = replicas.update().filter_by(epoch=self.epoch)
            if not connection.execute(renewal.values(expires_at=_NOW + self._seconds)).rowcount:
                self.is_lost = True
                return
            self._renewed_at = started
            # After an outage of the database, the others get a turn to renew as well.
            if was_held:
                self.roster = self._evict_expired(connection)

    def _evict_expired(self, connection: sa.Connection) -> Roster:
        roster = {self.epoch: self._address}
        found = connection.execute(sa.select(replicas.c.epoch, replicas.c.address, _HAS_EXPIRED))
        for epoch, address, is_expired in found.all():
            if is_expired and epoch != self.epoch and self._evict(epoch, connection):
                _logger.warning("the lease of the replica at %s ran out", address)
            else:
                roster[epoch] = address
        return roster

    def _evict(self, epoch: int, connection: sa.Connection) -> bool:
        """Never waits for the row, since this replica has its own lease to renew."""
        expired = sa.select(replicas.c.epoch).where(replicas.c.epoch == epoch, _HAS_EXPIRED)
        unlocked = expired.with_for_update(skip_locked=True)
        if connection.execute(replicas.delete().where(replicas.c.epoch.in_(unlocked))).rowcount:
            return True
        if connection.scalar(expired):  # a replica that was paused in a transaction holds its row
            connection.execute(_END_TRANSACTIONS, {"name": self._name(epoch)})
        return False

    def _name(self, epoch: int) -> str:
        """The `application_name` of a replica's write transactions."""
        return f"prequent:{self._deployment}:{epoch}"


def unexpired(connection: sa.Connection) -> set[tuple[str, float]]:
    """The address and the expiry of each lease that has not run out."""
    query = sa.select(replicas.c.address, replicas.c.expires_at).where(~_HAS_EXPIRED)
    return {(address, expiry) for address, expiry in connection.execute(query)}


def _clocks() -> tuple[float, float]:
    """The steady clock stops while a machine is suspended, and the wall clock can be set back."""
    return time.monotonic(), time.time()
