"""The commands that copy a whole database. They open it themselves, and call no server."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prequent.cli.options import AsJson
from prequent.cli.output.terminal import progress, say, say_json
from prequent.cli.registry import Topic, command
from prequent.errors import counted

if TYPE_CHECKING:
    from prequent.store.copying import Copied

DEFAULT_DB = "prequent.db"
Db = Annotated[
    str,
    Option(metavar="FILE|URL", envvar="PREQUENT_DB", help="A SQLite file or a postgresql:// URL."),
]


@command(Topic.SERVER)
def backup(
    file: Annotated[str, Argument(metavar="FILE", help="A new file, or an earlier backup.")],
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
) -> None:
    """Save a whole database as one file. Its servers can keep running.

    The file appears whole or not at all. A backup that is killed leaves a `.prequent-*` folder
    beside it, which can be deleted. Until it ends, SQLite's -wal file grows with each commit, and
    PostgreSQL's vacuum spares the rows that are deleted.
    """
    from prequent.store import copying

    with progress("Backing up") as advance:
        copied = copying.back_up(db, file, advance)
    _say("Backed up", copied, as_json)


@command(Topic.SERVER)
def restore(
    file: Annotated[str, Argument(metavar="FILE", help="A file from `prequent backup`.")],
    db: Db = DEFAULT_DB,
    as_json: AsJson = False,
) -> None:
    """Fill an empty database from a backup, before any server starts on it.

    The target must have no models and no tokens, and stays empty after a failure. A killed replica
    counts as using it until its lease runs out. A SQLite target needs twice the backup's size on
    disk, and an older version's backup needs three times its size more in TMPDIR.
    """
    _say("Restored", _copy("Restoring", file, db), as_json)


@command(Topic.SERVER)
def copy(
    source: Annotated[str, Argument(metavar="FROM", help="A SQLite file or a postgresql:// URL.")],
    target: Annotated[str, Argument(metavar="TO", help="An empty database of either kind.")],
    as_json: AsJson = False,
) -> None:
    """Copy a database into an empty one, such as from SQLite to PostgreSQL.

    To move for good, stop the server first: rows that it takes after the copy starts stay behind.
    """
    _say("Copied", _copy("Copying", source, target), as_json)


def _copy(doing: str, source: str, target: str) -> "Copied":
    from prequent.store import copying

    with progress(doing) as advance:
        return copying.copy(source, target, advance)


def _say(done: str, copied: "Copied", as_json: bool) -> None:
    if as_json:
        say_json(copied)
    else:
        say(f"{done} {counted(copied.models, 'model')}.")
