"""What every group of handlers starts from."""

from prequent.api.handlers import convert
from prequent.service.ingest.host import Host
from prequent.service.service import Service


class BaseHandlers:
    _service: Service

    async def _host(self, resource: str) -> Host:
        return await self._service.host(convert.model_id(resource))
