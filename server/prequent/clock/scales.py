"""Each number in two views: on its own scale, and less what the row's other numbers imply.

Both change far more slowly than a row's regression, so that a fault of hours is not learned.
"""

from collections.abc import Sequence

import numpy as np

from prequent.clock.columns import WAS_SET
from prequent.network.compiled import Flags, Floats, kernel
from prequent.state.component import Component
from prequent.state.fields import LARGEST, Array, Count, Field, Value

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

_CLIP = 5.0
_FEWEST_ROWS = 200
_FITS_KEPT = 48
_MOST_CLIPPED = 0.25
_MOST_DEPENDENCE = 0.3


class Scales(Component):
    def __init__(self, numbers: int) -> None:
        self._unit, self._centre, self._spread = np.zeros((3, numbers))
        """A number with no unit is read as it is, and one with no spread is not yet read."""
        self._products, self._fits = np.eye(numbers), 0
        self._weights = np.eye(numbers)
        self.is_measured: Flags = np.zeros(numbers, np.bool_)
        """False for a series in which each row follows the last. The rows' own tests suit that."""

    def fields(self) -> dict[str, Field]:
        arrays = ("_unit", "_centre", "_spread", "_products", "_weights", "is_measured")
        fields = {name.lstrip("_"): Array(getattr(self, name), low=-LARGEST) for name in arrays}
        return {**fields, "fits": Value(self, "_fits", Count)}

    def of_numbers(self, old: Sequence[str], new: Sequence[str]) -> "Scales":
        later, shared = Scales(len(new)), [name for name in new if name in old]
        to, of = ([names.index(name) for name in shared] for names in (new, old))
        for name in ("_unit", "_centre", "_spread", "is_measured"):
            getattr(later, name)[to] = getattr(self, name)[of]
        later._products[np.ix_(to, to)], later._fits = self._products[np.ix_(of, of)], self._fits
        later._weigh()
        return later

    def views(self, values: Floats) -> Floats:
        """Each level, and then each relation. NaN for a blank."""
        return _views(
            np.ascontiguousarray(values), self._unit, self._centre, self._spread, self._weights
        )

    def fit(self, values: Floats) -> Flags:
        """Learn from some usual rows. Says which numbers have a new scale."""
        levels = self._levels(values)
        is_lost = (np.abs(levels) >= _CLIP).mean(axis=1) > _MOST_CLIPPED
        is_new = (self._spread == 0) | is_lost
        for number in np.flatnonzero(is_new).tolist():
            self._choose_scale(number, values[:, number])
        levels = self._levels(values) if is_new.any() else levels
        levels[np.isnan(levels)] = 0.0
        levels -= levels.mean(axis=1, keepdims=True)
        products = np.einsum("jr,kr->jk", levels, levels) / len(values)
        followed = (levels[:, 1:] * levels[:, :-1]).mean(axis=1)
        self.is_measured = (self._spread > 0) & (followed < _MOST_DEPENDENCE * products.diagonal())
        is_new &= self._spread > 0
        self._fits = 1 if is_new.any() else min(self._fits + 1, _FITS_KEPT)
        self._products += (products - self._products) / self._fits
        self._weigh()
        return np.asarray(is_new)

    def _weigh(self) -> None:
        precision = np.linalg.inv(self._products + 1e-3 * np.eye(len(self._products)))
        self._weights = np.ascontiguousarray(precision / np.sqrt(precision.diagonal()))

    def _levels(self, values: Floats) -> Floats:
        """Numbers by rows."""
        return self.views(values)[:, : len(self._unit)].T.copy()

    def _choose_scale(self, number: int, values: Floats) -> None:
        self._spread[number], values = 0.0, values[values < WAS_SET]
        if len(values) < _FEWEST_ROWS:
            return
        low, median, high = np.quantile(values, [0.005, 0.5, 0.995])
        self._unit[number] = unit = median / 16 if low >= 0 else 0.0
        drawn_in = values.clip(low, high)
        scaled = np.log(drawn_in + unit) if unit > 0 else drawn_in
        self._centre[number], self._spread[number] = scaled.mean(), scaled.std() * (high > low)


@kernel
def _views(
    values: Floats, units: Floats, centres: Floats, spreads: Floats, weights: Floats
) -> Floats:
    numbers = len(units)
    views, relations = np.full((len(values), 2 * numbers), np.nan), np.empty(numbers)
    for row in range(len(values)):
        for number in range(numbers):
            value = values[row, number]
            if value < WAS_SET and spreads[number] > 0:
                value = np.log(max(value, 0.0) + units[number]) if units[number] > 0 else value
                level = (value - centres[number]) / spreads[number]
                views[row, number] = min(max(level, -_CLIP), _CLIP)
        for number in range(numbers):
            relations[number] = 0.0
        for other in range(numbers):
            given = views[row, other]
            for number in range(0 if np.isnan(given) else numbers):
                relations[number] += given * weights[other, number]
        for number in range(numbers):
            if not np.isnan(views[row, number]):
                views[row, numbers + number] = min(max(relations[number], -_CLIP), _CLIP)
    return views
