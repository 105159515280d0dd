"""Bearer tokens, of which only a hash is kept. Each function takes the connection last.

A revoked token's row stays until the next is made, so the table is never empty again.
"""

import hashlib
import re
import secrets
import time
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from prequent.errors import AlreadyExists, InvalidInput, LimitExceeded, NotFound, quoted, suggestion
from prequent.store.queries import NAME, NAME_RULE
from prequent.store.schema import tokens

ROLES = ("read", "write", "admin")
"""Each includes those before it."""
MOST_TOKENS = 1_000
SECRET = re.compile(r"prequent_[0-9a-f]{64}")


@dataclass(frozen=True)
class Token:
    name: str
    role: str
    prefix: str = ""
    created_at: float = 0.0
    digest: bytes = field(default=b"", repr=False)
    revoked: bool = False


def new_secret() -> str:
    return f"prequent_{secrets.token_hex(32)}"


def digest_of(secret: str) -> bytes:
    """A secret is long and random, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def every(connection: sa.Connection) -> list[Token]:
    return [Token(**row) for row in connection.execute(tokens.select()).mappings()]


def live(within: str, connection: sa.Connection) -> list[Token]:
    """The tokens whose prefix starts with `within`, in order of name."""
    found = [
        token
        for token in every(connection)
        if not token.revoked and token.prefix.startswith(within)
    ]
    return sorted(found, key=lambda token: token.name)


def create(name: str, role: str, prefix: str, connection: sa.Connection) -> tuple[Token, str]:
    """The token, and its secret."""
    if not NAME.fullmatch(name) or SECRET.search(name):
        raise InvalidInput(f"that cannot name a token: {NAME_RULE}")
    if role not in ROLES:
        raise InvalidInput(f"there is no role {quoted(role)}{suggestion(role, ROLES)}")
    if prefix and not NAME.fullmatch(prefix):
        raise InvalidInput(f"no model's name can start with {quoted(prefix)}: {NAME_RULE}")
    taken = [token.name for token in live("", connection)]
    if name in taken:
        raise AlreadyExists(f"a token named {quoted(name)} already exists; revoke it first")
    if len(taken) >= MOST_TOKENS:
        raise LimitExceeded(f"there are {MOST_TOKENS:,} tokens, which is the limit; revoke one")
    token = Token(name, role, prefix, time.time(), digest_of(secret := new_secret()))
    connection.execute(tokens.delete().where(tokens.c.revoked))
    connection.execute(tokens.insert().values(asdict(token)))
    return token, secret


def revoke(name: str, within: str, connection: sa.Connection) -> None:
    """To repeat this changes nothing."""
    if not any(
        token.name == name and token.prefix.startswith(within) for token in every(connection)
    ):
        # Not the name, in case it is a secret that was given by mistake.
        known = [token.name for token in live(within, connection)]
        raise NotFound(f"no token has that name{suggestion(name, known)}")
    connection.execute(tokens.update().filter_by(name=name).values(revoked=True))
