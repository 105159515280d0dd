"""`prequent token`: through a running server, or straight on a database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, say, say_json, say_table
from prequent.errors import StoreError

if TYPE_CHECKING:
    import sqlalchemy as sa

    from prequent.store.tokens import Token as Stored
    from prequent_client import Client, Token

app = Typer(help="Make, list and revoke access tokens.", rich_markup_mode=None)

Name = Annotated[str, Argument(metavar="NAME", help="The token's name.")]
Db = Annotated[
    str | None,
    Option(metavar="FILE|URL", help="Work straight on this database, and not through a server."),
]


@app.command()
def create(
    name: Name,
    role: Annotated[str, Option(metavar="read|write|admin", help="What the token may do.")],
    prefix: Annotated[
        str, Option(metavar="TEXT", help="Reach only the models whose names start with this.")
    ] = "",
    db: Db = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Make a token, and print its secret this once."""
    with _keeper(db, server, may_be_new=True) as keeper:
        token = keeper.create_token(name, role, prefix=prefix)
    if as_json:
        say_json(token)
    else:
        say(token.secret)
        note("This is shown only once. Clients read it from PREQUENT_TOKEN; every call needs one.")


@app.command("list")
def list_(
    db: Db = None, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """List the tokens."""
    with _keeper(db, server) as keeper:
        found = keeper.tokens()
    if as_json:
        say_json([{n: v for n, v in asdict(token).items() if n != "secret"} for token in found])
    elif found:
        rows = ([t.name, t.role, f"{t.prefix}*", f"{t.created:%Y-%m-%d %H:%M}"] for t in found)
        say_table(["token", "role", "models", "made (UTC)"], rows)
    else:
        say("No tokens. `prequent token create` makes one.")


@app.command()
def revoke(
    name: Name, db: Db = None, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """End a token, and the streams that were opened with it."""
    with _keeper(db, server) as keeper:
        keeper.revoke_token(name)
    if as_json:
        say_json({"revoked": name})
    else:
        say(f"Revoked {name}.")


@contextmanager
def _keeper(db: str | None, server: str, may_be_new: bool = False) -> Iterator["Client | _Direct"]:
    if db is None:
        with connect(server) as client:
            yield client
        return
    from prequent.store.database import Database
    from prequent.store.locations import to_url

    url = to_url(db)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        if not may_be_new:
            raise StoreError(f"there is no database at {url.database}")
        note(
            f"{url.database} is a new database. The token is for a server whose --db is that file."
        )
    try:
        database = Database(db)
    except StoreError as error:
        error.add_note("to go through a running server, leave out --db")
        raise
    with closing(database), database.writer.begin():
        yield _Direct(database.writer)


class _Direct:
    """The client's calls on tokens, for whoever can open the database."""

    def __init__(self, connection: "sa.Connection") -> None:
        from prequent.store import tokens

        self._connection, self._stored = connection, tokens

    def create_token(self, name: str, role: str, *, prefix: str) -> "Token":
        return _shown(*self._stored.create(name, role, prefix, self._connection))

    def tokens(self) -> list["Token"]:
        return list(map(_shown, self._stored.live("", self._connection)))

    def revoke_token(self, name: str) -> None:
        self._stored.revoke(name, "", self._connection)


def _shown(token: "Stored", secret: str = "") -> "Token":
    from prequent_client import Token

    created = datetime.fromtimestamp(token.created_at, UTC)
    return Token(token.name, token.role, token.prefix, created, secret)
