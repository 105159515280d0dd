"""Log marginal likelihoods, which differ only in their Dirichlet priors."""

from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dataset, DirichletScore, FamilyCounts, Floats, Integers
from prequent_builtin.options import Positive

_LEAST_SHARE = 1e-12  # a row that the prior network rules out is very unlikely, not impossible


@dataclass(frozen=True)
class K2(DirichletScore):
    """The log marginal likelihood, with 1 in every cell (Cooper and Herskovits, 1992)."""

    def prior(self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts) -> float:
        return 1.0


@dataclass(frozen=True)
class BDJ(DirichletScore):
    """The log marginal likelihood, with Jeffreys' 1/2 in every cell (Suzuki, 2017)."""

    def prior(self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts) -> float:
        return 0.5


@dataclass(frozen=True)
class PerRow(DirichletScore):
    """The log marginal likelihood under a model's default prior: `ess` for each configuration."""

    ess: Positive = 1.0

    def prior(self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts) -> float:
        return self.ess / counts.states


@dataclass(frozen=True)
class BDeu(DirichletScore):
    """The log marginal likelihood, with `ess` spread evenly over each table (Buntine, 1991)."""

    ess: Positive = 1.0

    def prior(
        self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts
    ) -> Floats:
        return counts.spread(self.ess / counts.configurations / counts.states)


@dataclass(frozen=True)
class BDs(DirichletScore):
    """As BDeu, but `ess` goes only to the configurations that occur (Scutari, 2016)."""

    ess: Positive = 1.0

    def prior(
        self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts
    ) -> Floats:
        seen = np.maximum(counts.total(counts.table.any(axis=1)), 1)
        return counts.spread(self.ess / seen / counts.states)


@dataclass(frozen=True)
class BDe(DirichletScore):
    """As BDeu, but the model's prior network spreads `ess` (Heckerman, 1995)."""

    ess: Positive = 1.0

    def prior(
        self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts
    ) -> Floats:
        return self.ess * np.maximum(data.expected(node, parent_sets), _LEAST_SHARE)
