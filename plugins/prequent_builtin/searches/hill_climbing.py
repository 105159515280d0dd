"""Searches that make the best single move, again and again."""

from dataclasses import dataclass

import numpy as np

from prequent.plugin import LEAST_GAIN, Dag, Move, Problem, Search, Walk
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


@dataclass(frozen=True)
class Tabu(Search):
    """Takes the best move even if it loses, but undoes no recent one (Glover, 1989)."""

    takes_graph_scores = True

    tenure: AtLeastOne = 50
    """The most moves for which a pair of nodes is left alone, unless that beats the best graph."""
    patience: Count = 300
    """It ends after so many moves with no better graph."""

    def search(self, problem: Problem) -> Dag:
        walk, barred_for = Walk(problem), dict[Move, int]()
        best, above_best, stale = walk.graph, 0.0, 0
        longest = min(self.tenure, problem.nodes * (problem.nodes - 1) // 2)
        while stale <= self.patience and problem.go_on():
            gains = walk.gains()
            for move in barred_for:
                if above_best + gains[move] < LEAST_GAIN:
                    gains[move] = -np.inf
            barred_for = {move: left - 1 for move, left in barred_for.items() if left > 1}
            (child, parent), gain = walk.best(gains)
            stale += 1
            if gain > -np.inf:
                walk.make((child, parent))
                # With a fixed tenure the walk can go round in a circle.
                tenure = int(problem.random.integers(longest)) + 1
                barred_for[child, parent] = barred_for[parent, child] = tenure
                if (above_best := above_best + gain) >= LEAST_GAIN:
                    best, above_best, stale = walk.graph, 0.0, 0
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
