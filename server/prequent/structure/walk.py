"""A graph that changes one edge at a time, and knows what every such move would gain."""

import numpy as np

from prequent.inference.layout import Flags
from prequent.network.compiled import Floats, kernel
from prequent.structure.graphs import Dag, Family, arcs
from prequent.structure.problem import LEAST_GAIN, Problem
from prequent.structure.protocols import GraphScore

Move = tuple[int, int]
"""A child and a parent. It removes that edge, or adds it in place of any edge the other way."""


class Walk:
    def __init__(self, problem: Problem, graph: Dag | None = None) -> None:
        self.problem, self._parents = problem, list(graph or problem.start)
        self.edges = np.zeros((problem.nodes, problem.nodes), np.bool_)
        for parent, child in arcs(self._parents):
            self.edges[child, parent] = True
        self._gains = np.array([problem.gains(*family) for family in enumerate(self._parents)])

    @property
    def graph(self) -> Dag:
        return tuple(self._parents)

    @property
    def score(self) -> float:
        return self.problem.total(self._parents)

    def gains(self) -> Floats:
        """A new array with each move's gain, or -inf if it breaks a rule or closes a cycle."""
        gains = _legal_gains(self.edges, self._gains)
        if isinstance(self.problem.scorer, GraphScore):
            here = self.score
            for child, parent in np.argwhere(gains > -np.inf).tolist():
                changed = self._changes((child, parent))
                graph = [changed.get(node, own) for node, own in enumerate(self._parents)]
                is_in_time = self.problem.go_on()
                gains[child, parent] = self.problem.total(graph) - here if is_in_time else -np.inf
        return gains

    def best(self, gains: Floats) -> tuple[Move, float]:
        """The first of the moves that gain most, so that rounding error breaks no ties."""
        most = float(gains.max())
        return divmod(int((gains >= most - LEAST_GAIN / 2).argmax()), len(gains)), most

    def draw(self, weights: Floats | Flags) -> Move:
        """A move at random, by weights that are shaped like the gains."""
        running = weights.cumsum()
        chosen = running.searchsorted(self.problem.random.random() * running[-1], "right")
        return divmod(int(chosen), len(weights))

    def make(self, move: Move) -> Move:
        """Make a legal move, and return the one that takes it back."""
        changes = self._changes(move)
        for node, parents in changes.items():
            self.set_parents(node, parents)
        return move if len(changes) == 1 else (move[1], move[0])

    def set_parents(self, node: int, parents: Family) -> None:
        """The caller sees to it that no cycle is left."""
        self.edges[node, list(self._parents[node] ^ parents)] ^= True
        self._parents[node], self._gains[node] = parents, self.problem.gains(node, parents)

    def _changes(self, move: Move) -> dict[int, Family]:
        child, parent = move
        changes = {child: self._parents[child] ^ {parent}}
        if child in self._parents[parent]:
            changes[parent] = self._parents[parent] - {child}
        return changes


@kernel
def _legal_gains(edges: Flags, gains: Floats) -> Floats:
    nodes = len(edges)
    parents, firsts = np.empty(nodes * nodes, np.int64), np.zeros(nodes + 1, np.int64)
    children_left, used = np.zeros(nodes, np.int64), 0
    for child in range(nodes):
        for parent in range(nodes):
            if edges[child, parent]:
                parents[used], used = parent, used + 1
                children_left[parent] += 1
        firsts[child + 1] = used

    # Children before parents, so that a node's descendants are all known at its turn.
    descendants, legal = np.zeros((nodes, nodes), np.bool_), np.empty((nodes, nodes))
    ready = [node for node in range(nodes) if children_left[node] == 0]
    while ready:
        child = ready.pop()
        descendants[child, child] = True
        for other in range(nodes):
            legal[child, other] = -np.inf if descendants[child, other] else gains[child, other]
        for parent in parents[firsts[child] : firsts[child + 1]]:
            for other in range(nodes):
                descendants[parent, other] |= descendants[child, other]
            children_left[parent] -= 1
            if children_left[parent] == 0:
                ready.append(parent)

    for child in range(nodes):
        own = parents[firsts[child] : firsts[child + 1]]
        for parent in own:
            paths = 0
            for other in own:
                paths += descendants[parent, other]
            if paths == 1:  # the edge itself
                legal[parent, child] = gains[parent, child] + gains[child, parent]
    return legal
