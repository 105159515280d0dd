"""The calls that make, list, change and delete whole models."""

from collections.abc import AsyncIterator
from functools import partial

from google.protobuf import empty_pb2

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import row_of
from prequent.api.handlers.paging import DEFAULT_PAGE, page_size, to_page
from prequent.api.spooling import SpoolSpace
from prequent.service.ingest.host import Host
from prequent.service.ingest.rollback import roll_back
from prequent.service.ingest.working_state import WorkingState
from prequent.service.service import Service
from prequent.service.transfer import merging
from prequent.service.transfer.exporting import export
from prequent.service.transfer.importing import import_model, largest_import
from prequent_client.v1 import models_pb2, shards_pb2, transfer_pb2


class ModelHandlers(BaseHandlers):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._imports = SpoolSpace(largest_import(service))

    async def CreateModel(self, request: models_pb2.CreateModelRequest) -> models_pb2.Model:
        build = partial(convert.build_model, request.model)
        host = await self._service.create_model(request.model_id, request.request_id, build)
        return await self._describe(host)

    async def GetModel(self, request: models_pb2.GetModelRequest) -> models_pb2.Model:
        host = await self._host(request.name)
        wanted = request.with_prior_tables if request.HasField("with_prior_tables") else None
        describe = partial(convert.description, host.record, with_prior_tables=wanted)
        return await self._service.read(host, describe)

    async def ListModels(
        self, request: models_pb2.ListModelsRequest
    ) -> models_pb2.ListModelsResponse:
        size = page_size(request) or DEFAULT_PAGE
        found = await self._service.list_models(request.page_token.replace("\0", ""), size + 1)
        page, token = to_page(found, size, lambda activity: activity.record.name)
        return models_pb2.ListModelsResponse(
            models=map(convert.listed, page), next_page_token=token
        )

    async def DeleteModel(self, request: models_pb2.DeleteModelRequest) -> empty_pb2.Empty:
        await self._service.delete_model(convert.model_id(request.name))
        return empty_pb2.Empty()

    async def FinishWarmup(self, request: models_pb2.FinishWarmupRequest) -> models_pb2.Model:
        host = await self._host(request.name)
        await host.submit(WorkingState.finish_warmup)
        return await self._describe(host)

    async def RollbackModel(self, request: models_pb2.RollbackModelRequest) -> models_pb2.Model:
        host = await self._host(request.name)
        await roll_back(host, await row_of(host, request, "to_row", must_be_retained=True) or 0)
        return await self._describe(host)

    async def ExportModel(
        self, request: transfer_pb2.ExportModelRequest
    ) -> AsyncIterator[transfer_pb2.ExportModelResponse]:
        host = await self._host(request.name)
        async for piece in export(self._service, host, request.format):
            yield transfer_pb2.ExportModelResponse(content=piece)

    async def ImportModel(
        self, requests: AsyncIterator[transfer_pb2.ImportModelRequest]
    ) -> models_pb2.Model:
        async def pieces() -> AsyncIterator[bytes]:
            yield first.content
            async for request in requests:
                yield request.content

        first = await anext(requests, transfer_pb2.ImportModelRequest())
        with self._imports.holding(pieces()) as admitted:
            host = await import_model(self._service, first.model_id, first.request_id, admitted)
        return await self._describe(host)

    async def MergeModels(self, request: shards_pb2.MergeModelsRequest) -> models_pb2.Model:
        names = list(map(convert.model_id, request.shards))
        host = await merging.merge(self._service, request.model_id, request.request_id, names)
        return await self._describe(host)

    async def _describe(self, host: Host) -> models_pb2.Model:
        return await self._service.read(host, partial(convert.description, host.record))
