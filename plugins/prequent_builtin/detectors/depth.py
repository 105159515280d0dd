from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Floats
from prequent_builtin.detectors.points import TIE, OnPoints


@dataclass
class Depth(OnPoints):
    """Minus Tukey's half-space depth: the least share of rows on one side of a plane through it."""

    directions: Annotated[int, Field(ge=1, le=2_000)] = 500
    """The planes are those across each axis, and across so many random directions."""

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        axes = points.shape[1]
        drawn = random.normal(size=(self.directions, axes))
        self._normals = np.vstack([np.eye(axes), drawn / np.linalg.norm(drawn, axis=1)[:, None]])
        self._shadows = np.sort(self._normals @ points.T, axis=1)

    def score_points(self, points: Floats) -> Floats:
        rows = self._shadows.shape[1]
        fewest, beyond = np.full(len(points), rows), np.zeros(len(points))
        for usual, shadow in zip(self._shadows, self._normals @ points.T, strict=True):
            below, above = usual.searchsorted(shadow + TIE), rows - usual.searchsorted(shadow - TIE)
            fewest = np.minimum(fewest, np.minimum(below, above))
            beyond = np.maximum(beyond, np.maximum(shadow - usual[-1], usual[0] - shadow))
        # All rows outside the hull have depth 0, so they rank by how far outside they are.
        return np.where(fewest > 0, -fewest / rows, beyond)
