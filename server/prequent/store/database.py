"""Open a database: durable settings, one server at a time on SQLite, and the current schema."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy as sa

from prequent.errors import StoreError, quoted, require_extra
from prequent.store import schema

_DATABASE_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, OSError, ValueError)
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = FAST",  # some builds would otherwise write zeros over every trimmed row
    f"journal_size_limit = {16 << 20}",
)


# A connection whose other end has vanished must fail, and not hang. The URL may overrule these.
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_MIGRATION_LOCK = int.from_bytes(b"prequent")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|NaN|Infinity')
_JSON_CONSTANTS = {"NaN": "null", "Infinity": "1e999"}


def to_url(location: str | os.PathLike[str]) -> sa.URL:
    """A database URL, or the path of a SQLite file."""
    text = os.fspath(location)
    if "://" not in text:
        return sa.URL.create("sqlite", database=text)
    try:
        url = sa.make_url(text)
    except (ValueError, sa.exc.ArgumentError):
        url = None
    # A library's message would quote the URL, and after a bare @ part of the password is the host.
    if url is None or "@" in (url.host or ""):
        raise StoreError(
            "the database's URL is malformed: write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            "with any @ : or / in the password as %40 %3A or %2F"
        )
    if (backend := url.get_backend_name()) in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query=_POSTGRESQL_DEFAULTS | url.query)
    if backend != "sqlite":
        raise StoreError(f"the database must be SQLite or PostgreSQL, not {quoted(backend)}")
    return url


class Database:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        url = to_url(location)
        self.is_shared = url.get_backend_name() == "postgresql"
        """Whether several servers may use it at once."""
        with ExitStack() as stack, _opening(url):
            engines = _postgresql_engines(url) if self.is_shared else _sqlite_engines(url, stack)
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
                if _revision(self.writer) != schema.REVISION:
                    _migrate(self.writer)
            self.close = stack.pop_all().close


@contextmanager
def reading(location: str | os.PathLike[str]) -> Iterator[sa.Connection]:
    """One state of a database that a server may be using. Nothing is created or upgraded."""
    url = to_url(location)
    with ExitStack() as stack:
        with _opening(url):
            is_file = url.get_backend_name() == "sqlite"
            engine = _existing_sqlite(url) if is_file else _postgresql_engines(url)[0]
            stack.callback(engine.dispose)
            found = _revision(connection := stack.enter_context(engine.connect()))
        if found is None:
            raise StoreError(f"{url.database} is not a Prequent database")
        if found != schema.REVISION:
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


def _engines(url: sa.URL, **options: Any) -> tuple[sa.Engine, sa.Engine]:
    """One for reads and one for writes. Their error messages carry none of users' rows."""
    options |= {"hide_parameters": True, "max_overflow": -1, "json_serializer": _to_json}
    return sa.create_engine(url, **options), sa.create_engine(url, **options)


def _to_json(value: Any) -> str:
    """PostgreSQL refuses Python's NaN and Infinity, which are not JSON."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return _STRING_OR_CONSTANT.sub(lambda m: _JSON_CONSTANTS.get(m[0], m[0]), json.dumps(value))


def _sqlite_engines(url: sa.URL, stack: ExitStack) -> tuple[sa.Engine, sa.Engine]:
    if url.database in (None, "", ":memory:"):
        raise StoreError("the database must be a file: one in memory cannot keep rows safe")
    path = Path(str(url.database)).resolve()
    if not path.parent.is_dir():
        raise StoreError(f"the database's folder, {path.parent}, does not exist")
    try:
        stack.enter_context(filelock.FileLock(f"{path}.lock", 0, thread_local=False))
    except filelock.Timeout:
        raise StoreError(f"another server is using {path}") from None
    reader, writer = _engines(url, paramstyle="named")  # as on PostgreSQL, rows bind by name
    _configure_sqlite(reader, "BEGIN", _SQLITE_PRAGMAS)
    _configure_sqlite(writer, "BEGIN IMMEDIATE", _SQLITE_PRAGMAS)
    return reader, writer


def _existing_sqlite(url: sa.URL) -> sa.Engine:
    if not (path := Path(url.database or "").resolve()).is_file():
        raise StoreError(f"there is no database at {path}")
    # Not `mode=ro`, which would leave a stopped server's -wal and -shm files behind.
    connect = partial(sqlite3.connect, f"{path.as_uri()}?mode=rw", uri=True)
    reader, _ = _engines(url, creator=connect)
    _configure_sqlite(reader, "BEGIN", ("query_only = ON",))
    return reader


def _postgresql_engines(url: sa.URL) -> tuple[sa.Engine, sa.Engine]:
    require_extra("psycopg", "postgres", "PostgreSQL")
    # Prepared statements do not survive pgbouncer.
    connect_args = {"prepare_threshold": None, "client_encoding": "utf8"}
    options = {"pool_pre_ping": True, "connect_args": connect_args}
    reader, writer = _engines(url, isolation_level="READ COMMITTED", **options)
    reader.update_execution_options(isolation_level="REPEATABLE READ")
    return reader, writer


def _check_encoding(connection: sa.Connection) -> None:
    """Any other would fail a commit, for all its models, at the first letter that it lacks."""
    if (found := connection.scalar(sa.select(sa.func.getdatabaseencoding()))) != "UTF8":
        raise ValueError(f"its encoding is {found}; create it with ENCODING 'UTF8'")


def cause_of(error: BaseException) -> str:
    """The driver's own words, without the statement that SQLAlchemy adds."""
    own = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
    return str(own).partition("\n")[0]


def _configure_sqlite(engine: sa.Engine, begin: str, pragmas: tuple[str, ...]) -> None:
    def on_connect(connection: Any, _: Any) -> None:
        connection.isolation_level = None
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    def on_begin(connection: sa.Connection) -> None:
        connection.connection.cursor().execute(begin)

    sa.event.listen(engine, "connect", on_connect)
    sa.event.listen(engine, "begin", on_begin)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found


def _migrate(connection: sa.Connection) -> None:
    from alembic import command, config, util

    if connection.dialect.name == "postgresql":  # replicas may start together
        connection.scalar(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "prequent.store:migrations")
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise StoreError(
            f"the database belongs to a newer Prequent, or to another program: {error}"
        ) from None
