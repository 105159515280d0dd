"""The methods of `Model` and `AsyncModel` on alerts and versions."""

import asyncio
import time
from collections.abc import AsyncGenerator, Generator
from typing import TYPE_CHECKING, Unpack

import grpc

from prequent_client import alert_calls
from prequent_client.alert_calls import AlertEvent, AlertFilter, Incident, Version, Watch
from prequent_client.changes import Change, get_change
from prequent_client.errors import from_rpc_error
from prequent_client.operations import T
from prequent_client.results import Alert

if TYPE_CHECKING:
    from prequent_client.async_client import AsyncClient
    from prequent_client.client import Client


class AlertMethods:
    _client: "Client"
    name: str

    def alerts(self, **wanted: Unpack[AlertFilter]) -> list[Alert]:
        """Each alert as last revised, oldest first. Merged ones come only with that `state`."""
        return self._client._run(alert_calls.list_alerts(self.name, wanted))

    def incidents(self, **wanted: Unpack[AlertFilter]) -> list[Incident]:
        """The alerts, grouped by onset. A filter picks whole incidents, by any of their alerts."""
        return self._client._run(alert_calls.list_incidents(self.name, wanted))

    def acknowledge(self, alert_id: int, note: str = "", *, incident: bool = False) -> list[Alert]:
        """Mark an alert, or all those of its `incident`, as seen until its severity rises."""
        return self._client._run(alert_calls.acknowledge(self.name, alert_id, note, incident))

    def change(self, node: str, row: int, end_row: int | None = None) -> Change:
        """The node's states in the retained rows before `row`, against those from it on."""
        return self._client._run(get_change(self.name, node, row, end_row))

    def versions(self) -> list[Version]:
        """Each version of the model's columns and graph, oldest first."""
        return self._client._run(alert_calls.list_versions(self.name))

    def watch_alerts(
        self, after_id: int = 0, *, revisions: bool = False
    ) -> Generator[Alert, None, None]:
        """Each alert after `after_id` as it opened, stored or new. It resumes after a restart."""
        return self._watch(alert_calls.watch_alerts(self.name, after_id, revisions))

    def watch_events(self, after_sequence: int = 0) -> Generator[AlertEvent, None, None]:
        """All that happens to the model's alerts, in order. It resumes after a restart."""
        return self._watch(alert_calls.watch_events(self.name, after_sequence))

    def _watch(self, watch: Watch[T]) -> Generator[T, None, None]:
        retries = self._client._retries()
        while True:
            call = getattr(self._client._stub, watch.method)(watch.request)
            try:
                if call.initial_metadata():
                    retries.succeeded()
                for message in call:
                    yield from watch.take(message)
            except grpc.RpcError as failure:
                time.sleep(retries.pause(from_rpc_error(failure)))
            finally:
                call.cancel()


class AsyncAlertMethods:
    _client: "AsyncClient"
    name: str

    async def alerts(self, **wanted: Unpack[AlertFilter]) -> list[Alert]:
        return await self._client._run(alert_calls.list_alerts(self.name, wanted))

    async def incidents(self, **wanted: Unpack[AlertFilter]) -> list[Incident]:
        return await self._client._run(alert_calls.list_incidents(self.name, wanted))

    async def acknowledge(
        self, alert_id: int, note: str = "", *, incident: bool = False
    ) -> list[Alert]:
        return await self._client._run(alert_calls.acknowledge(self.name, alert_id, note, incident))

    async def change(self, node: str, row: int, end_row: int | None = None) -> Change:
        return await self._client._run(get_change(self.name, node, row, end_row))

    async def versions(self) -> list[Version]:
        return await self._client._run(alert_calls.list_versions(self.name))

    def watch_alerts(
        self, after_id: int = 0, *, revisions: bool = False
    ) -> AsyncGenerator[Alert, None]:
        return self._watch(alert_calls.watch_alerts(self.name, after_id, revisions))

    def watch_events(self, after_sequence: int = 0) -> AsyncGenerator[AlertEvent, None]:
        return self._watch(alert_calls.watch_events(self.name, after_sequence))

    async def _watch(self, watch: Watch[T]) -> AsyncGenerator[T, None]:
        retries = self._client._retries()
        while True:
            call = getattr(self._client._stub, watch.method)(watch.request)
            try:
                if await call.initial_metadata():
                    retries.succeeded()
                async for message in call:
                    for item in watch.take(message):
                        yield item
            except grpc.RpcError as failure:
                await asyncio.sleep(retries.pause(from_rpc_error(failure)))
            finally:
                call.cancel()
