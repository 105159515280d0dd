"""The call that merges shards."""

from functools import partial

from prequent.api import convert
from prequent.service import shards
from prequent.service.service import Service
from prequent_client.v1 import models_pb2, shards_pb2


class ShardHandlers:
    _service: Service

    async def MergeModels(self, request: shards_pb2.MergeModelsRequest) -> models_pb2.Model:
        names = list(map(convert.model_id, request.shards))
        host = await shards.merge(self._service, request.model_id, request.request_id, names)
        return await self._service.read(host, partial(convert.description, host.record))
