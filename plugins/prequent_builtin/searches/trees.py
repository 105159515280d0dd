"""Trees, and the classifiers that are built on naive Bayes.

They build their graph afresh, so the starting graph does not steer them.
"""

from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dag, Floats, Integers, InvalidInput, Problem, Search, Walk
from prequent_builtin.searches.hill_climbing import climb


@dataclass(frozen=True)
class ChowLiu(Search):
    """The best graph in which no node has two parents (Chow and Liu, 1968)."""

    default_score = "loglik"

    root: str = ""
    """The node that the arrows lead away from."""

    def search(self, problem: Problem) -> Dag:
        return _best_tree(problem, self.root, frozenset())


@dataclass(frozen=True)
class TreeAugmented(Search):
    """Naive Bayes for `target`, plus the best tree on the other nodes (Friedman, 1997)."""

    default_score = "loglik"

    target: str
    root: str = ""

    def search(self, problem: Problem) -> Dag:
        target = frozenset([problem.data.node(self.target)])
        return _best_tree(_naive_bayes(problem, self.target), self.root, target)


@dataclass(frozen=True)
class AugmentedNaiveBayes(Search):
    """Naive Bayes for `target`, plus the edges among the other nodes that hill climbing finds."""

    takes_graph_scores = True

    target: str

    def search(self, problem: Problem) -> Dag:
        return climb(Walk(_naive_bayes(problem, self.target)))


def _naive_bayes(problem: Problem, name: str) -> Problem:
    """The target has no parents, and is a parent of every node that may have it."""
    target, allowed = problem.data.node(name), np.ones_like(problem.rules.allowed)
    if problem.rules.required[target]:
        raise InvalidInput(f"`required` gives {name!r} a parent, but this search's target has none")
    allowed[target] = False
    may_have_target = problem.rules.allowed[:, target].tolist()
    required = [frozenset([target] if may else []) for may in may_have_target]
    return problem.restricted(allowed=allowed, required=required)


def _best_tree(problem: Problem, root: str, beside: frozenset[int]) -> Dag:
    """Each node keeps its required parents, and takes one more if it has none but `beside`."""
    required = problem.rules.required
    gains = np.array([problem.gains(*family) for family in enumerate(required)])
    if root:
        gains[problem.data.node(root)] = -np.inf
    # The last node stands for no parent. It gains nothing, so an edge that loses is left out.
    weights = np.pad(gains, (0, 1))
    for node, parents in enumerate(required):
        if len(parents := parents - beside) > 1:
            name = problem.data.names[node]
            raise InvalidInput(
                f"`required` gives {name!r} {len(parents)} parents, but a tree has one"
            )
        if parents:
            weights[node], weights[node, min(parents)] = -np.inf, 0.0
    chosen = _best_arborescence(weights)[:-1].tolist()
    return [fixed | {p} - {problem.nodes} for fixed, p in zip(required, chosen, strict=True)]


def _best_arborescence(weights: Floats) -> Integers:
    """Each node's parent, under the last as the root (Chu and Liu, 1965; Edmonds, 1967).

    A spanning tree would not do: rules and set cells make an edge's weight depend on its direction.
    """
    root = len(weights) - 1
    groups, parents = np.arange(len(weights)), np.full(len(weights), root)
    merges: list[tuple[Integers, Integers, list[tuple[int, int]]]] = []
    entries: dict[int, tuple[int, int]] = {}
    waiting = list(range(root))
    while waiting:
        inside = np.flatnonzero(groups == (group := waiting.pop()))
        row, parent = divmod(int(weights[inside].argmax()), len(weights))
        entries[group] = int(inside[row]), parent
        weights[inside] -= weights[entries[group]]
        cycle = [group]
        while (above := int(groups[entries[cycle[-1]][1]])) in entries and above != group:
            cycle.append(above)
        if above == group:
            merged = np.flatnonzero(np.isin(groups, cycle))
            merges.append((merged, groups[merged], [entries.pop(group) for group in cycle]))
            groups[merged], weights[np.ix_(merged, merged)] = group, -np.inf
            waiting.append(group)

    # A cycle keeps all its edges, except into the part that is entered from outside.
    is_placed = np.zeros(len(weights), np.bool_)
    for child, parent in entries.values():
        parents[child], is_placed[child] = parent, True
    for merged, parts, edges in reversed(merges):
        entered = parts[is_placed[merged]][0]
        for child, parent in edges:
            if parts[merged == child][0] != entered:
                parents[child], is_placed[child] = parent, True
    return parents
