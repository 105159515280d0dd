"""The file of a SQLite database: how it is made, locked and watched."""

import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path

import filelock

from prequent.errors import StoreError, Unavailable

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # on macOS, a plain fsync leaves the data in the drive's cache
    "foreign_keys = ON",
    "secure_delete = ON",  # FAST would leave deleted rows readable in the free pages
    f"journal_size_limit = {16 << 20}",
)
_LEAST_FREE_BYTES = 1 << 20


class SqliteFile:
    """The file of a server, which must be `locked` before it is opened."""

    def __init__(self, name: str | None) -> None:
        if name in (None, "", ":memory:"):
            raise StoreError("the database must be a file: one in memory cannot keep rows safe")
        self.path = Path(str(name)).resolve()
        self._wal = Path(f"{self.path}-wal")
        self._inode = 0
        if not self.path.parent.is_dir():
            raise StoreError(f"the database's folder, {self.path.parent}, does not exist")

    def locked(self) -> AbstractContextManager[object]:
        try:
            return filelock.FileLock(f"{self.path}.lock", 0, thread_local=False).acquire()
        except filelock.Timeout:
            raise StoreError(f"another server is using {self.path}") from None

    def open(self) -> None:
        """Create it if need be. SQLite alone would take the remains of a database for a new one."""
        if not self.path.exists():
            if self._wal.exists() and self._wal.stat().st_size:
                raise StoreError(
                    f"{self.path} is missing, but its {self._wal.name} is there; "
                    "put the database back, or delete that file too to start anew"
                )
            self._create()
        found = self.path.stat()
        if not found.st_size:
            raise StoreError(
                f"{self.path} has 0 bytes, so any models that it held are lost; "
                "delete it, and then restore a backup or start anew"
            )
        self._inode = found.st_ino

    def connect(self) -> sqlite3.Connection:
        self._check_database()
        return connect(self.path, _PRAGMAS)

    def check(self, seen: dict[str, int]) -> None:
        """Raise unless a commit would reach the files that a restart would open.

        `seen` belongs to the writing connection, for as long as which the -wal file must stay.
        """
        self._check_database()
        inode = _inode_of(self._wal)
        if inode is None or seen.setdefault("wal", inode) != inode:
            raise Unavailable("the database's -wal file was deleted; stop the server cleanly")

    def check_free_space(self) -> None:
        if shutil.disk_usage(self.path.parent).free < _LEAST_FREE_BYTES:
            raise Unavailable("the database's disk is full")

    def _check_database(self) -> None:
        if _inode_of(self.path, least_bytes=1) != self._inode:
            raise Unavailable("the database's file was deleted, replaced or emptied")

    def _create(self) -> None:
        """Never empty, even after a crash. SQLite gives its -wal and -shm files the same mode."""
        with tempfile.TemporaryDirectory(prefix=".prequent-", dir=self.path.parent) as folder:
            (draft := Path(folder, self.path.name)).touch(0o600)
            connect(draft, _PRAGMAS).close()
            draft.replace(self.path)


def connect(path: Path, pragmas: Sequence[str] = ()) -> sqlite3.Connection:
    """It creates no file. Not `mode=ro`, which would leave -wal and -shm files behind."""
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=rw", uri=True, isolation_level=None, check_same_thread=False
    )
    try:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def is_backup(path: Path) -> bool:
    """A file that a server has used is in WAL mode."""
    with closing(connect(path)) as connection:
        return bool(connection.execute("PRAGMA journal_mode").fetchone() != ("wal",))


def empty_wal(connection: sqlite3.Connection) -> bool:
    """Move all commits into the file, and cut the -wal file. False if a reader is in the way."""
    [patience] = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute("PRAGMA busy_timeout = 50")  # every model's commits wait meanwhile
    try:
        is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        connection.execute(f"PRAGMA busy_timeout = {patience}")
    return not is_blocked


def _inode_of(path: Path, least_bytes: int = 0) -> int | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_ino if found.st_size >= least_bytes else None
