"""Simple detectors of incidents in numbers. Each is fitted once, to rows known to be normal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import lfilter

from bench.incident_scoring import SAME_ALERT_WITHIN, Opening

Floats = NDArray[np.float64]

_FITTED_SHARE = 0.7
"""Of the training rows. The rest show how large an error gets on rows that a fit has not seen."""
_LEAST_SPREAD = 0.01
"""In standard deviations, so that a column that is nearly constant does not drown the others."""
_RIDGE = 0.01
_LAGS = 2
_MOST_TERMS = 5
_HIGH_QUANTILE = 0.999
_ROWS_BLAMED = 3


def z_score(values: Floats, fitted: int) -> Floats:
    centre, spread = values[:fitted].mean(axis=0), values[:fitted].std(axis=0)
    return (values - centre) / np.maximum(spread, _LEAST_SPREAD)


def quartiles(values: Floats, fitted: int) -> Floats:
    """Distance from the median, in interquartile ranges. Where that is 0, the z-score."""
    low, median, high = np.percentile(values[:fitted], [25, 50, 75], axis=0)
    return np.divide(values - median, high - low, out=z_score(values, fitted), where=high > low)


def regression(values: Floats, fitted: int) -> Floats:
    """A ridge regression of each column on all the others, read off the precision matrix."""
    covariance = values[:fitted].T @ values[:fitted] / fitted
    precision = np.linalg.inv(covariance + _RIDGE * np.eye(len(covariance)))
    return z_score(values @ precision / precision.diagonal(), fitted)


def sparse_regression(values: Floats, fitted: int) -> Floats:
    """Each column on a few of the others and of its own last values, chosen one at a time."""
    width = values.shape[1]
    lags = [values[np.maximum(np.arange(len(values)) - lag, 0)] for lag in range(1, _LAGS + 1)]
    terms = np.hstack([values, *lags])
    covariance = terms[:fitted].T @ terms[:fitted] / fitted
    weights = np.zeros((len(covariance), width))
    for column in range(width):
        others = [other for other in range(width) if other != column]
        candidates = [*others, *range(column + width, len(covariance), width)]
        chosen = _forward_selection(covariance, column, candidates, fitted)
        inner = covariance[np.ix_(chosen, chosen)]
        weights[chosen, column] = np.linalg.solve(inner, covariance[chosen, column])
    return z_score(values - terms @ weights, fitted)


def _forward_selection(
    covariance: Floats, target: int, candidates: Sequence[int], rows: int
) -> list[int]:
    """Add the term that explains most of what is left, for as long as BIC improves."""
    chosen, left = [], covariance
    for _ in range(_MOST_TERMS):
        gains = left[target, candidates] ** 2 / (left.diagonal()[candidates] + _LEAST_SPREAD**2)
        if gains.max() <= (left[target, target] + _LEAST_SPREAD**2) * np.log(rows) / rows:
            break
        best = candidates[gains.argmax()]
        chosen.append(best)
        left = left - np.outer(left[best], left[best]) / left[best, best]
    return chosen


def largest(errors: Floats) -> Floats:
    """One statistic a row: its largest error."""
    return np.abs(errors).max(axis=1, keepdims=True)


def pooled(errors: Floats) -> Floats:
    """Three statistics a row: the surprise of all its columns, faded over 1, 5 and 30 rows."""
    surprise = _surprise(errors).sum(axis=1)
    return np.column_stack([lfilter([1 / n], [1, 1 / n - 1], surprise) for n in (1, 5, 30)])


def _surprise(errors: Floats) -> Floats:
    """Under a Student's t with four degrees of freedom, up to constants."""
    return np.log1p(errors**2 / 4)


@dataclass(frozen=True)
class Peer:
    errors: Callable[[Floats, int], Floats]
    statistics: Callable[[Floats], Floats]
    margin: float
    """A statistic's threshold is this multiple of its high quantile in the training rows."""

    def openings(self, rows: pd.DataFrame, train: int) -> list[Opening]:
        """An alert opens at a row over the threshold, unless one of the last few was too."""
        numbers = rows.select_dtypes(["number", "bool"]).astype(float)
        fitted = int(train * _FITTED_SHARE)
        centre, spread = numbers[:fitted].mean(), numbers[:fitted].std()
        values = ((numbers - centre) / spread.where(spread > 1e-12, 1)).fillna(0).to_numpy()
        errors = self.errors(values, fitted)
        statistics = self.statistics(errors)
        threshold = self.margin * np.quantile(statistics[:train], _HIGH_QUANTILE, axis=0)
        over = np.flatnonzero((statistics > threshold).any(axis=1))
        opened = over[np.diff(over, prepend=-np.inf) > SAME_ALERT_WITHIN]
        blamed = [
            _surprise(errors[row : row + _ROWS_BLAMED]).sum(axis=0).argmax() for row in opened
        ]
        return list(map(Opening, opened.tolist(), numbers.columns[blamed]))


PEERS = {
    "z-score": Peer(z_score, largest, 1.1),
    "median and quartiles": Peer(quartiles, largest, 1.2),
    "regression": Peer(regression, largest, 1.3),
    "sparse regression": Peer(sparse_regression, pooled, 1.4),
}
