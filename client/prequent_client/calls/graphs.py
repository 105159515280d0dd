"""Set a model's graph, and ask about one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from prequent_client.calls.arguments import Nodes, checking, node_names, to_edges
from prequent_client.calls.models import ModelInfo
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.results import Edge, edges_of
from prequent_client.v1 import structure_pb2

GraphChoice = Iterable[Sequence[str]] | int | Literal["current"]
"""Edges, or the number of one of the model's versions."""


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


def set_edges(model: str, /, edges: GraphChoice) -> Operation[ModelInfo]:
    """Take this graph as a new version. Changed tables are rebuilt from the retained rows."""
    request = structure_pb2.SetGraphRequest(name=resource(model))
    choose_graph(request.graph, edges, "edges")
    return ModelInfo.of((yield "SetGraph", request))


def cpdag(model: str, /, graph: GraphChoice = "current") -> Operation[Cpdag]:
    """The arrows that all equivalent graphs share, and the edges that they do not."""
    found = yield from _analysis(model, graph)
    return Cpdag(edges_of(found.directed), edges_of(found.undirected))


def markov_blanket(
    model: str, /, node: Nodes, graph: GraphChoice = "current"
) -> Operation[list[str]]:
    return (yield from _analysis(model, graph, first=node)).blanket[:]


def d_separated(
    model: str, /, a: Nodes, b: Nodes, given: Nodes = (), graph: GraphChoice = "current"
) -> Operation[bool]:
    found = yield from _analysis(model, graph, first=a, second=b, given=given)
    return found.separated or not found.HasField("separated")


def compare_graphs(
    model: str, /, old: GraphChoice, new: GraphChoice = "current"
) -> Operation[GraphDifference]:
    """Each is a list of edges, or the number of one of the model's versions."""
    found = yield from _analysis(model, old, new)
    return GraphDifference(
        found.distance, *map(edges_of, (found.added, found.removed, found.reversed))
    )


def _analysis(
    model: str, graph: GraphChoice, other: GraphChoice | None = None, **nodes: Nodes
) -> Operation[structure_pb2.GraphAnalysis]:
    request = structure_pb2.AnalyzeGraphRequest(model=resource(model))
    choose_graph(request.graph, graph, "graph")
    if other is not None:
        choose_graph(request.other, other, "other")
    for role, names in nodes.items():
        with checking(role):
            getattr(request, role).extend(node_names(names))
    reply: structure_pb2.GraphAnalysis = yield "AnalyzeGraph", request
    return reply


def choose_graph(choice: structure_pb2.GraphChoice, given: GraphChoice, option: str) -> None:
    choice.SetInParent()
    with checking(option):
        if isinstance(given, Integral):
            choice.version = int(given)
        elif isinstance(given, str):
            if given != "current":
                raise ValueError(f'it takes edges, a version or "current", not {given!r}')
        else:
            choice.graph.SetInParent()
            choice.graph.edges.extend(to_edges(given))  # type: ignore[arg-type]
