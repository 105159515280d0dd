from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Floats, Observations
from prequent_builtin.detectors.points import OnPoints
from prequent_builtin.options import Positive


@dataclass
class OneClassSVM(OnPoints):
    """How far outside a one-class SVM's boundary a row is. Categories get a diffusion kernel."""

    most_rows = 2_000

    nu: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """At most this share of the rows lie outside the boundary."""
    gamma: Positive | None = None
    """Of the Gaussian kernel on numbers. By default 1 over the number of columns."""
    beta: Annotated[float, Field(ge=1e-6, le=1e3)] | None = None
    """How long a state diffuses. By default, so that a column of two states weighs as a number."""

    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        self._sizes = np.array(usual.sizes)
        super().fit(usual, random)

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        from sklearn import svm

        columns, states = len(self._sizes), self._sizes[self.space.column_of]
        faded = np.exp(-states * (self.beta or np.arctanh(np.exp(-4 / columns))))
        # The heat kernel of a complete graph, from one state to another over one to itself.
        likeness = (1 - faded) / (1 + (states - 1) * faded)
        # States lie 1 apart, so on axes stretched thus the Gaussian kernel is that very product.
        weights = np.where(self.space.is_number, self.gamma or 1 / columns, -np.log(likeness))
        self._stretch = np.sqrt(weights)
        self._fit = svm.OneClassSVM(nu=self.nu, gamma=1.0).fit(points * self._stretch)

    def score_points(self, points: Floats) -> Floats:
        return np.asarray(-self._fit.decision_function(points * self._stretch))
