"""A graph that changes one edge at a time, and knows what every such move would gain."""

import numpy as np

from prequent.network.compiled import Bits, Flags, Floats, Integers, inlined, kernel
from prequent.structure.graphs import Dag, Family, arcs
from prequent.structure.problem import LEAST_GAIN, Problem
from prequent.structure.score import GraphScore

Move = tuple[int, int]
"""A child and a parent. It removes that edge, or adds it in place of any edge the other way."""


class Walk:
    def __init__(self, problem: Problem, graph: Dag | None = None) -> None:
        self.problem, self._parents = problem, list(graph or problem.start)
        self.edges = np.zeros((problem.nodes, problem.nodes), np.bool_)
        for parent, child in arcs(self._parents):
            self.edges[child, parent] = True
        self._flat_edges = np.flatnonzero(self.edges)
        self._gains = np.array([problem.gains(*family) for family in enumerate(self._parents)])
        self._legal, self._tops = np.empty_like(self._gains), np.empty(problem.nodes)
        self._descendants = np.zeros((problem.nodes, -(-problem.nodes // 64)), np.uint64)
        self._is_stale = np.ones(problem.nodes, np.bool_)

    @property
    def graph(self) -> Dag:
        return tuple(self._parents)

    @property
    def score(self) -> float:
        return self.problem.total(self._parents)

    def gains(self) -> Floats:
        """A new array with each move's gain, or -inf if it breaks a rule or closes a cycle."""
        gains = self._legal_gains().copy()
        if isinstance(self.problem.scorer, GraphScore):
            here = self.score
            for child, parent in np.argwhere(gains > -np.inf).tolist():
                changed = self._changes((child, parent))
                graph = [changed.get(node, parents) for node, parents in enumerate(self._parents)]
                is_in_time = self.problem.go_on()
                gains[child, parent] = self.problem.total(graph) - here if is_in_time else -np.inf
        return gains

    def best(self, gains: Floats | None = None) -> tuple[Move, float]:
        """The first of the moves that gain most, so that rounding error breaks no ties.

        Without `gains` it chooses among all legal moves, and need not look at each.
        """
        if gains is None and not isinstance(self.problem.scorer, GraphScore):
            gains, tops = self._legal_gains(), self._tops
        else:
            gains = self.gains() if gains is None else gains
            tops = gains.max(axis=1)
        enough = (most := float(tops.max())) - LEAST_GAIN / 2
        child = int((tops >= enough).argmax())
        return (child, int((gains[child] >= enough).argmax())), most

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
        changed = list(self._parents[node] ^ parents)
        self.edges[node, changed] ^= True
        first, flat = node * len(self.edges), self._flat_edges
        start, stop = flat.searchsorted((first, first + len(self.edges)))
        family = first + self.edges[node].nonzero()[0]
        self._flat_edges = np.concatenate((flat[:start], family, flat[stop:]))
        self._is_stale[[node, *changed]] = True
        self._parents[node], self._gains[node] = parents, self.problem.gains(node, parents)

    def _legal_gains(self) -> Floats:
        kept = (self._descendants, self._is_stale, self._legal, self._tops)
        _bring_up_to_date(self._flat_edges, self._gains, *kept)
        return self._legal

    def _changes(self, move: Move) -> dict[int, Family]:
        child, parent = move
        changes = {child: self._parents[child] ^ {parent}}
        if child in self._parents[parent]:
            changes[parent] = self._parents[parent] - {child}
        return changes


@inlined
def _has(bits: Bits, node: int) -> bool:
    return bool(bits[node >> 6] >> np.uint64(node & 63) & np.uint64(1))


@kernel
def _bring_up_to_date(
    edges: Integers, gains: Floats, known: Bits, is_stale: Flags, legal: Floats, tops: Floats
) -> None:
    """Rewrite the rows of `legal`, and their maxima, whose family or descendants have changed.

    `edges` are flat positions in `gains`, in rising order.
    """
    nodes = len(gains)
    parents, firsts = edges % nodes, np.searchsorted(edges, np.arange(nodes + 1) * nodes)
    children_left, descendants = np.zeros(nodes, np.int64), np.zeros_like(known)
    for parent in parents:
        children_left[parent] += 1

    # Children before parents, so that a node's descendants are all known at its turn.
    ready = [node for node in range(nodes) if children_left[node] == 0]
    while ready:
        child = ready.pop()
        below = descendants[child]
        below[child >> 6] |= np.uint64(1) << np.uint64(child & 63)
        for word in range(len(below)):
            is_stale[child] |= below[word] != known[child, word]
            known[child, word] = below[word]
        if is_stale[child]:
            for other in range(nodes):
                legal[child, other] = -np.inf if _has(below, other) else gains[child, other]
        for parent in parents[firsts[child] : firsts[child + 1]]:
            for word in range(len(below)):
                descendants[parent, word] |= below[word]
            children_left[parent] -= 1
            if children_left[parent] == 0:
                ready.append(parent)

    for child in range(nodes):
        family = parents[firsts[child] : firsts[child + 1]]
        for parent in family:
            paths = 0
            for other in family:
                paths += _has(descendants[parent], other)
            # An edge can be reversed if it is the only path.
            gain = gains[parent, child] + gains[child, parent] if paths == 1 else -np.inf
            is_stale[parent] |= gain != legal[parent, child]
            legal[parent, child] = gain
    for node in range(nodes):
        if is_stale[node]:
            tops[node], is_stale[node] = -np.inf, False
            for gain in legal[node]:
                tops[node] = max(tops[node], gain)
