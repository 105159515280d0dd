"""Monitors' sums, and their history."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prequent.mechanisms.dirichlet.layout import BLOCK
from prequent.network.compiled import Integers

_POINTS_PER_DOUBLING = 16
_NO_VARIANCE = 1e-12


@dataclass(frozen=True)
class MonitorSums:
    rows: int
    score: float
    expected: float
    variance: float
    evidence: float = 0.0
    """The log of the strongest evidence of change. For the total, the strongest of any node."""

    @classmethod
    def of(cls, sums: list[float]) -> "MonitorSums":
        rows, score, expected, variance, *evidence = sums
        return cls(round(rows), score, expected, max(variance, 0.0), *evidence)

    @classmethod
    def total(cls, rows: int, mechanisms: NDArray[np.float64]) -> "MonitorSums":
        _, *sums, evidence = mechanisms.T.tolist()
        return cls.of([rows, *map(math.fsum, sums), max(evidence)])

    @property
    def z(self) -> float:
        if self.variance < _NO_VARIANCE:
            return 0.0
        return (self.score - self.expected) / math.sqrt(self.variance)


def kept_in_history(marks: Integers, rows: int) -> Integers:
    """The marks that the history still holds after `rows` rows.

    The spacing doubles each time the age does, so a billion rows leave under 400 points. A dropped
    mark is never wanted again, which makes the result the same under any batching.
    """
    ages = (rows // BLOCK - marks // BLOCK) // _POINTS_PER_DOUBLING
    spacing = BLOCK << np.maximum(np.frexp(ages)[1] - 1, 0).astype(np.int64)
    return np.extract(marks % spacing == 0, marks)


def new_marks(start: int, stop: int) -> Integers:
    """The row counts, after `start` and up to `stop`, at which to record the monitors."""
    marks = np.arange(start - start % BLOCK + BLOCK, stop + 1, BLOCK)
    return kept_in_history(marks, stop) if len(marks) else marks
