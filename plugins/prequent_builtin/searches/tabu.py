from collections import deque
from dataclasses import dataclass

import numpy as np

from prequent.plugin import LEAST_GAIN, Dag, Move, Problem, Search, Walk
from prequent_builtin.options import Count


@dataclass(frozen=True)
class Tabu(Search):
    """Takes the best move even if it loses, but undoes no recent one (Glover, 1989)."""

    takes_graph_scores = True

    tenure: Count = 30
    """For how many moves a pair of nodes is left alone, unless that would beat the best graph."""
    patience: Count = 300
    """It ends after so many moves with no better graph."""

    def search(self, problem: Problem) -> Dag:
        walk, recent = Walk(problem), deque[Move](maxlen=min(self.tenure, problem.nodes))
        best, above_best, stale = walk.graph, 0.0, 0
        while stale <= self.patience and problem.go_on():
            gains = walk.gains()
            for child, parent in recent:
                for move in ((child, parent), (parent, child)):
                    if above_best + gains[move] < LEAST_GAIN:
                        gains[move] = -np.inf
            move, gain = walk.best(gains)
            if gain == -np.inf:
                break
            recent.append(walk.make(move))
            above_best, stale = above_best + gain, stale + 1
            if above_best >= LEAST_GAIN:
                best, above_best, stale = walk.graph, 0.0, 0
        return best
