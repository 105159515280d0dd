from dataclasses import dataclass
from itertools import combinations, count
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
        return _within_rules(problem, pattern.extension())

    def _skeleton(self, problem: Problem) -> tuple[Pattern, Separations]:
        data, rules, separations = problem.data, problem.rules, Separations()
        pattern = Pattern(problem.nodes, ((a, b) for a, b in np.argwhere(rules.allowed).tolist()))
        for size in count():
            # The neighbours stand still within a level, so that no order of the nodes matters.
            if size > rules.max_parents or all(len(own) <= size for own in pattern.adjacent):
                break
            for node, around in enumerate(map(sorted, pattern.adjacent)):
                for given in combinations(around, size):
                    room = problem.most_cells // int(data.sizes[[node, *given]].prod())
                    others = [n for n in around if n not in given and data.sizes[n] <= room]
                    if not problem.go_on():
                        break
                    tested = independence(
                        data, node, others, given, self.test, problem.random, self.permutations
                    )
                    for other, p_value in zip(others, tested.p_values.tolist(), strict=True):
                        pair = frozenset((node, other))
                        if p_value > separations.get(pair, (self.alpha,))[0]:
                            separations[pair] = p_value, given
            links = (a for a in pattern.lines if frozenset(a) not in separations)
            pattern = Pattern(problem.nodes, [*links, *graphs.arcs(rules.required)])
        return pattern, separations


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
