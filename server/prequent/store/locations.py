"""What `--db` can be: a SQLite file, a URL, or libpq's `host=... dbname=...`."""

import os
import re

import sqlalchemy as sa

from prequent.errors import StoreError, quoted, require_extra

# A connection whose other end has vanished must fail, and not hang. The URL may overrule these.
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
_KEYWORDS = re.compile(r"\s*(\w+\s*=.*\s)?(host|hostaddr|port|dbname|user|password|service)\s*=")
_SEVERAL_HOSTS = re.compile(r"([\w+]+://(?:[^@]*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?")
# A library's message would quote the password.
_MALFORMED = (
    "the database's URL is malformed: write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "with any @ : or / in the password as %40 %3A or %2F"
)


def to_url(location: str | os.PathLike[str]) -> sa.URL:
    text = os.fspath(location)
    if _KEYWORDS.match(text):
        given = _libpq_parameters(text)
        user, password, name = (given.pop(key, None) for key in ("user", "password", "dbname"))
        url = sa.URL.create("postgresql", user, password, database=name, query=given)
    elif "://" in text:
        url = parse_url(text)
    else:
        return sa.URL.create("sqlite", database=text)
    if (backend := url.get_backend_name()) == "sqlite":
        return url
    if backend not in ("postgres", "postgresql"):
        raise StoreError(f"the database must be SQLite or PostgreSQL, not {quoted(backend)}")
    query = {**_POSTGRESQL_DEFAULTS, **url.query}
    if "," in query.get("host", ""):  # or libpq would settle for a standby that is listed first
        query.setdefault("target_session_attrs", "read-write")
    return url.set(drivername="postgresql+psycopg", query=query)


def is_file(url: sa.URL) -> bool:
    return url.get_backend_name() == "sqlite"


def parse_url(text: str) -> sa.URL:
    hosts = {}
    if found := _SEVERAL_HOSTS.fullmatch(text):  # SQLAlchemy takes those only as parameters
        start, listed, end = found.groups("")
        text, hosts = start + end, _libpq_parameters(f"postgresql://{listed}")
    try:
        url = sa.make_url(text)
    except (ValueError, sa.exc.ArgumentError):
        raise StoreError(_MALFORMED) from None
    # After a bare @, part of the password is the host, and the rest may be the name.
    if url.host and "@" in url.host + (url.database or "") and text.count("@") > 1:
        raise StoreError(_MALFORMED)
    return url.update_query_dict(hosts)


def _libpq_parameters(text: str) -> dict[str, str]:
    require_extra("psycopg", "postgres", "PostgreSQL")
    import psycopg

    try:
        given = psycopg.conninfo.conninfo_to_dict(text)
    except psycopg.Error:
        raise StoreError(_MALFORMED) from None
    parameters = {name: str(value) for name, value in given.items()}
    ports = parameters.pop("port", "").split(",")
    if any(ports):  # SQLAlchemy wants one for each host, where libpq lets them share one
        hosts = parameters.get("host", "").split(",")
        parameters["port"] = ",".join(ports * len(hosts) if len(ports) == 1 else ports)
    return parameters
