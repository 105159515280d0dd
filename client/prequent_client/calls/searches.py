"""Learn from rows which edges there are: searches, and tests of independence."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prequent_client.calls.arguments import (
    Nodes,
    checking,
    node_names,
    set_bounds,
    set_plugin_options,
    take_plain,
    to_edges,
    without_none,
)
from prequent_client.calls.graphs import choose_graph
from prequent_client.calls.operations import Operation, id_of, resource
from prequent_client.calls.results import Edge, edges_of
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows.chunks import Chunks
from prequent_client.v1 import structure_pb2

_PLAIN_OPTIONS = (
    "score",
    "max_parents",
    "seed",
    "time_limit",
    "bootstrap",
    "block_rows",
    "chains",
    "draws",
    "apply",
)


@dataclass(frozen=True)
class Diagnostics:
    geweke: list[float]
    gelman_rubin: float
    edge_spread: float


@dataclass(frozen=True)
class SearchResult:
    """`Model.search` and docs/structure.md describe these keywords."""

    search: str
    score_name: str
    edges: list[Edge]
    undirected: list[Edge]
    score: float
    log_prior: float
    node_scores: dict[str, float]
    first_row: int
    rows: int
    stopped: str
    notes: list[str]
    graphs: int
    edge_probabilities: dict[Edge, float]
    blanket_probabilities: dict[Edge, float]
    diagnostics: Diagnostics | None
    applied_at: int | None

    def strength(self, a: str, b: str) -> float:
        """The probability of an edge between the two, in either direction."""
        return sum(self.edge_probabilities.get(edge, 0.0) for edge in ((a, b), (b, a)))

    @classmethod
    def of(cls, m: structure_pb2.SearchResult) -> "SearchResult":
        edges, blankets = (
            {(pair.first, pair.second): pair.probability for pair in pairs}
            for pairs in (m.edge_probabilities, m.blanket_probabilities)
        )
        checks = m.diagnostics
        undirected = set(map(frozenset, edges_of(m.undirected)))
        return cls(
            m.search,
            m.score_name,
            edges_of(m.graph.edges),
            [edge for edge in edges_of(m.graph.edges) if frozenset(edge) in undirected],
            m.score,
            m.log_prior,
            dict(sorted(m.node_scores.items())),
            m.first_row,
            m.rows,
            m.stopped,
            m.notes[:],
            m.graphs,
            edges,
            blankets | {(b, a): share for (a, b), share in blankets.items()},
            Diagnostics(checks.geweke[:], checks.gelman_rubin, checks.edge_spread)
            if checks.geweke
            else None,
            m.applied_at if m.HasField("applied_at") else None,
        )


@dataclass(frozen=True)
class Independence:
    statistic: float
    degrees: int
    p_value: float
    rows: int


def search(model: str, method: str | None, given: Mapping[str, Any]) -> Operation[int]:
    """Gives the id of the job."""
    options = without_none(given)
    with checking("method"):
        request = structure_pb2.SearchRequest(
            model=resource(model), request_id=uuid.uuid4().hex, search=method
        )
    _take_source(request.source, options)
    take_plain(request, options, *_PLAIN_OPTIONS)
    if "start" in options:
        choose_graph(request.start, options.pop("start"), "start")
    for name in ("required", "forbidden"):
        with checking(name):
            getattr(request, name).extend(to_edges(options.pop(name, ())))
    with checking("tiers"):
        for tier in options.pop("tiers", ()):
            request.tiers.add(nodes=node_names(tier))
    with checking("parent_count_prior"):
        request.parent_count_prior.extend(options.pop("parent_count_prior", ()))
    with checking("edge_prior"):
        prior = options.pop("edge_prior", {})
        for edge, chance in prior.items() if isinstance(prior, Mapping) else [(None, prior)]:
            if edge is None:
                request.edge_probability = chance
            else:
                (ends,) = to_edges([edge])
                request.edge_probabilities.add(
                    first=ends.parent, second=ends.child, probability=chance
                )
    set_plugin_options(request.options, options)
    return id_of((yield "Search", request))


def test_independence(
    model: str, /, a: str, b: str, given: Nodes = (), **options: Any
) -> Operation[Independence]:
    """Test on the retained rows, or on `rows`. `test` is "g2", "chi2" or "permutation"."""
    options = without_none(options)
    with checking("given"):
        request = structure_pb2.TestIndependenceRequest(
            model=resource(model), first=a, second=b, given=node_names(given)
        )
    _take_source(request.source, options)
    take_plain(request, options, "test", "permutations", "seed")
    if options:
        raise InvalidArgumentError(f"test_independence has no option {min(options)!r}")
    found = yield "TestIndependence", request
    return Independence(found.statistic, found.degrees, found.p_value, found.rows)


def _take_source(source: structure_pb2.RowSource, options: dict[str, Any]) -> None:
    rows, weights, do = (options.pop(name, None) for name in ("rows", "weights", "do"))
    if rows is not None:
        advice = "observe them, and then search the model's retained rows"
        Chunks(rows, weights, do=do).fill_all(source.rows, advice)
    elif weights is not None or do is not None:
        raise InvalidArgumentError("`weights` and `do` describe `rows`, which were not given")
    with checking("columns"):
        source.columns.extend(node_names(options.pop("columns", ())))
    set_bounds(source, first_row=options.pop("first_row", None))
    take_plain(source, options, "lags")
