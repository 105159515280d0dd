"""The asyncio client. Its methods mean the same as the blocking client's."""

from collections.abc import Iterable
from typing import Unpack

from prequent_client import transfer
from prequent_client.async_model import AsyncModel
from prequent_client.calls import creating, models
from prequent_client.calls.creating import ModelOptions, with_options_help
from prequent_client.connection import AsyncConnection
from prequent_client.methods import ClientCalls, awaiting
from prequent_client.transport.files import FilePath


@awaiting
class AsyncClient(AsyncConnection, ClientCalls):
    """A connection to a server, to be made and used within one running event loop."""

    @with_options_help
    async def create_model(self, name: str, **options: Unpack[ModelOptions]) -> AsyncModel:
        if path := transfer.native_file(options):
            return await self.import_model(name, path)
        await self._run(creating.create_model(name, options))
        return AsyncModel(self, name)

    async def import_model(self, name: str, path: FilePath) -> AsyncModel:
        await transfer.import_model_async(self, name, path)
        return AsyncModel(self, name)

    async def merge(self, name: str, shards: Iterable[str]) -> AsyncModel:
        await self._run(creating.merge(name, shards))
        return AsyncModel(self, name)

    async def model(self, name: str) -> AsyncModel:
        await self._run(models.info(name))
        return AsyncModel(self, name)
