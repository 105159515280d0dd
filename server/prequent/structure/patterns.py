"""Partly directed graphs, which stand for all the acyclic graphs that data cannot tell apart."""

import copy
from collections.abc import Callable, Iterable
from itertools import combinations

from prequent.structure.graphs import Arc, Dag, Family, arcs


class Pattern:
    def __init__(self, nodes: int, links: Iterable[Arc]) -> None:
        """Every link starts with no direction."""
        self.adjacent: list[set[int]] = [set() for _ in range(nodes)]
        for a, b in links:
            self.adjacent[a].add(b)
            self.adjacent[b].add(a)
        self.parents: list[set[int]] = [set() for _ in range(nodes)]
        self.undirected = [set(linked) for linked in self.adjacent]

    @classmethod
    def of(cls, graph: Dag, is_known: Callable[[int, int], bool] = lambda *_: False) -> "Pattern":
        """The graph's CPDAG. `is_known(parent, child)` says which arrows are not in doubt."""
        pattern = cls(len(graph), arcs(graph))
        for parent, child in arcs(graph):
            is_collider = len(graph[child] - pattern.adjacent[parent]) > 1
            if is_collider or is_known(parent, child):
                pattern.orient(parent, child)
        pattern.close()
        return pattern

    def copy(self) -> "Pattern":
        clone = copy.copy(self)
        clone.parents, clone.undirected = [*map(set, self.parents)], [*map(set, self.undirected)]
        return clone

    @property
    def lines(self) -> list[Arc]:
        """The undirected links, each with its lower node first."""
        return [(a, b) for a, b in arcs(self.undirected) if a < b]

    def orient(self, parent: int, child: int) -> None:
        self.undirected[parent].remove(child)
        self.undirected[child].remove(parent)
        self.parents[child].add(parent)

    def close(self) -> None:
        """Direct every link that the arrows so far decide."""
        has_changed = True
        while has_changed:
            has_changed = False
            for a, b in arcs(self.undirected):
                if b in self.undirected[a] and self._is_forced(a, b):
                    self.orient(a, b)
                    has_changed = True

    def _is_forced(self, a: int, b: int) -> bool:
        """Meek's (1995) four rules for a -> b, in order."""
        parents, adjacent = self.parents, self.adjacent
        beside = self.undirected[a] & parents[b]
        return bool(
            not parents[a] <= adjacent[b]
            or any(a in parents[c] for c in parents[b])
            or any(d not in adjacent[c] for c, d in combinations(beside, 2))
            or any(
                parents[c] & self.undirected[a] - adjacent[b] - {b}
                for c in parents[b] & adjacent[a]
            )
        )

    def extension(self) -> list[Family]:
        """An acyclic graph with these arrows and no new v-structure (Dor and Tarsi, 1992).

        If there is none, as after tests that contradict each other, the links still all get a
        direction with no cycle, and a few arrows may turn.
        """
        left, graph = set(range(len(self.adjacent))), [frozenset[int]()] * len(self.adjacent)
        around = [set(linked) for linked in self.adjacent]

        def faults(node: int) -> tuple[int, int]:
            """If it came last: the arrows that would turn, and the v-structures that would form."""
            lines = self.undirected[node] & around[node]
            children = len(around[node] - lines - self.parents[node])
            if children:
                return children, 0
            return 0, sum(len(around[node] - around[other]) - 1 for other in lines)

        waiting = sorted(left)
        while left:
            while waiting and (waiting[-1] not in left or any(faults(waiting[-1]))):
                waiting.pop()
            sink = waiting.pop() if waiting else min(left, key=lambda node: (faults(node), node))
            left.remove(sink)
            graph[sink] = frozenset(around[sink])
            for other in graph[sink]:
                around[other].remove(sink)
            waiting += sorted(graph[sink])
        return graph

    def distance(self, other: "Pattern") -> int:
        """The structural Hamming distance: the pairs of nodes that the two join differently."""
        # A line counts as both arrows.
        mine, theirs = (
            {*arcs(pattern.parents), *arcs(pattern.undirected)} for pattern in (self, other)
        )
        return len({frozenset(arc) for arc in mine ^ theirs})
