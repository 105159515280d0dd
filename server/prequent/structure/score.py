"""What a score implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from prequent.network.compiled import Floats, Integers
from prequent.structure.counts import FamilyCounts
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag


class Score(ABC):
    """How well a graph suits the data. Higher is better, and -inf rules a graph out."""

    @abstractmethod
    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        """The score of one node under one set of parents. A graph's is the sum of its nodes'."""

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        """The node's score under each row of `parent_sets`. Override this to be faster."""
        return np.array([self.family(data, node, parents) for parents in parent_sets.tolist()])


class DirichletScore(Score):
    """The log marginal likelihood under a Dirichlet prior, from which tables can also be drawn."""

    @abstractmethod
    def prior(
        self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts
    ) -> Floats | float:
        """The prior's counts for these families, which broadcast against `counts.table`."""

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        counts = data.count_many(node, parent_sets)
        return counts.log_marginal(self.prior(data, node, parent_sets, counts))

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        return float(self.families(data, node, np.array([parents], np.int64))[0])


class GraphScore(Score):
    """A score that is no sum over families. Searches that need such a sum refuse it."""

    @abstractmethod
    def graph(self, data: Dataset, graph: Dag) -> float:
        """The part of the score that belongs to no one family."""

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        return 0.0
