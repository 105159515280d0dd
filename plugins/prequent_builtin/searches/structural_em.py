import sys
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dag, Dataset, Problem, Walk
from prequent_builtin.options import AtLeastOne
from prequent_builtin.searches.auto import Auto
from prequent_builtin.searches.hill_climbing import climb
from prequent_builtin.searches.parents import best_changes

_CANDIDATES = 50


@dataclass(frozen=True)
class StructuralEM(Auto):
    """Draws the blank cells and improves the graph, in turn (Friedman, 1997)."""

    fills_blanks = True

    rounds: AtLeastOne = 12
    """The most. It takes 4 if no column is over 5% blank, and 1 if none is over 1%."""
    sweeps: AtLeastOne = 2
    """Of the blank cells, in each round."""
    ends_with_search: bool = True
    """False gives the last round's graph, which is enough if only the filled rows are wanted."""

    def search(self, problem: Problem) -> Dag:
        graph, rounds = problem.start, min(self.rounds, _rounds_needed(problem.data))
        for round_ in range(rounds):
            if not problem.go_on(round_ / rounds):
                break
            # Draws bear out the graph that they came from, so wrong arrows must go early.
            is_thorough = round_ % 4 == 3
            here = problem.starting_at(graph)
            graph = super().search(here) if is_thorough else climb(Walk(_narrowed(here)))
            problem.refill(graph, self.sweeps)
        return super().search(problem.starting_at(graph)) if self.ends_with_search else graph


def _narrowed(problem: Problem) -> Problem:
    """Among many nodes, each may take only the parents that now gain most (Friedman, 1999)."""
    if problem.nodes <= 4 * _CANDIDATES:
        return problem
    likely = np.zeros_like(problem.rules.allowed)
    for node, parents in enumerate(problem.start):
        likely[node, [*parents, *best_changes(problem, node, parents, _CANDIDATES)]] = True
    return problem.restricted(allowed=likely | likely.T)


def _rounds_needed(data: Dataset) -> int:
    """EM's error shrinks each round by about the share that is missing."""
    if data.is_filled is None:
        return 0
    share = data.is_filled.mean(axis=1).max()
    return 1 if share <= 0.01 else 4 if share <= 0.05 else sys.maxsize
