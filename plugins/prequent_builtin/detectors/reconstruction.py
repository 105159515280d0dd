"""Squeeze a row through a few components, and measure the squared error of what comes back."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Floats
from prequent_builtin.detectors.points import (
    FARTHEST_LEARNED,
    TIE,
    ByAxis,
    OnPoints,
    distances,
    from_distances,
    seed_from,
    typical_distance,
)
from prequent_builtin.options import Positive

Components = Annotated[int, Field(ge=1, le=200)]
Passes = Annotated[int, Field(ge=1, le=1_000)]

_MOST_COMPONENTS = 20


@dataclass
class _Squeezing(ByAxis):
    components: Components | None = None
    """By default half as many as there are columns, up to 20."""

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        points = points.clip(-FARTHEST_LEARNED, FARTHEST_LEARNED)
        wanted = self.components or min(len(set(self.space.column_of)) // 2, _MOST_COMPONENTS)
        self._mean = points.mean(axis=0)
        centred = points - self._mean
        # With a component for every dimension, nothing would be lost.
        self._count = min(wanted, int(np.linalg.matrix_rank(centred, TIE)), points.shape[1] - 1)
        if self._count:
            self.learn(centred, random)

    def terms(self, points: Floats) -> Floats:
        centred = points - self._mean
        lost: Floats = centred - self.rebuild(centred) if self._count else centred
        return lost * lost

    @abstractmethod
    def learn(self, centred: Floats, random: np.random.Generator) -> None: ...

    @abstractmethod
    def rebuild(self, centred: Floats) -> Floats: ...


@dataclass
class PCA(_Squeezing):
    """The squared distance from the plane of the principal components."""

    def learn(self, centred: Floats, random: np.random.Generator) -> None:
        from sklearn import decomposition

        self._basis = decomposition.PCA(self._count, svd_solver="full").fit(centred).components_

    def rebuild(self, centred: Floats) -> Floats:
        return np.asarray(centred @ self._basis.T @ self._basis)


@dataclass
class GHA(PCA):
    """As `pca`, learned a row at a time by Sanger's rule. With one component it is Oja's."""

    rate: Annotated[float, Field(gt=0, le=1)] = 0.3
    """The first step's size. It falls to nothing over the passes."""
    passes: Passes = 3

    def learn(self, centred: Floats, random: np.random.Generator) -> None:
        weights = np.linalg.qr(random.normal(size=(centred.shape[1], self._count)))[0].T
        lengths = np.square(centred).sum(axis=1)
        scales = np.maximum(lengths, lengths.mean())  # so that no long row overshoots
        steps = self.passes * len(centred)
        for step in range(steps):
            row = step % len(centred)
            outputs = (weights @ centred[row])[:, None]
            unexplained = centred[row] - np.cumsum(outputs * weights, axis=0)
            weights += self.rate * (1 - step / steps) ** 2 / scales[row] * outputs * unexplained
        self._basis = np.linalg.qr(weights.T)[0].T


@dataclass
class Autoencoder(_Squeezing):
    """The squared error of a small neural network that is trained to repeat its input."""

    passes: Passes = 60

    def learn(self, centred: Floats, random: np.random.Generator) -> None:
        from sklearn.neural_network import MLPRegressor

        wide = max(2 * self._count, 32)
        self._network = MLPRegressor(
            hidden_layer_sizes=(wide, self._count, wide),
            activation="tanh",
            batch_size=min(max(len(centred) // 20, 1), 200),
            learning_rate_init=0.005,
            max_iter=self.passes,
            random_state=seed_from(random),
        )
        with warnings.catch_warnings(action="ignore"):  # that `passes` ended the training
            self._network.fit(centred, centred)

    def rebuild(self, centred: Floats) -> Floats:
        return np.asarray(self._network.predict(centred))


@dataclass
class KernelPCA(OnPoints):
    """The squared distance from the principal components in a Gaussian kernel's feature space."""

    most_rows = 1_000

    components: Components = 20
    width: Positive | None = None
    """The kernel's standard deviation. By default half the median distance between rows."""

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        from sklearn import decomposition

        self._points, self._width = points, self.width or typical_distance(points) / 2
        kernel = self._kernel(distances(points, points))
        self._grand_mean = kernel.mean()
        self._fit = decomposition.KernelPCA(
            self.components, kernel="precomputed", eigen_solver="dense"
        ).fit(kernel)

    def score_points(self, points: Floats) -> Floats:
        def error(between: Floats) -> Floats:
            kernel = self._kernel(between)
            from_mean = 1 - 2 * kernel.mean(axis=1) + self._grand_mean
            return np.asarray(from_mean - np.square(self._fit.transform(kernel)).sum(axis=1))

        return from_distances(points, self._points, error)

    def _kernel(self, between: Floats) -> Floats:
        return np.exp(-0.5 * np.square(between / self._width))
