"""The calls that export and import models."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from prequent.api import convert
from prequent.service.exporting import export
from prequent.service.importing import import_model
from prequent.service.service import Service
from prequent_client.v1 import models_pb2, transfer_pb2


class TransferHandlers:
    _service: Service
    _imports: asyncio.Semaphore

    async def ExportModel(
        self, request: transfer_pb2.ExportModelRequest
    ) -> AsyncIterator[transfer_pb2.ExportModelResponse]:
        host = await self._service.host(convert.model_id(request.name))
        async for piece in export(self._service, host, request.format):
            yield transfer_pb2.ExportModelResponse(content=piece)

    async def ImportModel(
        self, requests: AsyncIterator[transfer_pb2.ImportModelRequest]
    ) -> models_pb2.Model:
        async def pieces() -> AsyncIterator[bytes]:
            yield first.content
            async for request in requests:
                yield request.content

        async with self._imports:
            first = await anext(requests, transfer_pb2.ImportModelRequest())
            host = await import_model(self._service, first.model_id, first.request_id, pieces())
        return await self._service.read(host, partial(convert.description, host.record))
