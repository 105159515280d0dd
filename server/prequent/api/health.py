"""gRPC's health service, which gives the same answer as /readyz."""

import asyncio
from typing import Any

from grpc_health.v1 import health, health_pb2

from prequent.api.calls import Calls
from prequent.api.methods import SERVICE
from prequent.errors import PrequentError

_WATCH_SECONDS = 1.0


class Health(health.aio.HealthServicer):  # type: ignore[misc]
    def __init__(self, calls: Calls) -> None:
        super().__init__()
        self._calls = calls

    async def Check(self, request: Any, context: Any) -> Any:
        await self._refresh()
        return await super().Check(request, context)

    async def Watch(self, request: Any, context: Any) -> None:
        await self._refresh()
        refreshing = asyncio.create_task(self._keep_refreshing())
        try:
            await super().Watch(request, context)
        finally:
            refreshing.cancel()

    async def _keep_refreshing(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            await self._refresh()

    async def _refresh(self) -> None:
        status = health_pb2.HealthCheckResponse.SERVING
        try:
            await self._calls.service.check_ready()
        except PrequentError:
            status = health_pb2.HealthCheckResponse.NOT_SERVING
        for name in (health.OVERALL_HEALTH, SERVICE.full_name):
            await self.set(name, status)
