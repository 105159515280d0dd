"""What the predictor asks of each way of forecasting."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prequent.model.target.features import Rows
from prequent.network.compiled import Floats, inlined

Arrays = dict[str, NDArray[Any]]

FIRST_REVIEW = 32
REVIEW_PERIOD = 1024


class Stateful:
    """Its state is its array attributes, and those of its `Stateful` attributes."""

    def copy(self) -> Self:
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray | Stateful):
                setattr(twin, name, value.copy())
        return twin

    def dump(self, prefix: str) -> Arrays:
        arrays: Arrays = {}
        for name, value in vars(self).items():
            if isinstance(value, Stateful):
                arrays |= value.dump(f"{prefix}{name}.")
            elif isinstance(value, np.ndarray):
                arrays[prefix + name] = value
        return arrays

    def restore(self, prefix: str, arrays: Mapping[str, NDArray[Any]]) -> None:
        for name, value in vars(self).items():
            if isinstance(value, Stateful):
                value.restore(f"{prefix}{name}.", arrays)
            elif isinstance(value, np.ndarray):
                setattr(self, name, np.array(arrays[prefix + name]))


class Method(Stateful):
    def forecast(self, rows: Rows, advances: bool, learns: bool) -> Floats:
        """Each row's class probabilities.

        With `advances`, each row then becomes the previous row. With `learns`, it is learned too.
        """
        raise NotImplementedError

    def after(self, other: "Method") -> "Method":
        """This method, sharing its tables, with a copy of the previous rows that `other` has."""
        return self

    def add_class(self) -> None:
        raise NotImplementedError

    def review(self) -> None:
        """Choose the structure afresh. The predictor calls this at fixed row numbers."""


def next_review(rows: int) -> int:
    """The first number of rows above this one at which a review is due."""
    if rows < REVIEW_PERIOD:
        return max(FIRST_REVIEW, 1 << rows.bit_length())
    return rows - rows % REVIEW_PERIOD + REVIEW_PERIOD


def with_new_class(array: Floats) -> Floats:
    return np.concatenate([array, np.zeros((*array.shape[:-1], 1))], axis=-1)


@inlined
def total_of(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@inlined
def softmax(values: Floats) -> None:
    top, total = -np.inf, 0.0
    for value in values:
        top = max(top, value)
    for at in range(len(values)):
        values[at] = np.exp(values[at] - top)
        total += values[at]
    for at in range(len(values)):
        values[at] /= total
