"""Tell the models whose live feeds have stopped that time is passing, and end expired mutes.

SQL says which are due, so a model need not be in memory. Its writer has the last word.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

from prequent.errors import PrequentError
from prequent.service.ingest import pace
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import Context, WorkingState
from prequent.store import mutes, paces

ROUND_SECONDS = 5.0
_ASLEEP_SECONDS = 60.0
"""A rest this long means that the process was suspended, or that its clock was set."""
_AT_ONCE = 8
"""One outage may silence every model, and a tick may have to load its own."""
_logger = logging.getLogger(__name__)


class Ticker:
    def __init__(
        self, context: Context, hosts: Mapping[str, Host], find: Callable[[str], Awaitable[Host]]
    ) -> None:
        self._context, self._hosts, self._find = context, hosts, find
        self._watched_since: dict[int, float] = {}
        """By model id: since when this server could have taken its rows."""
        self._back_at = -float("inf")
        """When this server last could take no model's rows."""
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._repeat())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def run_round(self) -> None:
        store = self._context.store
        try:
            found = await store.read(partial(paces.of_owner, store.owner))
            expired = partial(mutes.models_with_expired, store.owner, self._context.clock())
            await asyncio.gather(*map(self._unmute, await store.read(expired)))
        except PrequentError:  # the store has logged it
            self._back_at = self._context.clock()
            return
        now, earlier, due = self._context.clock(), self._watched_since, []
        self._watched_since = {}
        for model_id, name, due_at, gap in found:
            host = self._hosts.get(name)
            since = max(earlier.get(model_id, host.opened_at if host else now), self._back_at)
            self._watched_since[model_id] = since
            if pace.is_due(due_at, gap, since, now):
                due.append((model_id, name, since))
        await asyncio.gather(*(self._tick(*model) for model in due))

    async def _unmute(self, name: str) -> None:
        async with self._turns:
            with suppress(PrequentError):  # the next round tries again
                await (await self._find(name)).submit(WorkingState.expire_mutes)

    async def _tick(self, model_id: int, name: str, since: float) -> None:
        async with self._turns:
            try:
                host = await self._find(name)
                await host.submit(lambda state: state.tick(since))
            except Exception as error:
                # Batches would have failed too, so their absence says nothing of the feed.
                self._watched_since[model_id] = self._context.clock()
                if not isinstance(error, PrequentError):
                    _logger.exception("a tick of model %d failed", model_id)

    async def _repeat(self) -> None:
        while True:
            before = self._context.clock()
            await asyncio.sleep(ROUND_SECONDS)
            if (now := self._context.clock()) - before > _ASLEEP_SECONDS:
                self._back_at = now
            try:
                await self.run_round()
            except Exception:
                _logger.exception("looking for silent feeds failed")
