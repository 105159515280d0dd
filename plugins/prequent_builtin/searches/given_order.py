"""Searches that are told the order of the nodes, and so choose each node's parents by itself."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from prequent.plugin import LEAST_GAIN, Dag, Family, InvalidInput, Problem, Search, graphs

_MOST_FAMILIES = 500_000


@dataclass(frozen=True)
class _Ordered(Search):
    order: tuple[str, ...] = ()
    """Every column, causes first. By default, that of the tiers and the starting graph."""

    def search(self, problem: Problem) -> Dag:
        places = np.argsort(self._order(problem))
        ordered = problem.restricted(allowed=places < places[:, None])
        return [
            self.choose(ordered, node) if problem.go_on(node / problem.nodes) else parents
            for node, parents in enumerate(ordered.start)
        ]

    @abstractmethod
    def choose(self, problem: Problem, node: int) -> Family:
        """The problem allows only earlier nodes as parents."""

    def _order(self, problem: Problem) -> list[int]:
        choices = problem.rules.allowed.sum(axis=1).tolist()
        if not self.order:
            if not any(problem.start) and len(set(choices) - {0}) <= 1 < problem.nodes - 1:
                problem.note("no `order`, `tiers` or `start` was given, so the order was by name")
            return graphs.topological(problem.start, choices)
        given = [problem.data.node(name) for name in self.order]
        for node, name in enumerate(problem.data.names):
            if given.count(node) > 1 or (node not in given and choices[node]):
                raise InvalidInput(
                    f"`order` must name {name!r} once, not {given.count(node)} times"
                )
        return [*(node for node in range(problem.nodes) if node not in given), *given]


@dataclass(frozen=True)
class ForwardK2(_Ordered):
    """Adds the earlier node that gains most, until none gains (Cooper and Herskovits, 1992)."""

    default_score = "k2"

    def choose(self, problem: Problem, node: int) -> Family:
        return _greedy(problem, node, problem.start[node], removes=False)


@dataclass(frozen=True)
class ReverseK2(_Ordered):
    """Starts with all earlier nodes as parents, and removes the one that gains most."""

    default_score = "k2"

    def choose(self, problem: Problem, node: int) -> Family:
        parents = problem.start[node]
        while (gains := _without(problem.gains(node, parents), parents)).max() > -np.inf:
            parents |= {int(gains.argmax())}
        if len(parents) < problem.rules.allowed[node].sum():
            problem.note("where all earlier nodes would not fit in a table, it began with the best")
        return _greedy(problem, node, parents, adds=False)


@dataclass(frozen=True)
class BestForOrder(_Ordered):
    """Tries every set of earlier nodes as parents, which gives the best graph for the order."""

    def choose(self, problem: Problem, node: int) -> Family:
        most = problem.most_parents(problem.rules.allowed.sum(axis=1).tolist(), _MOST_FAMILIES)
        best = problem.score(node, parents := problem.start[node])
        for sets, scores in problem.families(node, range(problem.nodes), most):
            if scores.max() > best + LEAST_GAIN:
                best, parents = scores.max(), frozenset(sets[scores.argmax()].tolist())
            if not problem.go_on():
                break
        return _greedy(problem, node, parents)


def _without(gains: np.ndarray, nodes: Family) -> np.ndarray:
    return np.where(np.isin(np.arange(len(gains)), list(nodes)), -np.inf, gains)


def _greedy(
    problem: Problem, node: int, parents: Family, adds: bool = True, removes: bool = True
) -> Family:
    while True:
        barred = frozenset() if adds else frozenset(range(problem.nodes)) - parents
        gains = _without(problem.gains(node, parents), barred if removes else barred | parents)
        if gains.max() < LEAST_GAIN:
            return parents
        parents ^= {int(gains.argmax())}
