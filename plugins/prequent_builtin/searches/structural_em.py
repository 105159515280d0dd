from dataclasses import dataclass

from prequent.plugin import Dag, Problem, Walk
from prequent_builtin.options import AtLeastOne
from prequent_builtin.searches.auto import Auto
from prequent_builtin.searches.hill_climbing import climb


@dataclass(frozen=True)
class StructuralEM(Auto):
    """Draws the blank cells and improves the graph, in turn (Friedman, 1997)."""

    fills_blanks = True

    rounds: AtLeastOne = 12
    sweeps: AtLeastOne = 2
    """Of the blank cells, in each round."""

    def search(self, problem: Problem) -> Dag:
        graph = problem.start
        for round_ in range(0 if problem.data.is_filled is None else self.rounds):
            if not problem.go_on(round_ / self.rounds):
                break
            # Draws bear out the graph that they came from, so wrong arrows must go early.
            is_thorough = round_ % 4 == 3
            here = problem.starting_at(graph)
            graph = super().search(here) if is_thorough else climb(Walk(here))
            problem.refill(graph, self.sweeps)
        return super().search(problem.starting_at(graph))
