"""Put some rows' numbers on their scales, and set each beside its past."""

from typing import NamedTuple

import numpy as np

from prequent.mechanisms.regression.fit import FEWEST_ROWS, PASTS, TRAIL, Fit
from prequent.mechanisms.regression.forecasts import Pasts, move_on, place_keys, scaled
from prequent.network.compiled import Flags, Floats, Integers, lean_kernel

_EXTREME_SHARE, _FENCE = 0.005, 0.25
"""Values are drawn in to a quarter of the range beyond that of all but the most extreme."""
_SKEWED = 3.0
"""How much further the 95th percentile is from the median than the 5th is."""


class Features(NamedTuple):
    """Columns by rows."""

    values: Floats
    """NaN for a blank."""
    fenced: Floats
    """The values drawn in, so that no row has much influence, and then each of their pasts.

    A blank has its trail's value.
    """


class Quantiles(NamedTuple):
    low: Floats
    lower: Floats
    median: Floats
    upper: Floats
    high: Floats

    @classmethod
    def of(cls, numbers: Floats, is_usable: Flags) -> "Quantiles":
        """All zero for a column with too few rows."""
        counts = is_usable.sum(axis=1)
        extreme, outer = (_EXTREME_SHARE * counts).astype(np.int64) + 1, counts // 20
        ranks = [extreme, outer, counts // 2, counts - 1 - outer, counts - 1 - extreme]
        ordered = np.sort(np.where(is_usable, numbers, np.inf), axis=1)
        found = np.take_along_axis(ordered, np.transpose(ranks).clip(0, ordered.shape[1] - 1), 1)
        return cls(*np.where(counts >= FEWEST_ROWS, found.T, 0.0).copy())


def choose_scales(fit: Fit, quantiles: Quantiles) -> None:
    low, lower, median, upper, _ = quantiles
    is_skewed = (low >= 0) & (median > 0) & (upper - median > _SKEWED * (median - lower))
    fit.unit[:] = np.where(is_skewed, median / 4, 0.0)
    fit.centre[:] = np.where(is_skewed, np.log1p(4.0), median)


def features_of(
    fit: Fit, pasts: Pasts, numbers: Floats, keys: Integers, quantiles: Quantiles
) -> Features:
    """Moves the pasts on."""
    features = Features(np.empty(numbers.shape), np.empty((1 + PASTS, *numbers.shape)))
    places, fences = np.empty((2, len(keys)), np.int64), (quantiles.low, quantiles.high)
    _fill(fit.unit, fit.centre, pasts, numbers, keys, *fences, places, features)
    return features


@lean_kernel
def _fill(
    units: Floats,
    centres: Floats,
    pasts: Pasts,
    numbers: Floats,
    keys: Integers,
    lows: Floats,
    highs: Floats,
    places: Integers,
    features: Features,
) -> None:
    place_keys(pasts, keys, places)
    slots, is_new = places[0], places[1]
    for column in range(len(numbers)):
        unit, centre = units[column], centres[column]
        low, high = scaled(lows[column], unit, centre), scaled(highs[column], unit, centre)
        low, high = low - _FENCE * (high - low), high + _FENCE * (high - low)
        for row in range(len(keys)):
            past = pasts.values[slots[row], column]
            for field in range(len(past) * is_new[row]):
                past[field] = 0.0
            for field in range(PASTS):
                features.fenced[1 + field, column, row] = past[field]
            features.values[column, row] = value = scaled(numbers[column, row], unit, centre)
            if np.isnan(value):
                features.fenced[0, column, row] = past[TRAIL]
            else:
                features.fenced[0, column, row] = value = min(max(value, low), high)
                move_on(past, value)
