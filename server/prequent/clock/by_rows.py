"""Where there is no event time to go by, each few hundred rows pass for a minute."""

from collections.abc import Iterator

import numpy as np

from prequent.network.compiled import Floats

LENGTH = 60
_ROWS = 512
_ALL_UP_TO, _ONE_IN = 1 << 17, 8
"""Later only one period's rows in so many are read, so that a long file is not slowed."""


def time_of(row: int) -> float:
    later = max(row - _ALL_UP_TO, 0)
    return float(LENGTH * ((row - later) // _ROWS + later // (_ONE_IN * _ROWS)))


def spans(first_row: int, rows: int) -> Iterator[tuple[slice, Floats]]:
    """The parts of a block that are read, each with its times."""
    stop = first_row + rows
    for start in range(first_row - first_row % _ROWS, stop, _ROWS):
        if start < _ALL_UP_TO or start % (_ONE_IN * _ROWS) == 0:
            span = slice(max(start, first_row) - first_row, min(start + _ROWS, stop) - first_row)
            yield span, np.full(span.stop - span.start, time_of(start))
