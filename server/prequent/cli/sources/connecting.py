"""Connect to a user's database, so that nothing in it can be changed."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from prequent.errors import InvalidInput, quoted, require_extra
from prequent.store.locations import parse_url, to_url

GUARDED = ("sqlite", "postgresql")
"""These refuse every write themselves."""
_LOCK_SECONDS = 30
# As text, these are what COPY would write, and may be infinite, which Python's may not.
_READ_AS_TEXT = ("date", "timestamp", "timestamptz", "json", "jsonb", "uuid")


def url_of(location: str) -> sa.URL:
    """`location` is a URL, or the path of a SQLite file."""
    if Path(location).is_file():
        return sa.URL.create("sqlite", database=location)
    url = parse_url(location)
    return to_url(location) if url.get_backend_name() in ("postgres", "postgresql") else url


def name_of(url: sa.URL) -> str:
    """With neither the user nor the parameters, which may hold secrets."""
    name = (url.database or url.get_backend_name()).removeprefix("file:")
    return f"{name} on {url.host}" if url.host else name


@contextmanager
def read_only(url: sa.URL) -> Iterator[sa.Connection]:
    """In a transaction that is never committed."""
    with _engine(url).connect() as connection:
        if url.get_backend_name() == "postgresql":
            _prepare_postgresql(connection)
        elif url.get_backend_name() in ("mysql", "mariadb"):
            connection.exec_driver_sql("START TRANSACTION READ ONLY")
        yield connection


def _engine(url: sa.URL) -> sa.Engine:
    backend = url.get_backend_name()
    if backend == "sqlite":
        if url.host or not url.database:
            raise InvalidInput("write sqlite:///relative.db or sqlite:////absolute.db")
        path = Path(url.database.removeprefix("file:") if "uri" in url.query else url.database)
        if not path.is_file():
            raise InvalidInput("there is no such file")
        return sa.create_engine("sqlite://", creator=lambda: _sqlite(path), poolclass=sa.NullPool)
    if backend == "postgresql":
        require_extra("psycopg", "postgres", "PostgreSQL")
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except sa.exc.NoSuchModuleError:
        raise InvalidInput(f"SQLAlchemy has no driver for {quoted(url.drivername)}") from None
    except ImportError as error:
        missing = quoted(error.name) if error.name else error
        raise InvalidInput(f"the driver {missing} is not installed") from None


def _sqlite(path: Path) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, _LOCK_SECONDS, uri=True, check_same_thread=False)
    connection.execute("PRAGMA query_only = ON")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files
    connection.text_factory = lambda text: text.decode(errors="replace")
    return connection


def _prepare_postgresql(connection: sa.Connection) -> None:
    from psycopg.types.string import TextLoader

    connection.execution_options(postgresql_readonly=True)
    driver: Any = connection.connection.driver_connection
    for kind in _READ_AS_TEXT:
        driver.adapters.register_loader(kind, TextLoader)
    connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    # Or a scan of a large table may begin in its middle, where another one is.
    connection.exec_driver_sql("SET LOCAL synchronize_seqscans = off")
