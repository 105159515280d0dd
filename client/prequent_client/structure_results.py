"""What searches, tests and questions about graphs give."""

from collections.abc import Iterable
from dataclasses import dataclass

from prequent_client.v1 import models_pb2, structure_pb2

Edge = tuple[str, str]


def edges_of(given: Iterable[models_pb2.Edge]) -> list[Edge]:
    return [(edge.parent, edge.child) for edge in given]


@dataclass(frozen=True)
class Diagnostics:
    geweke: list[float]
    gelman_rubin: float
    edge_spread: float


@dataclass(frozen=True)
class SearchResult:
    """The fields are described in docs/structure.md."""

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
            {(pair.first, pair.second): pair.probability for pair in own}
            for own in (m.edge_probabilities, m.blanket_probabilities)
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
class Cpdag:
    directed: list[Edge]
    undirected: list[Edge]


@dataclass(frozen=True)
class GraphDifference:
    """From one graph to another."""

    shd: int
    """The structural Hamming distance between their CPDAGs."""
    added: list[Edge]
    removed: list[Edge]
    reversed: list[Edge]


@dataclass(frozen=True)
class Independence:
    statistic: float
    degrees: int
    p_value: float
    rows: int


@dataclass(frozen=True)
class Challenger:
    """A graph that is being scored beside the model's own."""

    edges: list[Edge]
    proposed_at: int
    rows: int
    log_bayes_factor: float

    @classmethod
    def of(cls, m: models_pb2.Challenger) -> "Challenger":
        return cls(edges_of(m.graph.edges), m.proposed_at, m.rows, m.log_bayes_factor)
