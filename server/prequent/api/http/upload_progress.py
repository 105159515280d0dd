"""How far a file has been learned, so that posting it again goes on from there.

Each batch of an upload is its own producer, named for the file, the attempt and the number of rows
up to the batch's end. A receipt commits with its batch, so the file's last receipt says how far it
came, on any replica, after any crash, and wherever the batches are cut next time.
"""

import asyncio
import secrets
from functools import partial

from prequent.api.calls import Calls
from prequent.store import receipts

_DIGITS = 16
_QUIET_SECONDS = 1.0


class Progress:
    def __init__(self, calls: Calls, model: str, fingerprint: str) -> None:
        self._calls, self._model, self._fingerprint = calls, model, fingerprint
        # A model's owner remembers producers whose receipts are gone, so no name is used twice.
        self._attempt = fingerprint + secrets.token_hex(_DIGITS // 2)
        self.rows = 0
        """How many of the file's rows the model has been given."""

    async def load(self) -> None:
        last = await self._last_producer()
        replicas = self._calls.service.replicas
        # Another replica may still be at work on the same file.
        while last and replicas and replicas.count > 1:
            await asyncio.sleep(_QUIET_SECONDS)
            earlier, last = last, await self._last_producer()
            if last == earlier:
                break
        if last:
            self._attempt, self.rows = last[:-_DIGITS], int(last[-_DIGITS:])

    def producer_until(self, rows: int) -> str:
        return f"{self._attempt}{rows:0{_DIGITS}}"

    async def trim(self) -> None:
        """Keep only the last receipt."""
        await self._delete_before(self.rows)

    async def forget(self) -> None:
        """From now on, the same file is new rows."""
        await self._delete_before(self.rows + 1)

    async def _last_producer(self) -> str | None:
        first, last = (self._fingerprint + digit * 2 * _DIGITS for digit in "0f")
        query = partial(receipts.last_producer_between, self._model, first, last)
        return await self._calls.service.store.read(query)

    async def _delete_before(self, rows: int) -> None:
        if self.rows:
            first, last = self.producer_until(0), self.producer_until(rows - 1)
            deletion = partial(receipts.delete_producers_between, self._model, first, last)
            await self._calls.service.store.write(deletion)
