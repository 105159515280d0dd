"""One method for each call in the .proto. Ingest is here, and each base class has a topic."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from prequent.api.handlers import convert
from prequent.api.handlers.alerts import AlertHandlers
from prequent.api.handlers.comparisons import ComparisonHandlers
from prequent.api.handlers.detectors import DetectorHandlers
from prequent.api.handlers.feeds import FeedHandlers
from prequent.api.handlers.imputation import ImputeHandlers
from prequent.api.handlers.jobs import JobHandlers
from prequent.api.handlers.models import ModelHandlers
from prequent.api.handlers.monitors import MonitorHandlers
from prequent.api.handlers.queries import QueryHandlers
from prequent.api.handlers.retained import RetainedHandlers
from prequent.api.handlers.sequences import SequenceHandlers
from prequent.api.handlers.structure import StructureHandlers
from prequent.api.handlers.tokens import TokenHandlers
from prequent.api.streams import FILES_AT_ONCE
from prequent.encoding.encoder import Screening
from prequent.errors import STOPPING, InvalidInput, Unavailable, quoted
from prequent.plugin.registry import Registry
from prequent.service.ingest.host import Host, Pipeline
from prequent.service.ingest.producers import Stamp
from prequent.service.service import Service
from prequent.service.tokens import caller_prefix
from prequent_client.v1 import plugins_pb2, rows_pb2

# A stream stops reading while this much of it is unanswered.
_WINDOW_BATCHES = 256
_WINDOW_BYTES = 12 << 20


class Handlers(
    QueryHandlers,
    RetainedHandlers,
    SequenceHandlers,
    JobHandlers,
    ModelHandlers,
    MonitorHandlers,
    AlertHandlers,
    ComparisonHandlers,
    DetectorHandlers,
    FeedHandlers,
    StructureHandlers,
    ImputeHandlers,
    TokenHandlers,
):
    def __init__(self, service: Service) -> None:
        self._service, self._imports = service, asyncio.Semaphore(FILES_AT_ONCE)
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

    async def ListPlugins(
        self, _: plugins_pb2.ListPluginsRequest
    ) -> plugins_pb2.ListPluginsResponse:
        # A sink's error may be about any model.
        failures = {} if caller_prefix.get() else self._service.sinks.failures
        return _plugins(self._service.registry, failures)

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
            await host.room.wait(host.record.name, size := request.ByteSize())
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


def _plugins(registry: Registry, failing_sinks: dict[str, str]) -> plugins_pb2.ListPluginsResponse:
    message = plugins_pb2.ListPluginsResponse(failures=[vars(each) for each in registry.failures])
    for name, reason in failing_sinks.items():
        message.failures.add(package=f"sink {name}", reason=reason)
    for _, plugin in sorted(registry.plugins.items()):
        message.plugins.add(
            kind=plugin.kind,
            name=plugin.name,
            package=plugin.package,
            summary=plugin.summary,
            options=[vars(option) for option in plugin.options],
        )
    return message
