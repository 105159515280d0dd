"""Squared Mahalanobis distances. The methods differ in which rows shape the ellipsoid.

Beyond `_MOST_ROBUST_AXES`, the robust ones choose their inliers in the leading principal
components.
"""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from prequent.plugin import Floats
from prequent_builtin.detectors.points import ByAxis, seed_from

Mask = NDArray[np.bool_]

# A category's axes always sum to the same, so the covariance is singular without these.
_STATE_VARIANCE, _NUMBER_VARIANCE = 1e-3, 1e-8
_MOST_ROBUST_AXES = 20
_FEWEST_ROWS_PER_AXIS = 4
_MOST_ROUNDS = 100


@dataclass
class Mahalanobis(ByAxis):
    """The squared distance from the mean, in units of the covariance."""

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        from sklearn.covariance import EmpiricalCovariance

        self._floor = np.where(self.space.is_number, _NUMBER_VARIANCE, _STATE_VARIANCE)
        with warnings.catch_warnings(action="ignore"):  # of a single row, and of low rank
            core = points[self.core(points, random)]
            found = EmpiricalCovariance(store_precision=False).fit(core)
        self._centre = found.location_
        variances, axes = np.linalg.eigh(found.covariance_ + np.diag(self._floor))
        self._precision = axes / variances.clip(_NUMBER_VARIANCE) @ axes.T

    def core(self, points: Floats, random: np.random.Generator) -> Mask:
        return np.ones(len(points), np.bool_)

    def terms(self, points: Floats) -> Floats:
        offsets = points - self._centre
        return np.asarray(offsets * (offsets @ self._precision))


class _Robust(Mahalanobis):
    most_rows = 1_000

    def core(self, points: Floats, random: np.random.Generator) -> Mask:
        # Without the noise, any half of the rows that share a state would have no volume.
        spread = points + random.normal(size=points.shape) * np.sqrt(self._floor)
        axes = min(_MOST_ROBUST_AXES, len(points) // _FEWEST_ROWS_PER_AXIS - 1)
        if axes < 1:
            return super().core(points, random)
        if points.shape[1] > axes:
            spread -= spread.mean(axis=0)
            spread = spread @ np.linalg.svd(spread, full_matrices=False)[2][:axes].T
        # The methods are affine equivariant, but their tests for zero are not.
        return self.inliers(spread / spread.std(axis=0).clip(max=1), random)

    @abstractmethod
    def inliers(self, points: Floats, random: np.random.Generator) -> Mask: ...


@dataclass
class MCD(_Robust):
    """Mahalanobis, from the half of the rows whose covariance has the least determinant."""

    def inliers(self, points: Floats, random: np.random.Generator) -> Mask:
        from sklearn.covariance import MinCovDet

        return np.asarray(MinCovDet(random_state=seed_from(random)).fit(points).support_)


@dataclass
class MVE(_Robust):
    """Mahalanobis, from the smallest ellipsoid that covers half of the rows."""

    trials: Annotated[int, Field(ge=1, le=100_000)] = 1_000
    """How many random sets of one more row than there are dimensions are tried."""

    def inliers(self, points: Floats, random: np.random.Generator) -> Mask:
        from scipy.stats import chi2

        rows, axes = points.shape
        covered, least, best = (rows + axes + 1) // 2, np.inf, np.zeros(rows)
        for _ in range(self.trials):
            subset = points[random.choice(rows, axes + 1, replace=False)]
            squares, log_determinant = _squared_distances(points, subset)
            reach = np.partition(squares, covered - 1)[covered - 1]
            if (log_volume := log_determinant + axes * np.log(reach)) < least:
                least, best = log_volume, squares / reach
        return np.asarray(best <= chi2.ppf(0.975, axes) / chi2.median(axes))


@dataclass
class BACON(_Robust):
    """Mahalanobis, from a clean set of rows that is grown outward from the median."""

    most_rows = 5_000

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The chance that any clean row of a normal sample is left out."""

    def inliers(self, points: Floats, random: np.random.Generator) -> Mask:
        from scipy.stats import chi2

        rows, axes = points.shape
        half, limit = (rows + axes + 1) // 2, chi2.isf(self.alpha / rows, axes)
        for_sample = 1 + (axes + 1) / (rows - axes) + 2 / (rows - 1 - 3 * axes)
        nearest = np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1))
        is_clean = np.isin(np.arange(rows), nearest[: _FEWEST_ROWS_PER_AXIS * axes])
        for _ in range(_MOST_ROUNDS):
            size = int(is_clean.sum())
            factor = for_sample + max((half - size) / (half + size), 0)
            passed = _squared_distances(points, points[is_clean])[0] < factor**2 * limit
            if (passed == is_clean).all():
                break
            is_clean = passed
        return is_clean


def _squared_distances(points: Floats, subset: Floats) -> tuple[Floats, float]:
    """Under the subset's mean and covariance, and the log of that covariance's determinant."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(subset.T)))
    variances = variances.clip(1e-12)
    along = (points - subset.mean(axis=0)) @ axes
    return (along**2 / variances).sum(axis=1), float(np.log(variances).sum())
