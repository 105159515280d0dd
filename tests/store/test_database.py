"""Opening a database, and its schema."""

import asyncio
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import prequent
from prequent.api.running import in_thread
from prequent.errors import StoreError
from prequent.store import schema
from prequent.store.database import _MIGRATION_LOCK, Database, revision_of
from prequent_client import Client
from tests.migrations import real_upgrade, replaying_upgrade
from tests.service.support import (
    DRY,
    LAWN,
    LONG_LEASE,
    inside,
    is_postgresql,
    on_both_databases,
    on_postgresql,
    sql,
    until,
)


@pytest.fixture(autouse=True)
def real_migrations(monkeypatch):
    monkeypatch.setattr("alembic.command.upgrade", real_upgrade)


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


def test_sqlite_has_durable_settings(db, durable_pragmas, monkeypatch):
    monkeypatch.setattr("prequent.store.sqlite_file._PRAGMAS", durable_pragmas)
    with closing(Database(db)) as database:
        pragmas = ("journal_mode", "synchronous", "fullfsync", "foreign_keys")
        found = [database.writer.scalar(sa.text(f"PRAGMA {name}")) for name in pragmas]
        assert found == ["wal", 2, 1, 1]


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


def test_only_its_owner_can_read_a_new_database(db):
    with prequent.local(db) as client:
        client.create_model("lawn", **LAWN)
        files = [db.with_name(db.name + suffix) for suffix in ("", "-wal", "-shm")]
        assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 3


def test_the_remains_of_a_database_do_not_start_as_a_new_one(process, db, cli):
    with Client(process.address) as client:
        client.create_model("lawn", **LAWN)
    process.kill()
    written = (wal := db.with_name(f"{db.name}-wal")).read_bytes()
    db.write_bytes(b"")
    with pytest.raises(StoreError, match=r"test\.db has 0 bytes"):
        Database(db)
    assert "has 0 bytes" in cli("backup", db.with_name("backup"), "--db", db).error
    db.unlink()
    with pytest.raises(StoreError, match=r"test\.db is missing, but its test\.db-wal is there"):
        Database(db)
    assert (wal.read_bytes(), db.exists()) == (written, False)


@pytest.mark.parametrize(
    "form",
    [
        "host=127.0.0.1 port={port} user=prequent password='a b://@' dbname={name}",
        "sslmode=disable dbname={name} user=prequent host=127.0.0.1,127.0.0.1 port={port}",
        "postgresql://prequent:a,b@127.0.0.1:{closed},127.0.0.1:{port}/{name}?sslmode=disable",
    ],
)
def test_libpqs_other_ways_to_name_a_database(postgres, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db = postgres.new_database()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ports = {"port": postgres.port, "closed": deaf.getsockname()[1]}
        with prequent.local(form.format(name=db.rpartition("/")[2], **ports)) as client:
            client.create_model("lawn", **LAWN)
    assert (sql(db, "SELECT name FROM models"), list(tmp_path.iterdir())) == ([("lawn",)], [])


def test_malformed_keywords_are_refused_without_quoting_the_password():
    with pytest.raises(StoreError, match="malformed") as caught:
        Database("host=127.0.0.1 password=very hush")
    assert "hush" not in str(caught.value)


@on_postgresql
async def test_deployments_in_two_schemas_leave_each_others_transactions_alone(db):
    sql(db, "CREATE SCHEMA east; CREATE SCHEMA west")
    east_db, west_db = (f"{db}?options=-csearch_path={name}" for name in ("east", "west"))
    is_open, may_end = threading.Event(), threading.Event()

    def linger(connection):
        is_open.set()
        may_end.wait()
        return connection.scalar(sa.select(1))

    async with inside(east_db, lease_seconds=LONG_LEASE) as east, inside(west_db) as west:
        assert east.store.owner == west.store.owner
        lingering = asyncio.create_task(east.store.write(linger))
        try:
            await until(is_open.is_set)
            await west.client.create_model("lawn", **LAWN)
        finally:
            may_end.set()
        assert await lingering == 1
        assert await east.client.list_models() == []


@on_postgresql
def test_the_first_write_after_an_idle_connection_was_closed_succeeds(db):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with in_thread(db, lease_seconds=LONG_LEASE) as ends, Client(ends.grpc, retry_for=0) as hasty:
        model = hasty.create_model("lawn", **LAWN)
        model.observe(DRY)
        sql(db, f"SELECT pg_terminate_backend(pid, 60000) {others} AND state = 'idle'")
        assert model.observe(DRY).first_row == 1


@on_both_databases
def test_the_other_tests_databases_have_the_same_schema(db, request, monkeypatch, tmp_path):
    monkeypatch.setattr("alembic.command.upgrade", replaying_upgrade)
    first = (
        request.getfixturevalue("postgres").new_database() if is_postgresql(db) else tmp_path / "a"
    )
    Database(first).close()
    with closing(Database(db)) as database, database.reader.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert revision_of(connection) == schema.REVISION
