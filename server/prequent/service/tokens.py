"""The stored tokens, kept in memory so that no call has to read them.

Once one has been made, every call needs a token, even after the last is revoked. Revoking a token
frees its name, and leaves the tokens that it made. Names are shared by all prefixes.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from prequent.errors import InvalidInput, PermissionDenied, PrequentError, quoted
from prequent.store import tokens
from prequent.store.store import Store
from prequent.store.tokens import Token

T = TypeVar("T")

REFRESH_SECONDS = 0.5
caller_name = ContextVar("caller_name", default="")
caller_token = ContextVar[Token]("caller_token")
caller_prefix = ContextVar("caller_prefix", default="")
"""The current call may learn only of models whose names start with this."""


class Tokens:
    def __init__(self, store: Store, has_admin: bool) -> None:
        """`has_admin` says that the settings give an admin token, which is not stored."""
        self._store, self._turn = store, asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._is_in_doubt, self.are_required = False, has_admin
        self.by_digest: dict[bytes, Token] = {}

    async def load(self) -> None:
        self._keep(await self._store.read(tokens.every))

    async def start(self) -> None:
        await self.load()
        self._task = asyncio.create_task(self._repeat())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def create(self, name: str, role: str, prefix: str) -> tuple[Token, str]:
        if not prefix.startswith(allowed := caller_prefix.get()):
            raise PermissionDenied(f"this token may make only tokens within {quoted(allowed)}")
        if not self.are_required and (role != "admin" or prefix):
            raise InvalidInput(
                "the first token must have the role admin and no prefix: from then on every call "
                "needs a token, and only such an admin can make all the others"
            )
        return await self._change(partial(tokens.create, name, role, prefix))

    async def revoke(self, name: str) -> None:
        await self._change(partial(tokens.revoke, name, caller_prefix.get()))

    async def listed(self) -> list[Token]:
        return await self._store.read(partial(tokens.live, caller_prefix.get()))

    async def _change(self, action: Callable[[sa.Connection], T]) -> T:
        async with self._turn:
            self._is_in_doubt = True  # a commit that reports failure may still have gone through
            result, stored = await self._store.write(lambda c: (action(c), tokens.every(c)))
            self._keep(stored)
        if self._store.lease and len(self._store.lease.roster) > 1:
            await asyncio.sleep(2 * REFRESH_SECONDS)  # so that the next call may go to any replica
        return result

    def _keep(self, stored: list[Token]) -> None:
        self.by_digest = {token.digest: token for token in stored if not token.revoked}
        self.are_required = self.are_required or bool(stored)
        self._is_in_doubt = False

    async def _repeat(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            async with self._turn:
                with suppress(PrequentError):  # the store has logged it
                    if self._is_in_doubt:  # as a write, so that it waits for the one in doubt
                        self._keep(await self._store.write(tokens.every))
                    elif self._store.lease:
                        await self.load()
