"""The call of retained.proto."""

from collections.abc import AsyncIterator, Iterator

import numpy as np

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import span_of
from prequent.api.handlers.bulk_answers import PAGE_BYTES
from prequent.api.handlers.convert import fields_set
from prequent.encoding.batch import Batch, concatenate, distinct
from prequent.encoding.columns import UNKNOWN, Bins, Coder, to_numbers
from prequent.encoding.encoder import is_open
from prequent.network.cells import BLANK
from prequent.service.rows import row_reading
from prequent.service.rows.row_reading import Choice, Chosen, Page
from prequent_client.rows.columnar import mark_set_cells
from prequent_client.transport.wire import LABEL_POSITION, ROW_NUMBER, STATE_CODE, set_doubles
from prequent_client.v1.retained_pb2 import (
    ColumnCells,
    ReadRowsRequest,
    ReadRowsResponse,
    RowsColumn,
    RowsHeader,
)

_ROW_BYTES, _CELL_BYTES = 16, 11


class RetainedHandlers(BaseHandlers):
    async def ReadRows(self, request: ReadRowsRequest) -> AsyncIterator[ReadRowsResponse]:
        host, limits = await self._host(request.model), fields_set(request, "most_rows")
        first_row, end_row = await span_of(host, request)
        if end_row is not None:
            limits["end_row"] = end_row
        choice = Choice(request.columns[:], first_row, with_times=request.with_times, **limits)
        replies = _replies(await row_reading.choose(host, choice))
        async for reply in self._service.query_threads.each(replies):
            yield reply


def _replies(chosen: Chosen) -> Iterator[ReadRowsResponse]:
    fitting = PAGE_BYTES // (_ROW_BYTES + _CELL_BYTES * len(chosen.coders))
    pages = chosen.pages(min(max(fitting, 1), np.iinfo(LABEL_POSITION).max))
    replies = (reply for page in pages for reply in _bounded(chosen, page))
    first = next(replies, ReadRowsResponse(cells=[ColumnCells()] * len(chosen.coders)))
    first.header.CopyFrom(_header(chosen))
    yield first
    yield from replies


def _header(chosen: Chosen) -> RowsHeader:
    return RowsHeader(
        columns=[
            RowsColumn(
                name=name,
                kind="number" if isinstance(coder, Bins) else "category" if coder else "other",
                states=coder.states if coder else (),
            )
            for name, coder in chosen.coders.items()
        ],
        retained_from=chosen.retained.start,
        retained_to=chosen.retained.stop,
        rows_in_range=len(chosen.span),
        rows=len(chosen.wanted),
        warming_up=chosen.is_warming_up,
    )


def _bounded(chosen: Chosen, page: Page) -> Iterator[ReadRowsResponse]:
    """A page of long texts is halved until it fits."""
    reply = _reply(chosen, page)
    if len(reply.row_numbers) == ROW_NUMBER.itemsize or reply.ByteSize() <= PAGE_BYTES:
        yield reply
        return
    if len(page) == 1:
        [(numbers, batch)] = page
        cuts = ((0, batch.size // 2), (batch.size // 2, batch.size))
        page = [(numbers[start:stop], batch.slice(start, stop)) for start, stop in cuts]
    yield from _bounded(chosen, page[: len(page) // 2])
    yield from _bounded(chosen, page[len(page) // 2 :])


def _reply(chosen: Chosen, page: Page) -> ReadRowsResponse:
    batches = [batch for _, batch in page]
    reply = ReadRowsResponse(
        row_numbers=np.concatenate([numbers for numbers, _ in page]).astype(ROW_NUMBER).tobytes(),
        cells=[_cells(name, coder, batches) for name, coder in chosen.coders.items()],
    )
    if design := chosen.timed_by:
        times, clocks = np.hstack([t for b in batches if (t := design.times(b)) is not None])
        reply.times = times.astype("<f8").tobytes()
        reply.utc_offsets = np.nan_to_num(clocks - times).round().astype("<i4").tobytes()
    marks = concatenate([Batch(b.size, {}, b.weights, b.set_cells) for b in batches])
    if marks.weights is not None:
        set_doubles(reply, "weights", marks.weights)
    mark_set_cells(reply, {n: mask for n, mask in marks.set_cells.items() if n in chosen.coders})
    return reply


def _cells(name: str, coder: Coder | None, batches: list[Batch]) -> ColumnCells:
    if isinstance(coder, Bins):
        numbers = np.concatenate([to_numbers(name, batch.column(name)) for batch in batches])
        return ColumnCells(
            numbers=numbers.astype("<f8").tobytes(),
            codes=coder.place(numbers).astype(STATE_CODE).tobytes(),
        )
    places: dict[str, int] = {}
    parts = []
    for batch in batches:
        texts, positions = distinct(name, batch.column(name))
        parts.append(np.take([places.setdefault(t or "", len(places)) for t in texts], positions))
    used, positions = np.unique(np.concatenate(parts), return_inverse=True)
    labels = np.array(list(places), object)[used].tolist()
    cells = ColumnCells(labels=labels, positions=positions.astype(LABEL_POSITION).tobytes())
    if coder:
        codes = np.array([coder.code(text) for text in labels], STATE_CODE)
        codes[codes == UNKNOWN] = len(coder.states) - 1 if is_open(coder) else BLANK
        cells.codes = codes[positions].tobytes()
    return cells
