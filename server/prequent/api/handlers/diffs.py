"""The calls of diff.proto."""

from collections.abc import AsyncIterator, Iterator

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import span_of
from prequent.encoding.batch import Batch
from prequent.errors import InvalidInput
from prequent.service.diff.messages import to_message, to_question
from prequent.service.diff.tables import Diffs, Tables
from prequent.service.diff.windows import Window, diff_windows
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.service import Service
from prequent_client.v1.diff_pb2 import Difference, DiffTablesRequest, DiffWindowsRequest
from prequent_client.v1.rows_pb2 import Rows


class DiffHandlers(BaseHandlers):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._diffs = Diffs(service.query_threads)

    async def DiffTables(self, request: DiffTablesRequest) -> Difference:
        with self._diffs.begin(to_question(request.options)) as tables:
            await _add(tables, request)
            return to_message(await tables.explain())

    async def DiffTablesStream(self, requests: AsyncIterator[DiffTablesRequest]) -> Difference:
        request = await anext(requests, DiffTablesRequest())
        with self._diffs.begin(to_question(request.options)) as tables:
            await _add(tables, request)
            async for request in requests:
                if request.HasField("options"):
                    raise InvalidInput("only the first message of a diff may have `options`")
                await _add(tables, request)
            return to_message(await tables.explain())

    async def DiffWindows(self, request: DiffWindowsRequest) -> Difference:
        host = await self._host(request.model)
        before, after = [await _window(host, request, side) for side in ("before", "after")]
        model = (await host.view()).model
        found = await diff_windows(self._diffs, host, model, before, after, request.options)
        return to_message(found)


async def _add(tables: Tables, request: DiffTablesRequest) -> None:
    for name, side in (("before", tables.before), ("after", tables.after)):
        if request.HasField(name):
            await tables.add(side, _decoded(name, getattr(request, name), side.rows))


def _decoded(side: str, rows: Rows, first_index: int) -> Iterator[Batch]:
    try:
        if rows.weights or rows.set_cells:
            raise InvalidInput("a diff takes rows with no weights or set cells")
        yield entries.to_batch(rows, first_index)
    except InvalidInput as error:
        raise type(error)(f"`{side}`: {error}") from None


async def _window(host: Host, request: DiffWindowsRequest, side: str) -> Window:
    if not request.HasField(side):
        raise InvalidInput(f"the window `{side}` is missing")
    given = getattr(request, side)
    try:
        first_row, end_row = await span_of(host, given)
    except InvalidInput as error:
        raise InvalidInput(f"`{side}`: {error}") from None
    first_time, end_time = (
        getattr(given, field).ToMicroseconds() / 1e6 if given.HasField(field) else None
        for field in ("first_time", "end_time")
    )
    return Window(side, first_row, end_row, first_time, end_time)
