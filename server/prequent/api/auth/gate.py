"""Who a caller is, and whether it may make a call.

A token and its role are checked before a request is read, and again by a replica that the call is
forwarded to. Beyond a token's prefix, a model is PERMISSION_DENIED whether or not it exists.
"""

import re
from collections.abc import AsyncIterator
from typing import Any

from prequent.api.auth.rules import ROLE_OF, TAKES_PREFIX
from prequent.api.caller import Caller
from prequent.api.methods import Method
from prequent.errors import InvalidInput, PermissionDenied, Unauthenticated, quoted
from prequent.service.service import Service
from prequent.service.settings import Settings
from prequent.store.tokens import ROLES, Token, digest_of

_ADMIN_TOKEN = re.compile(r"[!-~]{32,1024}")
_ANYONE = Token("", "admin")


def admin_secret(settings: Settings) -> str:
    secret = settings.admin_token.strip()
    if settings.admin_token and not _ADMIN_TOKEN.fullmatch(secret):
        raise InvalidInput(
            "PREQUENT_ADMIN_TOKEN must be 32 to 1,024 ASCII characters without spaces; "
            "`openssl rand -hex 32` makes one"
        )
    return secret


class Gate:
    def __init__(self, service: Service, local_secret: str) -> None:
        """`local_secret` lets in the process that runs the server, and keeps nobody else out."""
        self._tokens = service.tokens
        secrets = {
            "(PREQUENT_ADMIN_TOKEN)": admin_secret(service.settings),
            "(local)": local_secret,
        }
        self._fixed = {digest_of(s): Token(name, "admin") for name, s in secrets.items() if s}

    @property
    def needs_token(self) -> bool:
        return self._tokens.are_required

    def check(self, call: str, caller: Caller) -> Token:
        """The caller's token, if it allows a call of this kind."""
        if not self.needs_token:
            return _ANYONE
        token, needed = self._identify(caller), ROLE_OF.get(call, "admin")
        if ROLES.index(token.role) < ROLES.index(needed):
            raise PermissionDenied(
                f"{call} needs the role {needed}, and the token {token.name!r} has {token.role}"
            )
        if token.prefix and call not in TAKES_PREFIX:
            raise PermissionDenied(f"{call} covers every model, so it needs a token with no prefix")
        return token

    def _identify(self, caller: Caller) -> Token:
        scheme, _, secret = caller.authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("this server needs a token, as 'Authorization: Bearer TOKEN'")
        # The time of a look-up tells only of the hash, from which no secret can be worked out.
        digest = digest_of(secret.strip())
        if token := self._fixed.get(digest) or self._tokens.by_digest.get(digest):
            return token
        raise Unauthenticated("the token is wrong, or was revoked")


def confined(token: Token, method: Method, incoming: Any) -> Any:
    """The request, or the stream of them, refused wherever it names a model beyond the prefix."""
    if method.takes_stream:
        return _confined_stream(token, method, incoming)
    _check_models(token, method, incoming, is_first=True)
    return incoming


async def _confined_stream(
    token: Token, method: Method, requests: AsyncIterator[Any]
) -> AsyncIterator[Any]:
    is_first = True
    async for request in requests:
        _check_models(token, method, request, is_first)
        is_first = False
        yield request


def _check_models(token: Token, method: Method, request: Any, is_first: bool) -> None:
    for name in method.models_in(request):
        # A stream's later messages need not repeat the name.
        if (name or is_first) and not name.startswith(token.prefix):
            raise PermissionDenied(
                f"the token {token.name!r} reaches only models that start with "
                f"{token.prefix!r}, and not {quoted(name)}"
            )
