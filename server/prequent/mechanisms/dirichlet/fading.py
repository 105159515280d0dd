"""Forgetting that touches one cell a row.

Instead of shrinking every old count, each new row counts for more: its gain. A stored count over
the current gain is the faded count. After each period the counts are scaled back to a gain of 1.
"""

import functools
import math

import numpy as np

from prequent.mechanisms.dirichlet.lanes import aligned_zeros
from prequent.mechanisms.dirichlet.layout import COUNT, FIRST_MEMORY
from prequent.network.compiled import Floats

MEMORY_HALF_LIVES = (6.0, 30.0, 150.0, 900.0, 6000.0)

_LONGEST_PERIOD = 2048
_DOUBLINGS = 512  # in a period at most, which leaves a float room for any count


@functools.lru_cache(maxsize=32)
def gains(half_life: float | None) -> Floats:
    """The gain of each of a cell's fields at each row of a period, and at the row after it."""
    rates = np.zeros(FIRST_MEMORY + len(MEMORY_HALF_LIVES))
    rates[FIRST_MEMORY:] = np.reciprocal(MEMORY_HALF_LIVES)
    rates[COUNT] = 1 / half_life if half_life else 0.0
    period = min(_LONGEST_PERIOD, _DOUBLINGS << int(math.log2(1 / rates.max())))
    table = aligned_zeros(period + 1, len(rates))
    np.exp2(np.outer(np.arange(period + 1), rates), out=table)
    return table
