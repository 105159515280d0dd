"""The requests of the calls on structure, written once for both clients."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np

from prequent_client.arguments import Nodes, checking, node_names
from prequent_client.chunks import Chunks
from prequent_client.errors import InvalidArgumentError
from prequent_client.job_calls import JobStatus
from prequent_client.operations import Operation, resource, to_edges
from prequent_client.results import ModelInfo
from prequent_client.structure_results import Cpdag, GraphDifference, Independence, edges_of
from prequent_client.v1 import structure_pb2

GraphChoice = Iterable[Sequence[str]] | int | Literal["current"]
"""Edges, or the number of one of the model's versions."""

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


def _choose(choice: structure_pb2.GraphChoice, given: GraphChoice, option: str) -> None:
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


def _take_source(source: structure_pb2.RowSource, options: dict[str, Any]) -> None:
    rows, weights, do = (options.pop(name, None) for name in ("rows", "weights", "do"))
    if rows is not None:
        advice = "observe them, and then search the model's retained rows"
        Chunks(rows, weights, do=do).fill_all(source.rows, advice)
    elif weights is not None or do is not None:
        raise InvalidArgumentError("`weights` and `do` describe `rows`, which were not given")
    with checking("columns"):
        source.columns.extend(node_names(options.pop("columns", ())))
    take_plain(source, options, "first_row", "lags")


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def take_plain(message: Any, options: dict[str, Any], *names: str) -> None:
    for name in options.keys() & names:
        with checking(name):
            setattr(message, name, options.pop(name))


def as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: as_json(own) for key, own in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(as_json, value))
    return value.item() if isinstance(value, np.generic) else value


def search(model: str, method: str | None, given: Mapping[str, Any]) -> Operation[JobStatus]:
    options = without_none(given)
    with checking("method"):
        request = structure_pb2.SearchRequest(
            model=resource(model), request_id=uuid.uuid4().hex, search=method
        )
    _take_source(request.source, options)
    take_plain(request, options, *_PLAIN_OPTIONS)
    if "start" in options:
        _choose(request.start, options.pop("start"), "start")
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
                (own,) = to_edges([edge])
                request.edge_probabilities.add(
                    first=own.parent, second=own.child, probability=chance
                )
    for name, value in (options.pop("options", {}) | options).items():
        with checking(name):
            request.options[name] = as_json(value)
    return JobStatus.of((yield "Search", request))


def set_graph(model: str, graph: GraphChoice) -> Operation[ModelInfo]:
    request = structure_pb2.SetGraphRequest(name=resource(model))
    _choose(request.graph, graph, "edges")
    return ModelInfo.of((yield "SetGraph", request))


def _analysis(
    model: str, graph: GraphChoice, other: GraphChoice | None = None, **nodes: Nodes
) -> Operation[structure_pb2.GraphAnalysis]:
    request = structure_pb2.AnalyzeGraphRequest(model=resource(model))
    _choose(request.graph, graph, "graph")
    if other is not None:
        _choose(request.other, other, "other")
    for role, own in nodes.items():
        with checking(role):
            getattr(request, role).extend(node_names(own))
    reply: structure_pb2.GraphAnalysis = yield "AnalyzeGraph", request
    return reply


def cpdag(model: str, graph: GraphChoice) -> Operation[Cpdag]:
    found = yield from _analysis(model, graph)
    return Cpdag(edges_of(found.directed), edges_of(found.undirected))


def markov_blanket(model: str, nodes: Nodes, graph: GraphChoice) -> Operation[list[str]]:
    return (yield from _analysis(model, graph, first=nodes)).blanket[:]


def d_separated(
    model: str, a: Nodes, b: Nodes, given: Nodes, graph: GraphChoice
) -> Operation[bool]:
    found = yield from _analysis(model, graph, first=a, second=b, given=given)
    return found.separated or not found.HasField("separated")


def compare_graphs(model: str, old: GraphChoice, new: GraphChoice) -> Operation[GraphDifference]:
    found = yield from _analysis(model, old, new)
    return GraphDifference(
        found.distance, *map(edges_of, (found.added, found.removed, found.reversed))
    )


def test_independence(
    model: str, a: str, b: str, given: Nodes, chosen: Mapping[str, Any]
) -> Operation[Independence]:
    options = without_none(chosen)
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
