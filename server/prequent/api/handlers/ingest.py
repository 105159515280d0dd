"""The calls that teach a model rows."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.encoding.encoder import Screening
from prequent.errors import STOPPING, InvalidInput, Unavailable, quoted
from prequent.service.ingest.host import Host, Pipeline
from prequent.service.ingest.producers import Stamp
from prequent.service.service import Service
from prequent_client.v1 import rows_pb2

# A stream stops reading while this much of it is unanswered.
_WINDOW_BATCHES = 256
_WINDOW_BYTES = 12 << 20


class IngestHandlers(BaseHandlers):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._readers: set[asyncio.Task[None]] = set()

    def end_streams(self) -> None:
        """Let each stream answer the batches that it has read, and then end."""
        self._service.stop_taking_work()
        for reader in self._readers:
            reader.cancel()

    async def Observe(self, request: rows_pb2.ObserveRequest) -> bytes:
        return await _submit(await self._host(request.model), request, request.ByteSize(), None)

    async def ObserveStream(
        self, requests: AsyncIterator[rows_pb2.ObserveRequest]
    ) -> AsyncIterator[bytes]:
        answers: asyncio.Queue[asyncio.Future[bytes] | None] = asyncio.Queue()
        window = asyncio.Semaphore(_WINDOW_BATCHES)
        reader = asyncio.create_task(self._read_ahead(requests, answers, window))
        self._readers.add(reader)
        reader.add_done_callback(lambda _: answers.put_nowait(None))
        try:
            while answer := await answers.get():
                yield await answer
                window.release()
            if reader.cancelled():
                raise Unavailable(STOPPING)
            reader.result()
        finally:
            self._readers.discard(reader)
            for future in (reader, *(answers.get_nowait() for _ in range(answers.qsize()))):
                if future and not future.cancel() and not future.cancelled():
                    future.exception()  # marks it as seen

    async def _read_ahead(
        self,
        requests: AsyncIterator[rows_pb2.ObserveRequest],
        answers: "asyncio.Queue[asyncio.Future[bytes] | None]",
        window: asyncio.Semaphore,
    ) -> None:
        host, pipeline = None, Pipeline()
        unanswered: deque[tuple[asyncio.Future[bytes], int]] = deque()
        held = 0
        async for request in requests:
            await window.acquire()
            host = host or await self._host(request.model)
            if convert.model_id(request.model) != host.record.name:
                raise InvalidInput(
                    f"this stream feeds {host.record.name!r}, not {quoted(request.model)}"
                )
            await host.admission.wait(host.record.name, size := request.ByteSize())
            answers.put_nowait(answer := _submit(host, request, size, pipeline))
            unanswered.append((answer, size))
            held += size
            while unanswered and (held > _WINDOW_BYTES or unanswered[0][0].done()):
                oldest, size = unanswered.popleft()
                if not oldest.done():
                    await asyncio.wait([oldest])
                held -= size


def _submit(
    host: Host, request: rows_pb2.ObserveRequest, size: int, pipeline: Pipeline | None
) -> "asyncio.Future[bytes]":
    stamp = None
    if request.producer_id or request.sequence:
        stamp = Stamp(request.producer_id, request.sequence, request.acknowledged_sequence)
    screening = Screening(request.skip_bad_rows, request.first_index)
    return host.submit(
        lambda state: state.observe(request.rows, screening, stamp), pipeline, size=size
    )
