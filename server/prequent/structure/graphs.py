"""Acyclic graphs over numbered nodes, and what can be read from them."""

import heapq
from collections.abc import Collection, Iterable, Sequence

Family = frozenset[int]
"""A node's parents."""
Dag = Sequence[Family]
"""Each node's parents."""
Arc = tuple[int, int]
"""A parent and its child."""


def arcs(graph: Sequence[Collection[int]]) -> list[Arc]:
    return [(parent, child) for child, parents in enumerate(graph) for parent in sorted(parents)]


def from_arcs(nodes: int, given: Iterable[Arc]) -> list[Family]:
    parents: list[list[int]] = [[] for _ in range(nodes)]
    for parent, child in given:
        parents[child].append(parent)
    return list(map(frozenset, parents))


def children_of(graph: Dag) -> list[Family]:
    return from_arcs(len(graph), ((child, parent) for parent, child in arcs(graph)))


def topological(graph: Dag, ranks: Sequence[float] | None = None) -> list[int]:
    """Parents first, and otherwise the lowest rank or number. Nodes on a cycle are left out."""
    ranks = ranks or range(len(graph))
    children, waiting, order = children_of(graph), list(map(len, graph)), []
    ready = sorted((ranks[node], node) for node, count in enumerate(waiting) if not count)
    while ready:
        order.append(node := heapq.heappop(ready)[1])
        for child in children[node]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, (ranks[child], child))
    return order


def is_acyclic(graph: Dag) -> bool:
    return len(topological(graph)) == len(graph)


def ancestors(graph: Sequence[Iterable[int]], nodes: Iterable[int]) -> set[int]:
    """The nodes themselves, too."""
    found = set(nodes)
    waiting = list(found)
    while waiting:
        fresh = [parent for parent in graph[waiting.pop()] if parent not in found]
        found.update(fresh)
        waiting += fresh
    return found


def blankets(graph: Dag) -> list[set[int]]:
    """Each node's parents, children and children's other parents."""
    found: list[set[int]] = [set() for _ in graph]
    for child, parents in enumerate(graph):
        for member in (family := {child, *parents}):
            found[member] |= family
    return [members - {node} for node, members in enumerate(found)]


def is_separated(
    graph: Dag, first: Collection[int], second: Collection[int], given: Collection[int]
) -> bool:
    """Whether the sets are d-separated, by the moral graph of their ancestors (Lauritzen, 1990)."""
    kept = ancestors(graph, [*first, *second, *given])
    moral = blankets(
        [parents if node in kept else frozenset() for node, parents in enumerate(graph)]
    )
    return ancestors([linked.difference(given) for linked in moral], first).isdisjoint(second)
