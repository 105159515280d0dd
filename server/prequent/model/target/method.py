"""What the predictor asks of each way of forecasting."""

import numpy as np

from prequent.model.target.features import Rows
from prequent.network.compiled import Floats, inlined
from prequent.state.component import Component

FIRST_REVIEW = 32
REVIEW_PERIOD = 1024


class Method(Component):
    def forecast(self, rows: Rows, advances: bool, learns: bool) -> Floats:
        """Each row's class probabilities.

        With `advances`, each row then becomes the previous row. With `learns`, it is learned too.
        """
        raise NotImplementedError

    def weights_for(self, rows: Rows, is_warmup: bool) -> Floats:
        """What the rows count for, if they are learned next."""
        return rows.weights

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
