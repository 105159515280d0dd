import math
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dag, Problem, Search, Walk, graphs
from prequent_builtin.options import AtLeastOne, Positive, Share
from prequent_builtin.searches.hill_climbing import better, climb


@dataclass(frozen=True)
class Annealing(Search):
    """Wanders at a falling temperature (Kirkpatrick, 1983), and can add a whole v-structure."""

    takes_graph_scores = True

    moves: AtLeastOne = 10_000
    first_temperature: Positive = 100.0
    """In nats."""
    last_temperature: Positive = 1.0
    v_structure_share: Share = 0.2

    def search(self, problem: Problem) -> Dag:
        walk = Walk(problem)
        best, cooling = walk.graph, self.last_temperature / self.first_temperature
        for move in range(self.moves):
            if not problem.go_on(move / self.moves):
                break
            temperature = self.first_temperature * cooling ** (move / self.moves)
            if problem.nodes > 2 and problem.random.random() < self.v_structure_share:
                _offer_v_structure(walk, temperature)
            elif (gains := walk.gains()).max() > -np.inf:
                # Metropolis would refuse most moves, so draw one by its Boltzmann weight.
                walk.make(walk.draw(np.exp((gains - gains.max()) / temperature)))
            best = better(problem, best, walk.graph)
        return climb(Walk(problem, best))


def _offer_v_structure(walk: Walk, temperature: float) -> None:
    """Make a -> child <- b with no edge between a and b. Neither need gain alone, as in XOR."""
    problem, graph = walk.problem, list(walk.graph)
    child = int(problem.random.integers(problem.nodes))
    is_near = walk.edges[child] | walk.edges[:, child]
    weights = np.where(is_near, problem.nodes, 1.0) * (np.arange(problem.nodes) != child)
    a, b = problem.random.choice(problem.nodes, 2, False, weights / weights.sum()).tolist()
    graph[a], graph[b] = graph[a] - {b, child}, graph[b] - {a, child}
    graph[child] |= {a, b}
    if child not in graphs.ancestors(graph, [a, b]):
        gain = problem.total(graph) - walk.score
        if problem.random.random() < math.exp(min(gain, 0) / temperature):
            for node in (a, b, child):
                walk.set_parents(node, graph[node])
