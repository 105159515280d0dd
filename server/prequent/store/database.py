"""Open a database: durable settings, one server at a time on SQLite, and the current schema."""

import os
import sqlite3
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy as sa

from prequent.errors import StoreError, quoted, require_extra
from prequent.store import schema

_OPENING_ERRORS = (sa.exc.SQLAlchemyError, sqlite3.Error, OSError, ValueError)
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
    "client_encoding": "utf8",
}
_MIGRATION_LOCK = int.from_bytes(b"prequent")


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
        with ExitStack() as stack:
            try:
                engines = (
                    _postgresql_engines(url) if self.is_shared else _sqlite_engines(url, stack)
                )
                for engine in engines:
                    stack.callback(engine.dispose)
                self.reader = engines[0]
                """Each of its transactions sees one state of the database."""
                self.writer = stack.enter_context(engines[1].connect())
                """The one connection that writes, and so the one that checkpoints."""
                with self.writer.begin():
                    if self.is_shared:  # replicas may start together
                        self.writer.scalar(
                            sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK))
                        )
                    _migrate(self.writer)
            except _OPENING_ERRORS as error:
                # Not the URL, which may hold a password.
                raise StoreError(
                    f"the database {url.database} cannot be opened: {cause_of(error)}"
                ) from error
            self.close = stack.pop_all().close


def _engines(url: sa.URL, **options: Any) -> tuple[sa.Engine, sa.Engine]:
    """One for reads and one for writes. Their error messages carry none of users' rows."""
    reader, writer = (
        sa.create_engine(url, hide_parameters=True, max_overflow=-1, **options) for _ in range(2)
    )
    return reader, writer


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
    reader, writer = _engines(url)
    _configure_sqlite(reader, "BEGIN")
    _configure_sqlite(writer, "BEGIN IMMEDIATE")
    return reader, writer


def _postgresql_engines(url: sa.URL) -> tuple[sa.Engine, sa.Engine]:
    require_extra("psycopg", "postgres", "PostgreSQL")
    # Prepared statements do not survive pgbouncer.
    options = {"pool_pre_ping": True, "connect_args": {"prepare_threshold": None}}
    reader, writer = _engines(url, isolation_level="READ COMMITTED", **options)
    reader.update_execution_options(isolation_level="REPEATABLE READ")
    return reader, writer


def cause_of(error: BaseException) -> str:
    """The driver's own words, without the statement that SQLAlchemy adds."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _configure_sqlite(engine: sa.Engine, begin: str) -> None:
    def on_connect(connection: Any, _: Any) -> None:
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    def on_begin(connection: sa.Connection) -> None:
        connection.connection.cursor().execute(begin)

    sa.event.listen(engine, "connect", on_connect)
    sa.event.listen(engine, "begin", on_begin)


def _migrate(connection: sa.Connection) -> None:
    # Importing Alembic takes a tenth of a restart, so look first.
    if sa.inspect(connection).has_table("alembic_version"):
        found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == schema.REVISION:
            return
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "prequent.store:migrations")
    try:
        command.upgrade(settings, "head")
    except util.CommandError as error:
        raise StoreError(
            f"the database belongs to a newer Prequent, or to another program: {error}"
        ) from None
