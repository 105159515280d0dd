"""A model's methods for finding strange rows. docs/detecting.md lists detectors and options."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

from prequent_client import detector_calls as calls
from prequent_client.detections import AttachedDetector, Detection, RareSearch, StrangeRows

if TYPE_CHECKING:
    from prequent_client.async_client import AsyncClient
    from prequent_client.client import Client


class DetectorMethods:
    _client: "Client"
    name: str

    def detect(self, rows: Any, method: str | None = None, **options: Any) -> Detection:
        """How strange each row is, its tail probability and the cells to blame. Learns nothing."""
        return self._client._run(calls.detect(self.name, rows, method, options))

    def attach_detector(
        self, method: str | None = None, *, name: str | None = None, **options: Any
    ) -> AttachedDetector:
        """Have a detector score every row that the model is given from now on."""
        return self._client._run(calls.attach(self.name, method, name, options))

    def detach_detector(self, name: str | None = None) -> None:
        self._client._run(calls.detach(self.name, name))

    def detectors(self) -> list[AttachedDetector]:
        return self._client._run(calls.list_detectors(self.name))

    def strangest(
        self, count: int = 10, *, detector: str | None = None, wait: float | None = None
    ) -> StrangeRows:
        """The strangest recent rows, after up to `wait` seconds for the detector to catch up."""
        return self._client._run(calls.strangest(self.name, count, detector, wait))

    def suggest_labels(
        self,
        rows: Any,
        labelled: Iterable[int] = (),
        count: int = 1,
        method: str | None = None,
        **options: Any,
    ) -> list[int]:
        """The positions of the rows to label next, in search of a rare class."""
        asking = calls.suggest_labels(self.name, rows, labelled, count, method, options)
        return self._client._run(asking)

    def find_rare(
        self, rows: Any, is_rare: Callable[[int], bool], budget: int = 50, **options: Any
    ) -> RareSearch:
        """Ask `is_rare` about one row's position after another, until it says yes."""
        asked = []
        for row in self.suggest_labels(rows, count=budget, **options):
            asked.append(row)
            if is_rare(row):
                return RareSearch(row, asked)
        return RareSearch(None, asked)


class AsyncDetectorMethods:
    _client: "AsyncClient"
    name: str

    async def detect(self, rows: Any, method: str | None = None, **options: Any) -> Detection:
        return await self._client._run(calls.detect(self.name, rows, method, options))

    async def attach_detector(
        self, method: str | None = None, *, name: str | None = None, **options: Any
    ) -> AttachedDetector:
        return await self._client._run(calls.attach(self.name, method, name, options))

    async def detach_detector(self, name: str | None = None) -> None:
        await self._client._run(calls.detach(self.name, name))

    async def detectors(self) -> list[AttachedDetector]:
        return await self._client._run(calls.list_detectors(self.name))

    async def strangest(
        self, count: int = 10, *, detector: str | None = None, wait: float | None = None
    ) -> StrangeRows:
        return await self._client._run(calls.strangest(self.name, count, detector, wait))

    async def suggest_labels(
        self,
        rows: Any,
        labelled: Iterable[int] = (),
        count: int = 1,
        method: str | None = None,
        **options: Any,
    ) -> list[int]:
        asking = calls.suggest_labels(self.name, rows, labelled, count, method, options)
        return await self._client._run(asking)

    async def find_rare(
        self,
        rows: Any,
        is_rare: Callable[[int], bool | Awaitable[bool]],
        budget: int = 50,
        **options: Any,
    ) -> RareSearch:
        asked = []
        for row in await self.suggest_labels(rows, count=budget, **options):
            asked.append(row)
            answer = is_rare(row)
            if await answer if inspect.isawaitable(answer) else answer:
                return RareSearch(row, asked)
        return RareSearch(None, asked)
