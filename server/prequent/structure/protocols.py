"""What a score, a search and a sampler implement."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from prequent.network.compiled import Floats, Integers
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag

if TYPE_CHECKING:
    from prequent.structure.problem import Problem


class Score(ABC):
    """How well a graph suits the data. Higher is better, and -inf rules a graph out."""

    @abstractmethod
    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        """The score of one node under one set of parents. A graph's is the sum of its nodes'."""

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        """The node's score under each row of `parent_sets`. Override this to be faster."""
        return np.array([self.family(data, node, parents) for parents in parent_sets.tolist()])


class GraphScore(Score):
    """A score that is no sum over families. Searches that need such a sum refuse it."""

    @abstractmethod
    def graph(self, data: Dataset, graph: Dag) -> float:
        """The part of the score that belongs to no one family."""

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        return 0.0


class Search(ABC):
    """Finds an acyclic graph that scores well, within the problem's rules."""

    default_score: ClassVar[str] = "bic"
    takes_graph_scores: ClassVar[bool] = False
    """True for a search that compares graphs only by `Problem.total` or a `Walk`."""
    fills_blanks: ClassVar[bool] = False
    """True for a search that calls `Problem.refill`. For others, EM fills the blanks first."""

    @abstractmethod
    def search(self, problem: "Problem") -> Sequence[Iterable[int]]:
        """Each node's parents. All chance must come from `problem.random`."""


class Sampler(Search):
    """Draws graphs with a probability that follows exp(score + log prior)."""

    @abstractmethod
    def sample(self, problem: "Problem", draws: int) -> Iterator[Dag]:
        """One chain. Its first draws are thrown away, so it needs no burn-in of its own."""

    def search(self, problem: "Problem") -> Dag:
        return max(self.sample(problem, 1_000), key=problem.total, default=problem.start)
