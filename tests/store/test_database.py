"""Opening a database, and its schema."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import prequent
from prequent.errors import StoreError
from prequent.store import schema
from prequent.store.database import _MIGRATION_LOCK, Database
from tests.service.support import inside, on_both_databases, on_postgresql, sql


@on_both_databases
def test_the_migrations_give_the_schema(db):
    with closing(Database(db)) as database:
        context = MigrationContext.configure(database.writer, opts={"compare_type": True})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_heads() == (schema.REVISION,)
        stored = sa.inspect(database.writer)
        for table in schema.metadata.sorted_tables:  # which Alembic does not compare
            key = stored.get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_sqlite_has_durable_settings(db):
    with closing(Database(db)) as database:
        pragmas = ("journal_mode", "synchronous", "foreign_keys")
        assert [database.writer.scalar(sa.text(f"PRAGMA {p}")) for p in pragmas] == ["wal", 2, 1]


@on_postgresql
async def test_postgresql_commits_durably_and_reads_one_state_whatever_its_defaults(db):
    sql(db, f"ALTER DATABASE {db.rpartition('/')[2]} SET synchronous_commit = off")

    def setting(name):
        return lambda connection: connection.scalar(sa.text(f"SHOW {name}"))

    async with inside(db) as server:
        assert await server.store.write(setting("synchronous_commit")) == "on"
        assert await server.store.read(setting("transaction_isolation")) == "repeatable read"


@on_postgresql
def test_replicas_start_together_and_a_paused_one_keeps_none_from_a_current_database(db):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Database(db).close(), range(4)))
        with psycopg.connect(db) as paused:
            paused.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
            pool.submit(Database, db).result(60).close()
    assert sql(db, "SELECT * FROM alembic_version") == [(schema.REVISION,)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused_and_left_alone(postgres, encoding):
    db = postgres.new_database(f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(StoreError, match=f"its encoding is {encoding}; create it with ENCODING"):
        Database(db)
    assert not sql(db, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'")


@on_both_databases
def test_a_newer_database_is_refused(db):
    Database(db).close()
    sql(db, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer Prequent"):
        Database(db)


def test_a_file_that_is_no_database_is_named_and_left_alone(db):
    db.write_text("rain,wet\n" * 100)
    with pytest.raises(StoreError, match=r"test\.db cannot be opened: file is not a database"):
        Database(db)
    assert db.read_text() == "rain,wet\n" * 100


@pytest.mark.parametrize(
    ("location", "words"),
    [(":memory:", "must be a file"), ("no/such.db", "does not exist"), ("odd://", "odd")],
)
def test_other_bad_locations(location, words):
    with pytest.raises(StoreError, match=words):
        Database(location)


def test_a_second_server_on_one_file_is_refused(db):
    with prequent.local(db) as client:
        with pytest.raises(StoreError, match="another server is using"), prequent.local(db):
            pass
        assert client.list_models() == []
