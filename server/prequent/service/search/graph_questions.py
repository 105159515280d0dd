"""Questions about a graph, and tests of independence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast, get_args

import numpy as np

from prequent.encoding.design import Design
from prequent.errors import InvalidInput, LimitExceeded, NotFound, listed, quoted
from prequent.network.graph import MAX_TABLE_CELLS, Edge, check_names
from prequent.plugin import Dataset, Pattern, TestName, graphs, independence
from prequent.service.ingest.host import Host
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.search import search_rows
from prequent.service.search.search_rows import Source
from prequent.store import alerts, schema
from prequent.structure.from_design import check_nodes
from prequent.structure.rules import named_graph
from prequent_client.calls.results import edges_of
from prequent_client.v1 import structure_pb2

_MOST_PERMUTED_CELLS = 200_000_000


async def chosen_edges(host: Host, choice: structure_pb2.GraphChoice) -> Sequence[Edge]:
    if choice.HasField("graph"):
        return edges_of(choice.graph.edges)
    design = (await host.view()).model.learner.design
    if not choice.HasField("version"):
        return design.graph.edges
    query = partial(
        alerts.rows_after, schema.versions, host.record.id, max(choice.version, 0) - 1, 1, ()
    )
    found = await host.store.read(query)
    if not found or found[0]["version"] != choice.version:
        raise NotFound(f"the model has no version {choice.version}; it is at {design.version}")
    return [(parent, child) for parent, child in found[0]["edges"]]


def analyze(
    design: Design,
    edges: Sequence[Edge],
    other: Sequence[Edge] | None,
    request: structure_pb2.AnalyzeGraphRequest,
) -> structure_pb2.GraphAnalysis:
    asked = [*request.first, *request.second, *request.given]
    ends = (name for edge in (*edges, *(other or ())) for name in edge)
    names = sorted({*asked, *ends, *(variable.name for variable in design.variables)})
    # An old version may have columns that the model has since left out.
    check_nodes(
        names, {*design.ignored, *(variable.name for variable in design.with_context().variables)}
    )
    check_names(asked, "the nodes in the question")
    first, second, given = (
        list(map(names.index, group)) for group in (request.first, request.second, request.given)
    )
    graph, reply = named_graph(names, edges, "the graph"), structure_pb2.GraphAnalysis()

    def pattern_of(dag: graphs.Dag) -> Pattern:
        return Pattern.of(dag, lambda parent, _: names[parent] not in design.known_columns)

    pattern, blankets = pattern_of(graph), graphs.blankets(graph)
    listings = [(reply.directed, graphs.arcs(pattern.parents)), (reply.undirected, pattern.lines)]
    reply.blanket.extend(
        sorted({names[n] for member in first for n in blankets[member] if n not in first})
    )
    if second:
        reply.separated = graphs.is_separated(graph, first, second, given)
    if other is not None:
        theirs = named_graph(names, other, "the other graph")
        reply.distance = pattern.distance(pattern_of(theirs))
        new = [(a, b) for a, b in graphs.arcs(theirs) if a not in graph[b]]
        gone = [(a, b) for a, b in graphs.arcs(graph) if a not in theirs[b] and b not in theirs[a]]
        listings += [
            (reply.added, [(a, b) for a, b in new if b not in graph[a]]),
            (reply.reversed, [(a, b) for a, b in new if b in graph[a]]),
            (reply.removed, gone),
        ]
    for listing, arcs in listings:
        for parent, child in arcs:
            listing.add(parent=names[parent], child=names[child])
    return reply


async def test_independence(
    threads: QueryThreads,
    host: Host,
    source: Source,
    request: structure_pb2.TestIndependenceRequest,
) -> structure_pb2.Independence:
    names, test = [request.first, request.second, *request.given], request.test or "g2"
    check_names(names, "the nodes in the test")
    if test not in get_args(TestName):
        raise InvalidInput(
            f"test is {quoted(test)}, but must be one of {listed(get_args(TestName))}"
        )
    permutations = request.permutations if request.HasField("permutations") else 1_000
    if permutations < 1:
        raise InvalidInput(f"permutations is {permutations}, but must be at least 1")
    search_rows.check(source, (await host.view()).model)
    whole = (await search_rows.read(host, replace(source, columns=names, lags=False), ())).data

    def run() -> structure_pb2.Independence:
        first, second, *given = map(whole.node, names)
        cells = whole.sizes.prod(dtype=np.float64)
        if cells > MAX_TABLE_CELLS or (
            test == "permutation" and cells * permutations > _MOST_PERMUTED_CELLS
        ):
            raise LimitExceeded(
                f"the test's table has {cells:,.0f} cells; the limits are {MAX_TABLE_CELLS:,}, and "
                f"{_MOST_PERMUTED_CELLS:,} over all permutations"
            )
        data = _observed(whole, [first, second])
        random = np.random.default_rng(request.seed % 2**64)
        found = independence(
            data, first, [second], given, cast(TestName, test), random, permutations
        )
        statistic, degrees, p_value = (figures[0] for figures in found)
        return structure_pb2.Independence(
            statistic=statistic, degrees=degrees, p_value=p_value, rows=data.rows
        )

    return await threads.run(run)


def _observed(data: Dataset, tested: list[int]) -> Dataset:
    is_kept = np.ones(data.rows, np.bool_)
    if data.is_filled is not None:
        is_kept &= ~data.is_filled.any(axis=0)
    if data.is_set is not None:
        is_kept &= ~data.is_set[tested].any(axis=0)
    if not is_kept.any():
        raise InvalidInput("no row has all of the test's nodes observed")
    return data.take(np.flatnonzero(is_kept))
