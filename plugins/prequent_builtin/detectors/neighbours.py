"""Detectors that compare a row with its neighbours."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Floats, Integers
from prequent_builtin.detectors.points import (
    TIE,
    OnPoints,
    distances,
    from_distances,
    typical_distance,
)
from prequent_builtin.options import Positive

Neighbours = Annotated[int, Field(ge=1, le=100)]


class _ByDistance(OnPoints):
    most_rows = 2_000
    _points: Floats

    def score_points(self, points: Floats) -> Floats:
        return from_distances(points, self._points, self.score_distances)

    @abstractmethod
    def score_distances(self, between: Floats) -> Floats: ...


@dataclass
class DistanceBased(_ByDistance):
    """The share of rows beyond `radius`. A row is a DB(p, r) outlier if this is at least p."""

    radius: Positive | None = None
    """By default the median distance between rows."""

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        self._points, self._radius = points, self.radius or typical_distance(points)

    def score_distances(self, between: Floats) -> Floats:
        return np.asarray((between > self._radius + TIE).mean(axis=1))


class _ByNearest(_ByDistance):
    """Equal rows count once, or a row with many copies would have an infinite density."""

    neighbours: int

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        self._points = np.unique(points, axis=0)
        self._count = min(self.neighbours, len(self._points) - 1)
        if self._count:
            self.fit_distances(distances(self._points, self._points))

    def score_points(self, points: Floats) -> Floats:
        if not self._count:  # there is no density to compare with
            return distances(points, self._points)[:, 0]
        return super().score_points(points)

    @abstractmethod
    def fit_distances(self, between: Floats) -> None: ...


@dataclass
class LOF(_ByNearest):
    """The local outlier factor: how much denser a row's neighbours lie than it does."""

    neighbours: Neighbours = 20

    def fit_distances(self, between: Floats) -> None:
        from sklearn.neighbors import LocalOutlierFactor

        self._fit = LocalOutlierFactor(self._count, metric="precomputed", novelty=True).fit(between)

    def score_distances(self, between: Floats) -> Floats:
        return np.asarray(-self._fit.score_samples(between))


@dataclass
class COF(_ByNearest):
    """The connectivity-based outlier factor, for rows that lie off a thin pattern."""

    neighbours: Neighbours = 20

    def fit_distances(self, between: Floats) -> None:
        self._between = between
        self._chained = self._chain(between + np.diag(np.full(len(between), np.inf)))[0]

    def score_distances(self, between: Floats) -> Floats:
        chained, nearest = self._chain(between)
        return np.asarray(chained / np.maximum(self._chained[nearest].mean(axis=1), TIE))

    def _chain(self, between: Floats) -> tuple[Floats, Integers]:
        """Each point's average chaining distance, and its neighbours.

        The chain grows as Prim's tree does, and its earlier links weigh more.
        """
        count, rows = self._count, np.arange(len(between))
        nearest = np.sort(np.argpartition(between, count - 1, axis=1)[:, :count], axis=1)
        gaps = np.take_along_axis(between, nearest, axis=1)
        total, is_joined = np.zeros(len(between)), np.zeros(gaps.shape, np.bool_)
        for weight in range(count, 0, -1):
            joining = np.where(is_joined, np.inf, gaps).argmin(axis=1)
            total += weight * gaps[rows, joining]
            is_joined[rows, joining] = True
            gaps = np.minimum(gaps, self._between[nearest[rows, joining][:, None], nearest])
        return 2 * total / (count * (count + 1)), nearest


@dataclass
class LOCI(_ByDistance):
    """By how many deviations a row has fewer neighbours than its neighbours do, at any scale."""

    most_rows = 1_000

    alpha: Annotated[float, Field(ge=0.01, le=1)] = 0.5
    """Neighbours are counted within this share of the radius within which rows are compared."""
    neighbours: Neighbours = 20
    """A radius must hold at least so many rows."""
    radii: Annotated[int, Field(ge=2, le=200)] = 24

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        self._points, between = points, distances(points, points)
        apart = between[between > 0] if between.any() else np.ones(1)
        self._radii = np.geomspace(np.quantile(apart, 0.001), apart.max() / self.alpha, self.radii)
        self._counts = [(between <= self.alpha * r + TIE).sum(axis=1) * 1.0 for r in self._radii]

    def score_distances(self, between: Floats) -> Floats:
        best = np.full(len(between), -np.inf)
        for radius, counts in zip(self._radii, self._counts, strict=True):
            # The row joins the others: it is in its own sample, and adds to the near ones' counts.
            powers = np.column_stack([np.ones(len(counts)), counts, counts**2])
            size, total, squares = ((between <= radius + TIE) @ powers).T
            near, near_total = ((between <= self.alpha * radius + TIE) @ powers[:, :2]).T
            count = near + 1
            mean = (total + near + count) / (size + 1)
            variance = (squares + 2 * near_total + near + count**2) / (size + 1) - mean**2
            deviations = (mean - count) / np.sqrt(variance.clip(TIE))
            is_enough = size >= min(self.neighbours, len(counts))
            best = np.maximum(best, np.where(is_enough, deviations, -np.inf))
        # Seen from far enough the rows are one clump, and this is the limit.
        return np.where(best > -np.inf, best, np.sqrt(len(self._points)))
