"""What a search and a sampler implement."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from prequent.structure.graphs import Dag
from prequent.structure.problem import Problem


class Search(ABC):
    """Finds an acyclic graph that scores well, within the problem's rules."""

    default_score: ClassVar[str] = "bic"
    takes_graph_scores: ClassVar[bool] = False
    """True for a search that compares graphs only by `Problem.total` or a `Walk`."""
    needs_prior: ClassVar[bool] = False
    """True for a search that draws tables, and so takes only a `DirichletScore`."""
    fills_blanks: ClassVar[bool] = False
    """True for a search that calls `Problem.refill`. For others, EM fills the blanks first."""

    @abstractmethod
    def search(self, problem: Problem) -> Sequence[Iterable[int]]:
        """Each node's parents. All chance must come from `problem.random`."""


class Sampler(Search):
    """Draws graphs with a probability that follows exp(score + log prior)."""

    @abstractmethod
    def sample(self, problem: Problem, draws: int) -> Iterator[Dag]:
        """One chain. Its first draws are thrown away, so it needs no burn-in of its own."""

    def search(self, problem: Problem) -> Dag:
        return max(self.sample(problem, 1_000), key=problem.total, default=problem.start)
