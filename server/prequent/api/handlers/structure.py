"""The calls that search for graphs, set them and ask about them."""

import hashlib
from collections.abc import Iterable
from functools import partial
from typing import Any

from google.protobuf import json_format

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import row_of
from prequent.api.handlers.convert import fields_set
from prequent.api.handlers.jobs import to_job
from prequent.errors import InvalidInput
from prequent.network.graph import Edge
from prequent.plugin import Knowledge
from prequent.service.ingest.host import Host
from prequent.service.jobs.runner import JobOrder
from prequent.service.search import graph_questions, regraph, search_job
from prequent.service.search.graph_questions import chosen_edges
from prequent.service.search.method import DEFAULT_SEARCH, Plan
from prequent.service.search.search_rows import Source
from prequent_client.calls.results import edges_of
from prequent_client.v1 import jobs_pb2, models_pb2, structure_pb2


class StructureHandlers(BaseHandlers):
    async def Search(self, request: structure_pb2.SearchRequest) -> jobs_pb2.Job:
        service, host = self._service, await self._host(request.model)
        start = await chosen_edges(host, request.start) if request.HasField("start") else ()
        asked = search_job.Request(
            _plan(request, start),
            await _source(host, request.source),
            bootstrap=request.bootstrap,
            apply=request.apply,
            **fields_set(request, "time_limit", "chains"),
        )
        prepare = partial(
            search_job.prepare, service.registry, service.workers, service.cluster, asked
        )
        # The request may hold rows, which are not to be stored.
        digest = hashlib.sha256(request.SerializeToString(deterministic=True)).digest()
        options = structure_pb2.SearchRequest()
        options.CopyFrom(request)
        if options.source.rows:
            options.source.ClearField("rows")
        order = JobOrder(
            search_job.KIND, request.request_id, digest, options.SerializeToString(), prepare
        )
        return to_job(host, await service.jobs.start(host, order))

    async def SetGraph(self, request: structure_pb2.SetGraphRequest) -> models_pb2.Model:
        host = await self._host(request.name)
        await regraph.set_graph(host, await chosen_edges(host, request.graph))
        return await self._service.read(host, partial(convert.description, host.record))

    async def AnalyzeGraph(
        self, request: structure_pb2.AnalyzeGraphRequest
    ) -> structure_pb2.GraphAnalysis:
        host = await self._host(request.model)
        edges = await chosen_edges(host, request.graph)
        other = await chosen_edges(host, request.other) if request.HasField("other") else None
        return await self._service.read(
            host, lambda model: graph_questions.analyze(model.learner.design, edges, other, request)
        )

    async def TestIndependence(
        self, request: structure_pb2.TestIndependenceRequest
    ) -> structure_pb2.Independence:
        host = await self._host(request.model)
        source = await _source(host, request.source)
        return await graph_questions.test_independence(
            self._service.query_threads, host, source, request
        )


def plugin_options(options: Any) -> dict[str, Any]:
    try:
        return json_format.MessageToDict(options)
    except ValueError:
        raise InvalidInput("an option is NaN or infinite") from None


async def _source(host: Host, given: structure_pb2.RowSource) -> Source:
    if given.rows and given.HasField("first_time"):
        raise InvalidInput("a time picks among the retained rows, so it cannot go with `rows`")
    first_row = await row_of(host, given, "first_row") or 0
    return Source(given.rows, first_row, given.columns[:], **fields_set(given, "lags"))


def _plan(request: structure_pb2.SearchRequest, start: Iterable[Edge]) -> Plan:
    known = Knowledge(
        edges_of(request.required),
        edges_of(request.forbidden),
        [tier.nodes[:] for tier in request.tiers],
        edge_probabilities={(p.first, p.second): p.probability for p in request.edge_probabilities},
        parent_counts=request.parent_count_prior[:],
        **fields_set(request, "max_parents", "edge_probability"),
    )
    options = plugin_options(request.options)
    chosen = (request.search or DEFAULT_SEARCH, request.score, options, known, list(start))
    return Plan(*chosen, request.seed, **fields_set(request, "block_rows", "draws"))
