from dataclasses import dataclass

from prequent.plugin import Dag, GraphScore, Problem, Search
from prequent_builtin.options import Count
from prequent_builtin.searches.exact import Exact
from prequent_builtin.searches.ges import GES
from prequent_builtin.searches.hill_climbing import HillClimbing, better
from prequent_builtin.searches.order_search import OrderSearch

_MOST_EXACT_NODES = 10
_MOST_PATIENCE = 120
"""In shakes, so that a wide problem ends in reasonable time."""


@dataclass(frozen=True)
class Auto(Search):
    """`exact` on up to 10 nodes, and `order_search` on more; `hill_climbing` for `cll`."""

    takes_graph_scores = True

    ges_above: Count = 120
    """On more nodes than this, `ges` finds the starting graph."""

    def search(self, problem: Problem) -> Dag:
        if isinstance(problem.scorer, GraphScore):
            return HillClimbing().search(problem)
        if problem.nodes <= _MOST_EXACT_NODES:
            return Exact().search(problem)
        if problem.nodes > self.ges_above:
            climbed = HillClimbing().search(problem)  # in case time runs out
            problem = problem.starting_at(better(problem, climbed, GES().search(problem)))
        return OrderSearch(patience=min(1, _MOST_PATIENCE / problem.nodes)).search(problem)


@dataclass(frozen=True)
class Given(Search):
    """Keeps the starting graph, so that it can be scored."""

    takes_graph_scores = True

    def search(self, problem: Problem) -> Dag:
        return problem.start
