"""Direct the edges that rows cannot: who or where comes first, then categories, then numbers."""

import heapq
from collections.abc import Collection, Sequence

from prequent.encoding.kinds import FEW_VALUES
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag, topological
from prequent.structure.patterns import Pattern
from prequent.structure.problem import Problem

_WHO_OR_WHERE, _CATEGORY, _NUMBER = range(3)


def ranks_of(data: Dataset, numbers: Collection[str]) -> list[int]:
    """A category of many values is taken to say who or where a row is from."""
    return [
        _NUMBER if name in numbers else _WHO_OR_WHERE if size > FEW_VALUES else _CATEGORY
        for name, size in zip(data.names, data.sizes, strict=True)
    ]


def directed_by_rank(problem: Problem, graph: Dag, ranks: Sequence[int]) -> Dag:
    """An equivalent graph, in which an edge leads to a lower rank only where it must."""
    if all(ranks[parent] <= ranks[child] for child, each in enumerate(graph) for parent in each):
        return graph
    places = {node: place for place, node in enumerate(topological(graph))}
    turned = _extension(problem.pattern(graph), [(-ranks[n], -places[n]) for n in sorted(places)])
    return turned if problem.total(turned) > -float("inf") else graph


def _extension(pattern: Pattern, keys: Sequence[tuple[int, int]]) -> Dag:
    """From the end, each time the node with the least key that may come last (Dor and Tarsi)."""
    around, graph = [set(linked) for linked in pattern.adjacent], dict[int, frozenset[int]]()
    waiting = sorted((key, node) for node, key in enumerate(keys))
    while waiting:
        _, node = heapq.heappop(waiting)
        lines = pattern.undirected[node] & around[node]
        if node in graph or around[node] - lines - pattern.parents[node]:
            continue
        if all(around[node] - {other} <= around[other] for other in lines):
            graph[node] = frozenset(around[node])
            for other in graph[node]:
                around[other].remove(node)
                heapq.heappush(waiting, (keys[other], other))
    return [graph[node] for node in range(len(keys))]
