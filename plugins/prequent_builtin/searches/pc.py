"""The PC search. It builds its graph afresh, and gives the starting one only if time runs out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import (
    Dag,
    Family,
    InvalidInput,
    Pattern,
    Problem,
    Search,
    TestName,
    graphs,
    independence,
)
from prequent_builtin.options import AtLeastOne

Separations = dict[Family, tuple[float, tuple[int, ...]]]
"""For each pair that was found independent, the highest p-value and the nodes that were given."""


@dataclass(frozen=True)
class PC(Search):
    """Tests independence, then directs the links by Meek's rules (Colombo and Maathuis, 2014)."""

    test: TestName = "g2"
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.01
    permutations: Annotated[AtLeastOne, Field(le=1_000_000)] = 1_000

    def search(self, problem: Problem) -> Dag:
        if self.test == "permutation" and self.alpha * (self.permutations + 1) < 1:
            raise InvalidInput(
                f"alpha={self.alpha:g} needs at least {1 / self.alpha:,.0f} permutations"
            )
        pattern, separations = self._skeleton(problem)
        if not problem.go_on():
            problem.note("the tests were not finished, so this is the starting graph")
            return problem.start
        for a, b in pattern.lines:
            for parent, child in ((a, b), (b, a)):
                if b in pattern.undirected[a] and problem.rules.fixes(parent, child):
                    pattern.orient(parent, child)
        # Tests can contradict each other, so the surest v-structures go first.
        for pair, (_, given) in sorted(separations.items(), key=lambda item: -item[1][0]):
            a, b = sorted(pair)
            for child in sorted((pattern.adjacent[a] & pattern.adjacent[b]).difference(given)):
                if child not in graphs.ancestors(pattern.parents, pair):
                    for parent in pair & pattern.undirected[child]:
                        pattern.orient(parent, child)
        pattern.close()
        _direct_by_interventions(problem, pattern)
        return _within_rules(problem, pattern.extension())

    def _skeleton(self, problem: Problem) -> tuple[Pattern, Separations]:
        rules, separations, sizes = problem.rules, Separations(), problem.data.sizes
        fits = sizes * sizes[:, None] <= problem.most_cells
        if (rules.allowed & ~fits).any():
            problem.note("pairs of nodes with too many states for one table were left unlinked")
        pattern = Pattern(
            problem.nodes, ((a, b) for a, b in np.argwhere(rules.allowed & fits).tolist())
        )
        for size in range(rules.max_parents + 1):
            # The neighbours stand still within a level, so that no order of the nodes matters.
            was_tested = False
            for node, others, given in _questions(problem, pattern, size):
                test = (self.test, problem.random, self.permutations)
                p_values = independence(problem.data, node, others, given, *test).p_values
                for other, p_value in zip(others, p_values.tolist(), strict=True):
                    pair, was_tested = frozenset((node, other)), True
                    if p_value > separations.get(pair, (self.alpha,))[0]:
                        separations[pair] = p_value, given
            links = (line for line in pattern.lines if frozenset(line) not in separations)
            pattern = Pattern(problem.nodes, [*links, *graphs.arcs(rules.required)])
            if not was_tested:
                break
        return pattern, separations


def _questions(
    problem: Problem, pattern: Pattern, size: int
) -> Iterator[tuple[int, list[int], tuple[int, ...]]]:
    """Each node, with the neighbours to test it against, and so many others to hold fixed."""
    sizes = problem.data.sizes.tolist()
    rows = [problem.data.weights_at(node).sum() for node in range(problem.nodes)]
    for node, around in enumerate(map(sorted, pattern.adjacent)):
        # A node that was mostly set has too few rows of its own to show a link.
        testable = [other for other in around if 2 * rows[node] > rows[other]]
        for given in combinations(around if testable else (), size):
            if not problem.go_on():
                return
            most_states = problem.most_cells // math.prod(
                sizes[member] for member in (node, *given)
            )
            if others := [
                other for other in testable if other not in given and sizes[other] <= most_states
            ]:
                yield node, others, given


def _direct_by_interventions(problem: Problem, pattern: Pattern) -> None:
    """Setting a cause moves its effect, and not the other way round. The score sees that."""

    def gain(edge: tuple[int, int]) -> float:
        return float(problem.gains(edge[1], frozenset(pattern.parents[edge[1]]))[edge[0]])

    for a, b in pattern.lines:
        if b in pattern.undirected[a] and problem.data.set_nodes & {a, b}:
            pattern.orient(*max((a, b), (b, a), key=gain))
            pattern.close()


def _within_rules(problem: Problem, graph: Dag) -> Dag:
    """Each node keeps as many of its parents as the rules allow, those that gain most first."""
    kept = list(problem.rules.required)
    for node in graphs.topological(graph):
        while wanted := [
            p for p in graph[node] - kept[node] if node not in graphs.ancestors(kept, [p])
        ]:
            gains = problem.gains(node, kept[node])
            if gains[best := max(sorted(wanted), key=gains.__getitem__)] == -np.inf:
                break
            kept[node] |= {best}
    if kept != list(graph):
        problem.note("some links that the tests found were dropped to keep the rules")
    return kept
