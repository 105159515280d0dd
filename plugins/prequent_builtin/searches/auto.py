from dataclasses import dataclass

from prequent.plugin import Dag, GraphScore, Problem, Search
from prequent_builtin.searches.exact import Exact
from prequent_builtin.searches.hill_climbing import HillClimbing
from prequent_builtin.searches.order_search import OrderSearch

_MOST_EXACT_NODES = 10


@dataclass(frozen=True)
class Auto(Search):
    """`exact` on up to 10 nodes, and `order_search` on more; `hill_climbing` for `cll`."""

    takes_graph_scores = True

    def search(self, problem: Problem) -> Dag:
        if isinstance(problem.scorer, GraphScore):
            return HillClimbing().search(problem)
        return (Exact() if problem.nodes <= _MOST_EXACT_NODES else OrderSearch()).search(problem)


@dataclass(frozen=True)
class Given(Search):
    """Keeps the starting graph, so that it can be scored."""

    takes_graph_scores = True

    def search(self, problem: Problem) -> Dag:
        return problem.start
