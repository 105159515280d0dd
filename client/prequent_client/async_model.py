"""A model, as the asyncio client sees it."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from inspect import isawaitable
from pathlib import Path
from typing import Any, Unpack

import grpc
from numpy.typing import ArrayLike

from prequent_client import transfer
from prequent_client.calls import alerts, jobs, models, searches
from prequent_client.calls.alerts import AlertEvent
from prequent_client.calls.detectors import RareSearch
from prequent_client.calls.graphs import GraphChoice
from prequent_client.calls.jobs import EmFit, EmOptions
from prequent_client.calls.operations import T, Watch
from prequent_client.calls.results import Alert, Edge
from prequent_client.calls.scores import Scores
from prequent_client.calls.searches import SearchResult
from prequent_client.connection import AsyncConnection
from prequent_client.delivery.buffer import DEFAULT_LINGER
from prequent_client.delivery.merging import AsyncMerger
from prequent_client.delivery.upload import Parts, Upload
from prequent_client.delivery.writers import AsyncWriter
from prequent_client.errors import from_rpc_error
from prequent_client.job import AsyncJob
from prequent_client.methods import ModelCalls, awaiting
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.interventions import Do
from prequent_client.rows.streams import is_stream
from prequent_client.transport.files import FilePath


@awaiting
class AsyncModel(ModelCalls):
    """The same as `Model`, with await."""

    def __init__(self, client: AsyncConnection, name: str) -> None:
        self._client, self.name = client, name
        self._merger = client._mergers.setdefault(name, AsyncMerger(self._upload))

    @property
    def edges(self) -> Awaitable[list[Edge]]:
        return self._client._run(models.edges(self.name))

    async def observe(
        self,
        rows: Any,
        weights: ArrayLike | None = None,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
    ) -> Scores:
        if is_stream(rows):
            with Parts() as parts:
                for chunks in Chunks.each(rows, weights, do):
                    parts.scores.append(
                        await self._upload(chunks, skip_bad_rows, chunks.first_index)
                    )
            return Scores.joined(parts.scores)
        chunks = Chunks(rows, weights, do=do)
        if chunks.names and not skip_bad_rows:
            return await self._merger.observe(chunks)
        return await self._upload(chunks, skip_bad_rows)

    def writer(self, *, skip_bad_rows: bool = False, linger: float = DEFAULT_LINGER) -> AsyncWriter:
        self._client._writers.add(writer := AsyncWriter(self._upload, skip_bad_rows, linger))
        return writer

    async def export(self, path: FilePath) -> None:
        await transfer.export_async(self._client, self.name, Path(path))

    def watch_alerts(
        self, after_id: int = 0, *, revisions: bool = False
    ) -> AsyncGenerator[Alert, None]:
        return self._watch(alerts.watch_alerts(self.name, after_id, revisions))

    def watch_events(self, after_sequence: int = 0) -> AsyncGenerator[AlertEvent, None]:
        return self._watch(alerts.watch_events(self.name, after_sequence))

    async def search(self, method: str | None = None, **options: Any) -> AsyncJob[SearchResult]:
        job_id = await self._client._run(searches.search(self.name, method, options))
        return AsyncJob(self._client, self.name, job_id)

    async def score_graph(self, graph: GraphChoice = "current", **options: Any) -> SearchResult:
        return await (await self.search("given", start=graph, **options)).result()

    async def fit_em(self, **options: Unpack[EmOptions]) -> AsyncJob[EmFit]:
        job_id = await self._client._run(jobs.fit_em(self.name, options))
        return AsyncJob(self._client, self.name, job_id)

    async def job(self, job_id: int) -> AsyncJob[Any]:
        found = await self._client._run(jobs.status(self.name, job_id))
        return AsyncJob(self._client, self.name, found.id)

    async def find_rare(
        self,
        rows: Any,
        is_rare: Callable[[int], bool | Awaitable[bool]],
        budget: int = 50,
        **options: Any,
    ) -> RareSearch:
        asked = []
        for row in await self.suggest_labels(rows, count=budget, **options):
            asked.append(row)
            answer = is_rare(row)
            if await answer if isawaitable(answer) else answer:
                return RareSearch(row, asked)
        return RareSearch(None, asked)

    async def _upload(
        self, chunks: Chunks, skip_bad_rows: bool = False, first_index: int = 0
    ) -> Scores:
        client = self._client
        upload = Upload(
            client._producers, client._retries(), self.name, chunks, skip_bad_rows, first_index
        )
        while upload.remaining:
            try:
                if upload.is_pipelined:
                    await self._stream(upload)
                else:
                    request = next(upload.requests())
                    upload.receive(await client._stub.Observe(request, timeout=client._timeout))
            except grpc.RpcError as failure:
                await asyncio.sleep(upload.pause(failure))
        return upload.result()

    async def _stream(self, upload: Upload) -> None:
        call = self._client._stub.ObserveStream(upload.requests(), timeout=self._client._timeout)
        try:
            async for reply in call:
                upload.receive(reply)
        finally:
            call.cancel()

    async def _watch(self, watch: Watch[T]) -> AsyncGenerator[T, None]:
        retries = self._client._retries()
        while True:
            call = getattr(self._client._stub, watch.method)(watch.request)
            try:
                if await call.initial_metadata():
                    retries.succeeded()
                async for message in call:
                    for item in watch.take(message):
                        yield item
            except grpc.RpcError as failure:
                await asyncio.sleep(retries.pause(from_rpc_error(failure)))
            finally:
                call.cancel()

    def __repr__(self) -> str:
        return f"<AsyncModel {self.name!r} at {self._client.address}>"
