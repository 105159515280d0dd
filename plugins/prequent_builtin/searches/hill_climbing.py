from dataclasses import dataclass

import numpy as np

from prequent.plugin import LEAST_GAIN, Dag, Problem, Search, Walk
from prequent_builtin.options import AtLeastOne, Count


@dataclass(frozen=True)
class HillClimbing(Search):
    """Adds, removes or reverses the edge that gains most, until none gains."""

    takes_graph_scores = True

    restarts: Count = 0
    """Each shakes the best graph so far, and climbs again."""
    shakes: AtLeastOne = 10
    """How many edges a restart removes or reverses."""

    def search(self, problem: Problem) -> Dag:
        best = climb(Walk(problem))
        for restart in range(self.restarts):
            if not problem.go_on(restart / self.restarts):
                break
            walk = Walk(problem, best)
            for _ in range(self.shakes):
                edges = walk.edges
                if (moves := (walk.gains() > -np.inf) & (edges | edges.T)).any():
                    walk.make(walk.draw(moves))
            best = better(problem, best, climb(walk))
        return best


def climb(walk: Walk) -> Dag:
    while walk.problem.go_on(is_essential=True):
        move, gain = walk.best()
        if gain < LEAST_GAIN:
            break
        walk.make(move)
    return walk.graph


def better(problem: Problem, first: Dag, second: Dag) -> Dag:
    return second if problem.total(second) > problem.total(first) + LEAST_GAIN else first
