"""Bound the requests that a server holds, in all and for each model."""

import asyncio
from collections.abc import Hashable

from prequent.errors import Busy

SMALL_BYTES = 16 << 10
MODEL_SMALL, SERVER_SMALL = 4_096, 16_384
"""Small requests are counted apart, so that no large one keeps them out."""
MODEL_BYTES, SERVER_BYTES = 48 << 20, 256 << 20


class Budget:
    """Anything gets in until it is full, or small amounts would starve large ones."""

    def __init__(self, each: int, total: int) -> None:
        self._each, self._total = each, total
        self._held: dict[Hashable, int] = {}
        self.used = 0

    def is_filled(self, holder: Hashable, share: float) -> bool:
        held = self._held.get(holder, 0)
        return held >= share * self._each or self.used >= share * self._total

    def take(self, holder: Hashable, amount: int) -> None:
        if (held := self._held.get(holder, 0)) >= self._each or self.used >= self._total:
            full = "model" if held >= self._each else "server"
            raise Busy(f"the {full} is busy, and took none of this call; send it again")
        self._held[holder] = held + amount
        self.used += amount

    def give_back(self, holder: Hashable, amount: int) -> None:
        self.used -= amount
        if left := self._held.pop(holder, 0) - amount:
            self._held[holder] = left


class Admission:
    def __init__(self) -> None:
        self.small = Budget(MODEL_SMALL, SERVER_SMALL)
        self.large = Budget(MODEL_BYTES, SERVER_BYTES)
        self._freed = asyncio.Event()

    def take(self, model: str | None, size: int) -> None:
        budget, amount = self._charge(size)
        budget.take(model, amount)

    def give_back(self, model: str | None, size: int) -> None:
        budget, amount = self._charge(size)
        budget.give_back(model, amount)
        self._freed.set()

    async def wait(self, model: str, size: int) -> None:
        """For streams. They leave half of each budget to single calls, which cannot wait."""
        while self._charge(size)[0].is_filled(model, 0.5):
            self._freed.clear()
            await self._freed.wait()

    def _charge(self, size: int) -> tuple[Budget, int]:
        return (self.small, 1) if size <= SMALL_BYTES else (self.large, size)
