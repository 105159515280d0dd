"""What every group of handlers starts from."""

from prequent.api.handlers import convert
from prequent.service.ingest.host import Host
from prequent.service.service import Service


class BaseHandlers:
    """A subclass in any module of this folder serves the calls that its methods are named for."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def _host(self, resource: str) -> Host:
        return await self._service.host(convert.model_id(resource))
