"""Learn each of a producer's batches once."""

from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from typing import Any

from prequent.errors import (
    InvalidInput,
    LimitExceeded,
    SequenceExpired,
    SequenceGap,
    SequenceReused,
    UnknownProducer,
    quoted,
)
from prequent.store import checksums, receipts, schema
from prequent.store.store import Session, Store
from prequent_client.transport.wire import REPLIES_KEPT

IDLE_SECONDS = 7 * 24 * 3600
MAX_ID_LENGTH = 128
_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Stamp:
    producer_id: str
    sequence: int
    acknowledged: int = 0

    def __post_init__(self) -> None:
        if not 0 < len(self.producer_id) <= MAX_ID_LENGTH or "\0" in self.producer_id:
            raise InvalidInput(f"a sequence needs a producer_id of 1 to {MAX_ID_LENGTH} characters")
        if not 0 <= self.acknowledged < self.sequence:
            raise InvalidInput(
                f"the sequence is {self.sequence}, but must count from 1 and be above "
                f"acknowledged_sequence, which is {self.acknowledged}"
            )


class Producers:
    """One model's producers. Look-ups queue behind its writes, and so see every batch so far."""

    def __init__(
        self, store: Store, session: Session, model_id: int, crowded: Container[int]
    ) -> None:
        self._store, self._session, self._model_id = store, session, model_id
        self._crowded = crowded
        self._last: dict[str, tuple[int, float]] = {}
        self._floors: dict[str, int] = {}

    async def is_repeat(self, stamp: Stamp, now: float) -> bool:
        """Whether the batch was learned already. Raises if it is out of turn."""
        last, seen_at = self._last.get(stamp.producer_id, (0, 0.0))
        # Near its expiry, only the database knows whether a producer still exists.
        if not last or now - seen_at > IDLE_SECONDS / 2:
            query = partial(receipts.last_sequence, self._model_id, stamp.producer_id)
            last = await self._store.write(query, self._session)
            if not last and stamp.sequence == 1 and self._model_id in self._crowded:
                raise LimitExceeded(
                    "the model's receipts are over --max-receipts-mb, so it takes no new producer "
                    "until idle ones expire; keep one client for many calls"
                )
        if stamp.sequence <= last + 1:
            return stamp.sequence <= last
        producer = f"producer {quoted(stamp.producer_id)}"
        if not last:
            raise UnknownProducer(
                f"{producer} is new or has expired, so its sequence must start at 1, "
                f"not {stamp.sequence}"
            )
        raise SequenceGap(f"{producer} sent batch {stamp.sequence}, but its next is {last + 1}")

    async def first_reply(self, stamp: Stamp, digests: Container[bytes]) -> bytes:
        def find(connection: Any) -> Any:
            key = (self._model_id, stamp.producer_id)
            is_kept = stamp.sequence > receipts.last_sequence(*key, connection) - REPLIES_KEPT
            return receipts.find(*key, stamp.sequence, connection) if is_kept else None

        receipt = await self._store.write(find, self._session)
        batch = f"batch {stamp.sequence} of producer {quoted(stamp.producer_id)}"
        if receipt is None:
            raise SequenceExpired(
                f"{batch} was learned, but its reply is gone: it was acknowledged, "
                f"or is not among the last {REPLIES_KEPT}"
            )
        checksums.check(schema.receipts, receipt._mapping)
        if receipt.digest not in digests:
            raise SequenceReused(f"{batch} was learned with other content")
        return bytes(receipt.payload)

    def record(self, stamp: Stamp, now: float) -> None:
        self._last.pop(stamp.producer_id, None)
        self._last[stamp.producer_id] = (stamp.sequence, now)
        if len(self._last) > _REMEMBERED:
            del self._last[next(iter(self._last))]
        if (floor := max(stamp.acknowledged, stamp.sequence - REPLIES_KEPT)) > 0:
            self._floors[stamp.producer_id] = floor

    async def prune(self) -> None:
        """Delete the receipts that the producers can spare, after the batches that say so."""
        floors, self._floors = self._floors, {}
        await receipts.prune(self._store, self._session, self._model_id, floors)
