"""The count tables of many families, and the sums over them that scores are made of."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prequent.network.compiled import Floats, Integers, inlined, kernel

_REMEMBERED = 256
_WHOLE = np.arange(1 << 15, dtype=np.float64)
_X_LOG_X = _WHOLE * np.log(np.maximum(_WHOLE, 1))


class FamilyCounts(NamedTuple):
    """The count tables of one node under several sets of parents, stacked."""

    table: Floats
    """Parent configurations by states. The last parent varies fastest."""
    bounds: Integers
    """The row of `table` at which each family begins, and then its length."""

    @property
    def configurations(self) -> Integers:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def states(self) -> int:
        return int(self.table.shape[1])

    @property
    def parameters(self) -> Integers:
        """How many of each family's probabilities are free."""
        return self.configurations * (self.states - 1)

    def total(self, by_configuration: ArrayLike) -> Floats:
        """Sum one value for each row of `table` into one for each family."""
        return np.add.reduceat(np.asarray(by_configuration, np.float64), self.bounds[:-1])

    def spread(self, by_family: ArrayLike) -> Floats:
        """Repeat one value for each family, as a column beside the rows of `table`."""
        return np.repeat(np.asarray(by_family, np.float64), self.configurations)[:, None]

    def log_likelihood(self) -> Floats:
        """Each family's, under the probabilities that fit it best."""
        return _log_likelihood(self.table, self.bounds, _X_LOG_X)

    def log_marginal(self, prior: ArrayLike) -> Floats:
        """Each family's log marginal likelihood. The Dirichlet counts broadcast against `table`."""
        alphas = np.asarray(prior, np.float64)
        rows, columns = (1, 1, *alphas.shape)[-2:]
        if alphas.ndim > 2 or rows not in (1, len(self.table)) or columns not in (1, self.states):
            raise ValueError(f"a prior of shape {alphas.shape} does not fit {self.table.shape}")
        row_step = columns if rows > 1 else 0
        state_step = 1 if columns > 1 else 0
        return _log_marginal(self.table, self.bounds, alphas.flatten(), row_step, state_step)


@inlined
def _x_log_x(count: float, known: Floats) -> float:
    whole = np.uint32(min(count, len(known) - 1))
    return known[whole] if whole == count else count * math.log(count)


@inlined
def _log_rising(alpha: float, count: float, known: Floats) -> float:
    """ln Gamma(alpha + count) / Gamma(alpha). `known` has an alpha and a result by count."""
    if known[0, 0] != alpha:
        known[0, 0], known[1, 0] = alpha, math.lgamma(alpha)
    whole = np.uint32(min(count, _REMEMBERED - 1))
    if whole != count:
        return float(math.lgamma(alpha + count) - known[1, 0])
    if known[0, whole] != alpha:
        known[0, whole], known[1, whole] = alpha, math.lgamma(alpha + count) - known[1, 0]
    return float(known[1, whole])


@kernel
def _log_likelihood(table: Floats, bounds: Integers, known: Floats) -> Floats:
    sums = np.empty(len(bounds) - 1)
    for family in range(len(sums)):
        total = 0.0
        for row in range(bounds[family], bounds[family + 1]):
            rows = fit = 0.0
            for state in range(table.shape[1]):
                rows += table[row, state]
                fit += _x_log_x(table[row, state], known)
            total += fit - _x_log_x(rows, known)
        sums[family] = total
    return sums


@kernel
def _log_marginal(
    table: Floats, bounds: Integers, alphas: Floats, row_step: int, state_step: int
) -> Floats:
    sums = np.zeros(len(bounds) - 1)
    # Most priors are the same from cell to cell, and most counts are small.
    cells, totals = np.full((2, _REMEMBERED), np.nan), np.full((2, _REMEMBERED), np.nan)
    for family in range(len(sums)):
        for row in range(bounds[family], bounds[family + 1]):
            rows = 0.0
            for state in range(table.shape[1]):
                rows += table[row, state]
            if rows > 0:
                prior, fit = 0.0, 0.0
                for state in range(table.shape[1]):
                    count, alpha = table[row, state], alphas[row * row_step + state * state_step]
                    prior += alpha
                    if count > 0:
                        fit += _log_rising(alpha, count, cells)
                sums[family] += fit - _log_rising(prior, rows, totals)
    return sums
