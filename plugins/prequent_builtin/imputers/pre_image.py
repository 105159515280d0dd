"""Fill blanks so that a row lies as near as it can to a kernel PCA's plane.

The row that does is a pre-image of its own projection. The steps toward it are Mika's (1999),
taken by the blank cells alone.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Background, Cells, Fill, Filled, Floats, Gaps, Imputer, InvalidInput
from prequent_builtin.detectors.points import typical_distance
from prequent_builtin.imputers.features import Features

_MOST_ROWS, _MOST_STATES, _MOST_AXES = 1_000, 50, 1_000
_BLOCK_ROWS = 128
_LEAST_VARIANCE = 1e-9
"""Of a component. Less is rounding error."""
_SETTLED = 1e-3
"""A step this short, in standard deviations, is a row's last."""
_NARROWING = 16
"""Near rows are weighed by a kernel a quarter as wide."""
_LEAST_EXPONENT = -600.0


@dataclass(frozen=True)
class PreImage(Imputer):
    """The values that bring a row nearest to the principal components of a Gaussian kernel."""

    components: Annotated[int, Field(ge=1, le=200)] = 50
    width: Annotated[float, Field(ge=1e-3, le=1e3)] | None = None
    """The kernel's, in standard deviations. By default half the median distance between rows."""
    steps: Annotated[int, Field(ge=1, le=1_000)] = 30

    def fit(self, known: Background) -> Fill:
        axes = Axes(known)
        # The rows with fewest blanks, and a random choice among those that tie.
        shuffled = known.random.permutation(known.reference.rows)
        blanks = (known.reference.codes[:, shuffled] < 0).sum(axis=0)
        donors = known.reference.take(shuffled[np.argsort(blanks, kind="stable")[:_MOST_ROWS]])
        plane = Plane(axes.points(donors), self.components, self.width)
        return partial(self._fill, axes, donors, plane)

    def _fill(self, axes: "Axes", donors: Cells, plane: "Plane", gaps: Gaps) -> Filled:
        filled = Filled(gaps)
        points = np.empty((gaps.rows, axes.count))
        # A pre-image has no spread, so a number's probability is its bin's share of the near rows.
        bins = {n: donors.codes[n][:, None] == np.arange(gaps.sizes[n]) for n in gaps.scales}
        votes = {node: np.zeros((gaps.rows, gaps.sizes[node])) for node in gaps.scales}
        for start in range(0, gaps.rows, _BLOCK_ROWS):
            rows = np.arange(start, min(start + _BLOCK_ROWS, gaps.rows))
            block = gaps.take(rows)
            given = axes.points(block)
            points[rows], nearness = plane.completed(given, self.steps), plane.nearness(given)
            for node, blanks in block.blanks().items():
                if node in bins:
                    votes[node][rows[blanks]] = _times(nearness[blanks], bins[node].astype(float))
        for node, rows in filled.blanks.items():
            if node in gaps.scales:
                filled.choose(node, votes[node][rows], numbers=axes.numbers(node, points[rows]))
            else:
                filled.choose(node, axes.chances(node, points[rows]))
        return filled


class Axes:
    """One for each number, and one for each of a category's commonest states."""

    def __init__(self, known: Background) -> None:
        self._features, self._known = Features(known), known.reference
        self._states = {}
        for node in set(range(len(known.graph.sizes))).difference(self._known.scales):
            counts = known.counts(node)
            common = np.argsort(-counts, kind="stable")[:_MOST_STATES]
            self._states[node] = common[counts[common] > 0]
        widths = [len(self._states.get(node, [0])) for node in range(len(known.graph.sizes))]
        self._starts, self.count = np.cumsum([0, *widths]), sum(widths)
        if self.count > _MOST_AXES:
            raise InvalidInput(
                f"the columns and their states make {self.count:,} dimensions, and the limit of "
                f"'pre_image' is {_MOST_AXES:,}; use an imputer that reads the network"
            )

    def points(self, cells: Cells) -> Floats:
        """Rows by axes, with NaN for a blank. Two states lie 1 apart."""
        parts = []
        for node, codes in enumerate(cells.codes[:, :, None]):
            if node in self._states:
                parts.append(np.where(codes < 0, np.nan, codes == self._states[node]) / np.sqrt(2))
            else:
                parts.append(self._features.standard(node, cells.numbers[node])[:, None])
        return np.hstack(parts)

    def chances(self, node: int, points: Floats) -> Floats:
        chances = np.zeros((len(points), self._known.sizes[node]))
        chances[:, self._states[node]] = points[:, self._starts[node] : self._starts[node + 1]]
        return chances.clip(0)

    def numbers(self, node: int, points: Floats) -> Floats | None:
        """The nearest that were seen, so that counts stay whole and ages positive."""
        if not len(seen := self._known.scales[node].seen):
            return None
        wanted = self._features.raw(node, points[:, self._starts[node]])
        return np.asarray(seen[np.searchsorted(seen[:-1] / 2 + seen[1:] / 2, wanted)])


class Plane:
    """The leading principal components of some points, in the kernel's feature space."""

    def __init__(self, points: Floats, components: int, width: float | None) -> None:
        from scipy.linalg import eigh

        is_blank = np.isnan(points)
        means = np.nansum(points, axis=0) / (~is_blank).sum(axis=0).clip(1)
        self._points = np.where(is_blank, means, points)
        self._width = width or (typical_distance(self._points) / 2 if points.size else 1.0)
        if is_blank.any():
            self._points = self._first_guess(points)
        kernel = np.exp(self._exponents(self._points))
        self._means, rows = kernel.mean(axis=0), len(kernel)
        centred = kernel - self._means - self._means[:, None] + self._means.mean()
        variances, vectors = eigh(centred, subset_by_index=(max(rows - components, 0), rows - 1))
        is_kept = variances > _LEAST_VARIANCE
        vectors = vectors[:, is_kept] / np.sqrt(variances[is_kept])
        self._vectors = vectors - vectors.mean(axis=0)

    def completed(self, given: Floats, steps: int) -> Floats:
        """A step that would not lower a row's error is halved, so that none can diverge."""
        points, is_blank = self._first_guess(given), np.isnan(given)
        errors, aims = self._step(points)
        lengths, rows = np.ones((len(points), 1)), np.arange(len(points))
        for _ in range(steps):
            moves = (aims[rows] - points[rows]) * is_blank[rows] * lengths[rows]
            goes_on = np.abs(moves).max(axis=1, initial=0) > _SETTLED
            if not goes_on.any():
                break
            rows = rows[goes_on]
            tried = points[rows] + moves[goes_on]
            new_errors, new_aims = self._step(tried)
            gains = new_errors < errors[rows]
            moved = rows[gains]
            points[moved], errors[moved] = tried[gains], new_errors[gains]
            aims[moved] = new_aims[gains]
            lengths[rows] *= np.where(gains, 2, 0.25)[:, None]
        return points

    def nearness(self, given: Floats) -> Floats:
        """A weight for each fitted point, by the observed cells."""
        exponents = _NARROWING * self._exponents(given)
        weights = np.exp(exponents - exponents.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _first_guess(self, given: Floats) -> Floats:
        return np.where(np.isnan(given), _times(self.nearness(given), self._points), given)

    def _step(self, points: Floats) -> tuple[Floats, Floats]:
        """The squared distances from the plane, but for a constant, and where they slope toward."""
        kernel = np.exp(self._exponents(points).clip(_LEAST_EXPONENT))
        scores = _times(kernel - self._means, self._vectors)
        errors = -2 * kernel.mean(axis=1) - np.square(scores).sum(axis=1)
        pulls = kernel * (_times(scores, self._vectors.T) + 1 / len(self._points))
        total = pulls.sum(axis=1, keepdims=True)
        slopes = _times(pulls, self._points) - total * points
        # Mika divides by the total, which can vanish or be negative.
        floor = kernel.mean(axis=1, keepdims=True)
        return errors, points + slopes / np.maximum(np.abs(total), floor)

    def _exponents(self, points: Floats) -> Floats:
        """Of the kernel with each fitted point, over the axes that are not blank."""
        is_seen, squares = ~np.isnan(points), np.square(self._points)
        points = np.nan_to_num(points)
        # Complete rows take this way too, or a row's rounding would depend on the others.
        theirs = _times(np.hstack([is_seen, -2 * points]), np.hstack([squares, self._points]).T)
        distances = np.square(points).sum(axis=1, keepdims=True) + theirs
        return np.asarray(distances / (-2 * self._width**2))


def _times(rows: Floats, matrix: Floats) -> Floats:
    """A product for each row, since one for all would round by the batch's size."""
    return np.asarray((rows[:, None] @ matrix)[:, 0])
