"""Normalised maximum likelihood: the log-likelihood, less the regret of a multinomial."""

import math
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dataset, Floats, Integers, kernel
from prequent_builtin.scores import BatchScore

_LARGE = 1e200
_MOST_SUMMED_ROWS = 1e8


@dataclass(frozen=True)
class FactorizedNML(BatchScore):
    """The log-likelihood, less the regret of each parent configuration (Silander, 2008)."""

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        counts = data.count_many(node, parent_sets)
        rows, positions = np.unique(counts.table.sum(axis=1), return_inverse=True)
        regrets = _regrets(rows, np.full(len(rows), counts.states))
        return counts.log_likelihood() - counts.total(regrets[positions])


@dataclass(frozen=True)
class QuotientNML(BatchScore):
    """The NML of a whole family, over that of its parents (Silander, 2018)."""

    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats:
        counts = data.count_many(node, parent_sets)
        sizes, positions = np.unique(counts.configurations, return_inverse=True)
        rows = np.full(len(sizes), data.weights_at(node).sum())
        regrets = _regrets(rows, sizes * counts.states) - _regrets(rows, sizes)
        return counts.log_likelihood() - regrets[positions]


@kernel
def _regrets(rows: Floats, states: Integers) -> Floats:
    """The series of Mononen and Myllymäki (2008), up to where its terms no longer count."""
    regrets = np.empty(len(rows))
    for at in range(len(rows)):
        n, r = min(rows[at], _MOST_SUMMED_ROWS), states[at]
        # Only huge weights reach so far, and by then the regret grows as BIC's penalty does.
        scale = (r - 1) / 2 * math.log(rows[at] / n) if rows[at] > n else 0.0
        term, total, k = 1.0, 1.0, 0
        while k < n and term > 1e-18 * total:
            term *= (n - k) * (r - 1 + k) / (n * (k + 1))
            total, k = total + term, k + 1
            if total > _LARGE:
                term, total, scale = term / _LARGE, total / _LARGE, scale + math.log(_LARGE)
        regrets[at] = scale + math.log(total)
    return regrets
