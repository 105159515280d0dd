"""Ways to make a store fail and a replica stall, and the time that a takeover takes."""

import time
from contextlib import ExitStack, contextmanager

import psycopg
import sqlalchemy as sa

from prequent_client import Client
from tests.service.support import DRY, LAWN, Process, sql, wait_until


class Fault:
    """Fails a server's commit when `countdown` have passed, before it takes effect or after."""

    def __init__(self, server, takes_effect):
        self.countdown, self._takes_effect = -1, takes_effect
        self.seen, self.failed = set(), []
        sa.event.listen(server.store._database.writer, "commit", self._on_commit)

    def _is_due(self, statement):
        self.seen.add(statement)
        self.countdown -= 1
        if is_due := self.countdown == -1:
            self.failed.append(statement)
        return is_due

    def _on_commit(self, connection):
        if self._is_due("COMMIT"):
            if self._takes_effect:
                connection.connection.commit()
            raise OSError("the disk failed")


class StatementFault(Fault):
    """Also counts, and fails, each statement of a read or a write."""

    def __init__(self, server, takes_effect):
        super().__init__(server, takes_effect)
        database = server.store._database
        event = "after_cursor_execute" if takes_effect else "before_cursor_execute"
        for user in (database.reader, database.writer):
            sa.event.listen(user, event, self._on_statement)

    def _on_statement(self, _connection, _cursor, statement, *_):
        if self._is_due(statement):
            raise sa.exc.OperationalError(statement, None, OSError("the disk failed"))


@contextmanager
def running(db, **settings):
    server = Process(db, **settings)
    try:
        yield server.start()
    finally:
        server.kill()


@contextmanager
def locked(db, table):
    """Holds up writes to a PostgreSQL table. Gives a way to wait until a replica is held up."""
    waiting = (
        "SELECT 1 FROM pg_stat_activity WHERE application_name LIKE ? AND wait_event = 'relation'"
    )
    query = f"{waiting} AND datname = current_database()"
    with psycopg.connect(db) as connection:
        connection.execute(f"LOCK TABLE {table} IN SHARE MODE")
        yield lambda address: wait_until(
            lambda: sql(db, query, f"prequent:%:{epoch_of(db, address)}")
        )


def epoch_of(db, address):
    return sql(db, "SELECT max(epoch) FROM replicas WHERE address = ?", address)[0][0]


def models_of(db, address):
    query = "SELECT name FROM models JOIN replicas ON epoch = owner WHERE address = ?"
    return [name for (name,) in sql(db, query, address)]


def seconds_to_take_over(db, signal_number, **settings):
    """From a signal to a model's owner, until a second replica has stored the model's next row.

    `db` is the URL of an empty PostgreSQL database. The lease is the default unless given.
    """
    with ExitStack() as stack:
        owner = stack.enter_context(running(db, **settings))
        with Client(owner.address) as client:
            client.create_model("lawn", **LAWN)
        heir = stack.enter_context(running(db, **settings))
        model = stack.enter_context(Client(heir.address)).model("lawn")
        model.observe(DRY)
        assert models_of(db, owner.address) == ["lawn"]
        # Just after a renewal is the worst moment.
        lease = ("SELECT expires_at FROM replicas WHERE address = ?", owner.address)
        expiry = sql(db, *lease)
        wait_until(lambda: sql(db, *lease) != expiry)
        owner.child.send_signal(signal_number)
        started = time.perf_counter()
        first_row = model.observe(DRY).first_row
        seconds = time.perf_counter() - started
        assert (first_row, models_of(db, heir.address)) == (1, ["lawn"])
    return seconds
