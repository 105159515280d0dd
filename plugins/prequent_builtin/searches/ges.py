import functools
import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from prequent.plugin import LEAST_GAIN, Dag, Family, Pattern, Problem, Search, graphs

Ranked = Callable[[int, Family], list[tuple[float, int]]]
"""For a family, the loss and the node of each change that gains, best first."""
Operator = tuple[float, int, int, Family]
"""A loss, a child, the parent that it takes or drops, and the neighbours that become parents."""


@dataclass(frozen=True)
class GES(Search):
    """Adds and then removes edges, in whichever equivalent graph gains most (Chickering, 2002)."""

    def search(self, problem: Problem) -> Dag:
        return climb_equivalents(problem, problem.start, most_inward=problem.nodes)


def climb_equivalents(problem: Problem, start: Dag, most_inward: int) -> Dag:
    """A step may turn up to `most_inward` of a node's undirected links toward it."""

    @functools.lru_cache(20 * problem.nodes)
    def ranked(child: int, parents: Family) -> list[tuple[float, int]]:
        gains = problem.gains(child, parents)
        others = np.flatnonzero(gains > LEAST_GAIN)
        return sorted(zip((-gains[others]).round(6).tolist(), others.tolist(), strict=True))

    graph, before = start, None
    while graph is not before:
        before = graph
        for adds in (True, False):
            while problem.go_on() and (moved := _step(problem, ranked, graph, adds, most_inward)):
                graph = moved
    return graph


def _step(problem: Problem, ranked: Ranked, graph: Dag, adds: bool, most_inward: int) -> Dag | None:
    pattern, here = problem.pattern(graph), problem.total(graph)
    operators = (
        _operators(pattern, ranked, child, inward, adds)
        for child, lines in enumerate(pattern.undirected)
        for inward in _cliques(pattern, sorted(lines), frozenset(), most_inward)
    )
    for _, child, parent, inward in heapq.merge(*operators):
        if adds and _has_open_path(pattern, child, parent, inward):
            continue
        turned = pattern.copy()
        for other in pattern.undirected[child]:
            turned.orient(*((other, child) if other in inward else (child, other)))
        following = turned.extension()
        following[child] ^= {parent}
        # Equivalent graphs can differ under a parent limit, a prior or a score such as K2.
        if problem.total(following) > here + LEAST_GAIN and graphs.is_acyclic(following):
            return following
    return None


def _operators(
    pattern: Pattern, ranked: Ranked, child: int, inward: Family, adds: bool
) -> Iterator[Operator]:
    parents, lines = inward | pattern.parents[child], pattern.undirected[child]
    for loss, other in ranked(child, parents):
        is_new = other not in pattern.adjacent[child]
        if (is_new and lines & pattern.adjacent[other] <= inward) if adds else other in parents:
            yield loss, child, other, inward


def _cliques(pattern: Pattern, among: list[int], chosen: Family, most: int) -> Iterator[Family]:
    yield chosen
    for at, node in enumerate(among if len(chosen) < most else ()):
        later = [other for other in among[at + 1 :] if other in pattern.adjacent[node]]
        yield from _cliques(pattern, later, chosen | {node}, most)


def _has_open_path(pattern: Pattern, child: int, parent: int, blocked: Family) -> bool:
    """Whether a path of lines and forward arrows leads from the child to the parent."""
    found, waiting = {parent, *blocked}, [parent]
    while waiting and child not in found:
        node = waiting.pop()
        fresh = (pattern.parents[node] | pattern.undirected[node]) - found
        found |= fresh
        waiting += fresh
    return child in found
