"""Open a database: durable settings, one server at a time on SQLite, and the current schema."""

import json
import logging
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from prequent.errors import StoreError, quoted, require_extra
from prequent.store import numbering, schema, sqlite_file
from prequent.store.locations import is_file, to_url
from prequent.store.sqlite_file import SqliteFile

_DATABASE_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, OSError, ValueError)
REVISIONS = [f"{number:04}" for number in range(1, int(schema.REVISION) + 1)]
_POSTGRESQL_CORRUPTION = ("XX001", "XX002")
_SCRIPTS = "prequent.store:migrations"
_ALEMBIC = threading.Lock()
"""It keeps the running migration in a module's globals."""
_MIGRATION_LOCK = int.from_bytes(b"prequent")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|NaN|Infinity')
_JSON_CONSTANTS = {"NaN": "null", "Infinity": "1e999"}
_logger = logging.getLogger(__name__)


class Database:
    def __init__(self, location: str | os.PathLike[str], revision: str = schema.REVISION) -> None:
        """A new or older database is brought up to `revision`."""
        url = to_url(location)
        self.file = SqliteFile(url.database) if is_file(url) else None
        self.is_shared = self.file is None
        """Whether several servers may use it at once."""
        self.holds_deleted_text = not self.is_shared
        """Whether SQLite's -wal file may have some. A crash may have left it there."""
        with ExitStack() as stack, _opening(url):
            is_backup = False
            if self.file:
                stack.enter_context(self.file.locked())
                self.file.open()
                is_backup = sqlite_file.is_backup(self.file.path)
            engines = _sqlite_engines(url, self.file) if self.file else _postgresql_engines(url)
            for engine in engines:
                stack.callback(engine.dispose)
            self.reader = engines[0]
            """Each of its transactions sees one state of the database."""
            self.writer = stack.enter_context(engines[1].connect())
            """The one connection that writes, and so the one that checkpoints."""
            with self.writer.begin():
                if self.is_shared:
                    _check_encoding(self.writer)
                # Importing Alembic takes a tenth of a restart, so look first.
                if (found := revision_of(self.writer)) != revision:
                    migrate(self.writer, revision)
                if is_backup:  # to serve a backup is to restore it
                    numbering.skip_ahead(self.writer)
                self.check_files()
            if self.file and found == "0001":
                self._drop_free_pages()
            self.wipe_deleted_text()
            self.close = stack.pop_all().close

    def check_files(self) -> None:
        """Call this in each write transaction, since a deleted file still takes commits."""
        if self.file:
            self.file.check(self.writer.info)

    def wipe_deleted_text(self) -> None:
        """Call this between the writer's transactions, and again while `holds_deleted_text`."""
        if self.holds_deleted_text:
            self.holds_deleted_text = not sqlite_file.empty_wal(self._sqlite)

    @property
    def _sqlite(self) -> sqlite3.Connection:
        return cast(sqlite3.Connection, self.writer.connection.driver_connection)

    def _drop_free_pages(self) -> None:
        """Under the first schema, deleted rows stayed readable in them."""
        try:
            self._sqlite.execute("VACUUM")
        except sqlite3.Error as error:
            _logger.warning("rows deleted before the upgrade stay until a VACUUM: %s", error)


@contextmanager
def reading(location: str | os.PathLike[str]) -> Iterator[sa.Connection]:
    """One state of a database that a server may be using. Nothing is created or upgraded."""
    url = to_url(location)
    with ExitStack() as stack:
        with _opening(url):
            engine = _existing_sqlite(url) if is_file(url) else _postgresql_engines(url)[0]
            stack.callback(engine.dispose)
            found = revision_of(connection := stack.enter_context(engine.connect()))
        if found is None:
            raise StoreError(f"{url.database} is not a Prequent database")
        if found not in REVISIONS:
            raise StoreError(
                f"the database {url.database} has schema {quoted(found)}, and this Prequent has "
                f"{schema.REVISION!r}; use the version that wrote it"
            )
        yield connection


@contextmanager
def explaining(what_failed: str) -> Iterator[None]:
    try:
        yield
    except _DATABASE_ERRORS as error:
        raise StoreError(f"{what_failed}: {cause_of(error)}") from error


def _opening(url: sa.URL) -> AbstractContextManager[None]:
    # Not the URL, which may hold a password.
    return explaining(f"the database {url.database} cannot be opened")


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    """Its error messages carry none of users' rows."""
    options |= {"hide_parameters": True, "max_overflow": -1, "json_serializer": _to_json}
    return sa.create_engine(url, **options)


def _to_json(value: Any) -> str:
    """PostgreSQL refuses Python's NaN and Infinity, which are not JSON."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return _STRING_OR_CONSTANT.sub(lambda m: _JSON_CONSTANTS.get(m[0], m[0]), json.dumps(value))


def _sqlite_engines(url: sa.URL, file: SqliteFile) -> tuple[sa.Engine, sa.Engine]:
    return _sqlite_engine(url, file.connect), _sqlite_engine(url, file.connect, "BEGIN IMMEDIATE")


def _existing_sqlite(url: sa.URL) -> sa.Engine:
    if not (path := Path(url.database or "").resolve()).is_file():
        raise StoreError(f"there is no database at {path}")
    if not path.stat().st_size:  # on opening it, SQLite would delete its -wal file
        raise StoreError(f"{path} has 0 bytes")
    return _sqlite_engine(url, partial(sqlite_file.connect, path, ["query_only = ON"]))


def _sqlite_engine(
    url: sa.URL, connect: Callable[[], sqlite3.Connection], begin: str = "BEGIN"
) -> sa.Engine:
    def on_begin(connection: sa.Connection) -> None:
        connection.connection.cursor().execute(begin)

    engine = _engine(url, creator=connect, paramstyle="named")  # as on PostgreSQL
    sa.event.listen(engine, "begin", on_begin)
    return engine


def _postgresql_engines(url: sa.URL) -> tuple[sa.Engine, sa.Engine]:
    require_extra("psycopg", "postgres", "PostgreSQL")
    # Prepared statements do not survive pgbouncer.
    connect_args = {"prepare_threshold": None, "client_encoding": "utf8"}
    options = {"pool_pre_ping": True, "connect_args": connect_args}
    reader, writer = (_engine(url, isolation_level="READ COMMITTED", **options) for _ in range(2))
    reader.update_execution_options(isolation_level="REPEATABLE READ")
    return reader, writer


def _check_encoding(connection: sa.Connection) -> None:
    """Any other would fail a commit, for all its models, at the first letter that it lacks."""
    if (found := connection.scalar(sa.select(sa.func.getdatabaseencoding()))) != "UTF8":
        raise ValueError(f"its encoding is {found}; create it with ENCODING 'UTF8'")


def cause_of(error: BaseException) -> str:
    """The driver's own words, without the statement that SQLAlchemy adds."""
    cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
    return str(cause).partition("\n")[0]


def is_corruption(error: sa.exc.SQLAlchemyError) -> bool:
    """Whether the database found its own pages damaged, so that no retry can help."""
    cause = getattr(error, "orig", None)
    primary_code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    state = getattr(cause, "sqlstate", None)
    return primary_code == sqlite3.SQLITE_CORRUPT or state in _POSTGRESQL_CORRUPTION


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found


def migrate(connection: sa.Connection, revision: str) -> None:
    from alembic import command, config, util

    if connection.dialect.name == "postgresql":  # replicas may start together
        connection.scalar(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", _SCRIPTS)
    try:
        with _ALEMBIC:
            command.upgrade(settings, revision)
    except util.CommandError as error:
        raise StoreError(
            f"the database belongs to a newer Prequent, or to another program: {error}"
        ) from None
