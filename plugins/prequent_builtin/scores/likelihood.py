"""The log-likelihood, and the scores that charge it for each free parameter."""

import math
from dataclasses import dataclass

from prequent.plugin import Dataset, Floats, Integers
from prequent_builtin.options import NotNegative
from prequent_builtin.scores import BatchScore


def bic_cost(data: Dataset) -> float:
    """Weights that add up to almost nothing must not make parameters free."""
    return math.log(max(data.total_weight, min(data.rows, 8), 1)) / 2


@dataclass(frozen=True)
class LogLikelihood(BatchScore):
    """The log-likelihood of the best tables. No edge lowers it, so limit the parents."""

    def cost(self, data: Dataset) -> float:
        """Of one free parameter."""
        return 0.0

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        counts = data.count_many(node, parent_sets)
        return counts.log_likelihood() - self.cost(data) * counts.parameters


@dataclass(frozen=True)
class AIC(LogLikelihood):
    """The log-likelihood, less 1 for each free parameter (Akaike, 1974)."""

    def cost(self, data: Dataset) -> float:
        return 1.0


@dataclass(frozen=True)
class BIC(LogLikelihood):
    """The log-likelihood, less ln(rows) / 2 for each free parameter (Schwarz, 1978)."""

    penalty: NotNegative = 1.0

    def cost(self, data: Dataset) -> float:
        return self.penalty * bic_cost(data)
