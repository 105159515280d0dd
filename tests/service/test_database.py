"""Opening a database, and its schema."""

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import prequent
from prequent.errors import StoreError
from prequent.store import schema
from prequent.store.database import Database
from tests.service.support import sql


def test_the_migrations_give_the_schema_with_durable_settings(db):
    database = Database(db)
    try:
        context = MigrationContext.configure(database.writer, opts={"compare_type": True})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_heads() == (schema.REVISION,)
        pragmas = ("journal_mode", "synchronous", "foreign_keys")
        assert [database.writer.scalar(sa.text(f"PRAGMA {p}")) for p in pragmas] == ["wal", 2, 1]
    finally:
        database.close()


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
