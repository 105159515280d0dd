"""Make, list and revoke access tokens."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from prequent_client.calls.operations import Operation
from prequent_client.v1 import tokens_pb2


@dataclass(frozen=True)
class Token:
    name: str
    role: str
    prefix: str
    """It reaches only the models whose names start with this."""
    created: datetime
    secret: str = field(default="", repr=False)
    """What a client passes as `token`. Only `create_token` gives it."""

    @classmethod
    def of(cls, m: tokens_pb2.Token) -> "Token":
        return cls(m.token_id, m.role, m.prefix, m.create_time.ToDatetime(UTC), m.secret)


def create(name: str, role: str, *, prefix: str = "") -> Operation[Token]:
    """Make a token with the role read, write or admin. Its `secret` is never shown again."""
    request = tokens_pb2.CreateTokenRequest(token_id=name, role=role, prefix=prefix)
    return Token.of((yield "CreateToken", request))


def caller() -> Operation[Token]:
    """This client's own token. On a server that needs none, it has no name and the role admin."""
    return Token.of((yield "GetCaller", tokens_pb2.GetCallerRequest()))


def listed() -> Operation[list[Token]]:
    return list(map(Token.of, (yield "ListTokens", tokens_pb2.ListTokensRequest()).tokens))


def revoke(name: str) -> Operation[None]:
    yield "RevokeToken", tokens_pb2.RevokeTokenRequest(token_id=name)
