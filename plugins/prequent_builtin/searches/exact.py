"""Searches that find the very best graph.

The dynamic programme tries sets of parents only up to the size that keeps the families under
`_MOST_FAMILIES`, which on 20 nodes is 6. A note says when that binds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from prequent.plugin import Dag, Family, Floats, InvalidInput, Problem, Search, Walk, graphs
from prequent_builtin.searches.hill_climbing import better, climb
from prequent_builtin.searches.subsets import members, over_subsets, subset_scores

_MOST_LISTED_NODES, _MOST_NODES = 5, 22
_MOST_FAMILIES = 1_000_000


def _check_size(problem: Problem, most: int, instead: str) -> None:
    if problem.nodes > most:
        raise InvalidInput(
            f"this search takes at most {most} nodes, and there are {problem.nodes:,}; "
            f"name fewer `columns`, or use {instead!r}"
        )


@dataclass(frozen=True)
class Exhaustive(Search):
    """Scores every graph, on up to 5 nodes."""

    takes_graph_scores = True

    def search(self, problem: Problem) -> Dag:
        _check_size(problem, _MOST_LISTED_NODES, "exact")
        best = problem.start
        for graph in _extensions(problem, [frozenset()] * problem.nodes, 0):
            if not problem.go_on():
                break
            best = better(problem, best, graph)
        return best


def _extensions(problem: Problem, graph: list[Family], node: int) -> Iterator[Dag]:
    if node == problem.nodes:
        yield graph
        return
    others = [n for n in range(problem.nodes) if node not in graphs.ancestors(graph, [n])]
    for is_parent in product((False, True), repeat=len(others)):
        parents = frozenset(np.compress(is_parent, others).tolist())
        if problem.score(node, parents) > -np.inf:
            yield from _extensions(problem, [*graph[:node], parents, *graph[node + 1 :]], node + 1)


@dataclass(frozen=True)
class Exact(Search):
    """The best graph on up to 22 nodes, by dynamic programming (Silander and Myllymäki, 2006)."""

    def search(self, problem: Problem) -> Dag:
        _check_size(problem, _MOST_NODES, "auto")
        nodes, climbed = range(problem.nodes), climb(Walk(problem))  # in case time runs out
        most = problem.most_parents(problem.rules.allowed.sum(axis=1).tolist(), _MOST_FAMILIES)
        others, within = [[n for n in nodes if n != node] for node in nodes], []
        for node in nodes:
            if not problem.go_on(node / problem.nodes, is_essential=True):
                return climbed
            within.append(
                over_subsets(subset_scores(problem, node, others[node], most), np.maximum)
            )

        # The best graph on a set has a last node, whose parents are its best among the rest.
        best, last = np.full(1 << problem.nodes, -np.inf), np.zeros(1 << problem.nodes, np.int8)
        best[0], sizes = 0.0, np.bitwise_count(np.arange(len(best)))
        for size in nodes:
            if not problem.go_on(is_essential=True):
                return climbed
            layer = np.flatnonzero(sizes == size)
            for node in nodes:
                rest = layer[layer >> node & 1 == 0]
                scores, whole = best[rest] + within[node][_squeezed(rest, node)], rest | 1 << node
                wins = scores > best[whole]
                best[whole[wins]], last[whole[wins]] = scores[wins], node

        graph, left = list(problem.start), len(best) - 1
        while left and best[left] > -np.inf:
            node = int(last[left])
            left ^= 1 << node
            graph[node] = members(_best_subset(within[node], _squeezed(left, node)), others[node])
        return better(problem, climbed, graph)


def _squeezed(sets: np.ndarray | int, node: int) -> np.ndarray:
    """The sets' numbers once the node's own bit is taken out."""
    return np.asarray(sets >> node + 1 << node | sets & (1 << node) - 1)


def _best_subset(within: Floats, among: np.ndarray) -> int:
    subset = int(among)
    for bit in range(subset.bit_length()):
        if within[fewer := subset & ~(1 << bit)] == within[subset]:
            subset = fewer
    return subset
