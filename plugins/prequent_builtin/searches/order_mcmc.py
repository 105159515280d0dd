from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Dag, Floats, Integers, InvalidInput, Problem, Sampler, graphs, kernel
from prequent_builtin.options import AtLeastOne
from prequent_builtin.searches.auto import Auto
from prequent_builtin.searches.subsets import members, over_subsets, subset_scores

_MOST_FAMILIES = 300_000
_MOST_CANDIDATES = 16


@dataclass(frozen=True)
class OrderMCMC(Sampler):
    """Draws orders, and a graph for each (Friedman and Koller, 2003).

    A graph's prior is in proportion to the number of orders that it fits.
    """

    candidates: Annotated[int, Field(ge=1, le=_MOST_CANDIDATES)] = 10
    """How many likely parents each node chooses from."""
    thinning: AtLeastOne = 20
    """Moves for each node, between draws."""

    def sample(self, problem: Problem, draws: int) -> Iterator[Dag]:
        first, random = Auto().search(problem), problem.random
        yield first
        blankets = graphs.blankets(first)
        among = [self._candidates(problem, first, n, blanket) for n, blanket in enumerate(blankets)]
        width = max(map(len, among))
        most = max(problem.most_parents(list(map(len, among)), _MOST_FAMILIES), *map(len, first))
        scores = np.full((problem.nodes, 1 << width), -np.inf)
        candidates = np.tile(np.arange(problem.nodes)[:, None], width)  # no node precedes itself
        for node, options in enumerate(among):
            if not problem.go_on():
                return
            scores[node, : 1 << len(options)] = subset_scores(problem, node, options, most)
            candidates[node, : len(options)] = options
        sums = np.array([over_subsets(row, np.logaddexp) for row in scores])
        # Subsets that are far less likely than one of their own subsets are never drawn.
        likely = [np.flatnonzero(row > total - 30) for row, total in zip(scores, sums, strict=True)]
        order = np.array(graphs.topological(first))
        for draw in range(1, draws):
            if not problem.go_on(draw / draws):
                return
            earlier, graph = _shuffle(order, candidates, sums, self.thinning, random), []
            for node, subsets in enumerate(likely):
                subsets = subsets[subsets & ~earlier[node] == 0]
                noisy = scores[node, subsets] + random.gumbel(size=len(subsets))
                graph.append(members(int(subsets[noisy.argmax()]), among[node]))
            yield graph

    def _candidates(self, problem: Problem, graph: Dag, node: int, blanket: set[int]) -> list[int]:
        allowed = problem.rules.allowed[node]
        if len(graph[node]) > _MOST_CANDIDATES:
            raise InvalidInput(f"this sampler needs `max_parents` to be {_MOST_CANDIDATES} or less")
        if allowed.sum() > self.candidates:
            problem.note(f"each node chose among its {self.candidates} likeliest parents")
        alone = problem.gains(node, problem.rules.required[node])
        merit = np.maximum(alone, problem.gains(node, graph[node]))
        ranked = sorted(
            np.flatnonzero(allowed).tolist(),
            key=lambda n: (n not in graph[node], node not in graph[n], n not in blanket, -merit[n]),
        )
        return sorted(ranked[: max(self.candidates, len(graph[node]))])


@kernel
def _shuffle(
    order: Integers, candidates: Integers, sums: Floats, sweeps: int, random: np.random.Generator
) -> Integers:
    """Metropolis moves of one node, in place. Returns each node's subset of earlier candidates."""
    nodes = len(order)
    places, earlier = np.argsort(order), np.zeros(nodes, np.int64)
    bits = np.zeros((nodes, nodes), np.int64)
    for node in range(nodes):
        for bit, other in enumerate(candidates[node]):
            if other != node:
                bits[node, other] = 1 << bit
                earlier[node] += bits[node, other] * (places[other] < places[node])
    for _ in range(sweeps * nodes):
        old, new = random.integers(0, nodes), random.integers(0, nodes)
        node, way, gain = order[old], 1 if new > old else -1, 0.0
        predecessors = earlier[node]
        for place in range(old + way, new + way, way):
            other = order[place]
            predecessors ^= bits[node, other]
            gain += sums[other, earlier[other] ^ bits[other, node]] - sums[other, earlier[other]]
        if np.log(random.random()) < gain + sums[node, predecessors] - sums[node, earlier[node]]:
            for place in range(old + way, new + way, way):
                order[place - way] = other = order[place]
                earlier[other] ^= bits[other, node]
            order[new], earlier[node] = node, predecessors
    return earlier
