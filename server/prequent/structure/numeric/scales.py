"""Put columns of numbers, and their previous values, on a scale that no outlier can sway."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.columns import LARGEST_NUMBER, Bins, to_numbers
from prequent.encoding.design import Design, lag_name
from prequent.encoding.lags import hash_keys
from prequent.network.compiled import Floats, Integers

_FARTHEST = 5.0
"""In deviations. One normal value in two million lies further out."""
_MOST_KURTOSIS = 4.0
"""A normal column's is 3."""


class Scaled(NamedTuple):
    values: Floats
    """NaN for a blank."""
    hidden_variance: float
    """What equal values hide of a variance of 1. No parent can explain it."""


Numbers = Mapping[str, Scaled]
"""By the node's name."""


def numbers_of(design: Design, batch: Batch, rows: slice | Integers) -> Numbers:
    """These rows, for each of the design's nodes that holds bins."""
    numbers = {
        coder.name: scaled(to_numbers(coder.name, batch.column(coder.name)))
        for coder in design.coders
        if isinstance(coder, Bins)
    }
    if lagged := [name for name in design.lags if name in numbers]:
        previous = _previous_rows(design, batch)
        for name in lagged:
            values, hidden_variance = numbers[name]
            numbers[lag_name(name)] = Scaled(np.append(values, np.nan)[previous], hidden_variance)
    return {name: Scaled(values[rows], hidden) for name, (values, hidden) in numbers.items()}


def scaled(numbers: Floats) -> Scaled:
    """Standardised if its tails are light, which keeps a sum a sum. Otherwise its normal scores."""
    values, is_seen = np.full(len(numbers), np.nan), ~np.isnan(numbers)
    seen = numbers[is_seen].clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    if not len(seen) or (spread := seen.std()) == 0:
        return Scaled(np.where(is_seen, 0.0, np.nan), 1.0)
    standard = (seen - seen.mean()) / spread
    squares = np.square(standard)
    if squares.max() < _FARTHEST**2 and np.square(squares).mean() < _MOST_KURTOSIS:
        values[is_seen] = standard
        return Scaled(values, 0.0)
    from scipy.special import ndtri

    # Each value gets the mean of a normal curve over its share of the ranks.
    _, places, counts = np.unique(seen, return_inverse=True, return_counts=True)
    bounds = ndtri(np.append(0, counts.cumsum()) / len(seen))
    scores = -np.diff(np.exp(-np.square(bounds) / 2)) / np.sqrt(2 * np.pi) * len(seen) / counts
    values[is_seen] = scores[places]
    return Scaled(values, 1 - float(np.average(np.square(scores), weights=counts)))


def _previous_rows(design: Design, batch: Batch) -> Integers:
    """Each row's previous one of the same key, or -1."""
    if (keys := hash_keys(design, batch)) is None:
        return np.arange(batch.size) - 1
    order, previous = np.argsort(keys, kind="stable"), np.full(batch.size, -1)
    is_same = keys[order[1:]] == keys[order[:-1]]
    previous[order[1:][is_same]] = order[:-1][is_same]
    return previous
