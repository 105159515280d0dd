"""Add up a period's rows, for each slice and measure."""

import math

import numpy as np

from prequent.clock.baselines import ROWS, SQUARES, SUM
from prequent.clock.columns import WAS_SET
from prequent.clock.slices import ALL, MOST_SLICES, VOLUME
from prequent.network.compiled import Floats, Integers, inlined, kernel

NO_NEGATIVE_INDEXES = True  # a promise to the compiler


@kernel
def add_up(
    places: Integers,
    measure_of: Integers,
    views: Floats,
    values: Floats,
    span: Floats,
    weight: float,
) -> Floats:
    """Their rows, sums and squares. `span` takes them too, with numbers in their own units.

    There each row stands for `weight`.
    """
    numbers, measures = values.shape[1], span.shape[2]
    first_blank = 1 + 2 * numbers
    sums = np.zeros((3, MOST_SLICES, measures))
    for row in range(len(places)):
        for column in range(-1, places.shape[1]):
            at = places[row, column] if column >= 0 else ALL
            if at == ALL and column >= 0:
                continue
            sums[SUM, at, VOLUME] += 1
            for view in range(2 * numbers):
                value = views[row, view]
                if not math.isnan(value):
                    sums[ROWS, at, 1 + view] += 1
                    sums[SUM, at, 1 + view] += value
                    sums[SQUARES, at, 1 + view] += value * value
            for number in range(numbers):
                value = values[row, number]
                sums[SUM, at, first_blank + number] += math.isnan(value)
                if value < WAS_SET:
                    span[ROWS, at, 1 + number] += weight
                    span[SUM, at, 1 + number] += weight * value
            for other in range(places.shape[1]):
                if measure_of[places[row, other]]:
                    sums[SUM, at, measure_of[places[row, other]]] += 1
    for at in range(MOST_SLICES):
        sums[ROWS, at, VOLUME], rows = len(places), sums[SUM, at, VOLUME]
        if not rows:
            continue
        span[SUM, at, VOLUME] += weight * rows
        for measure in range(first_blank, measures):
            sums[ROWS, at, measure] = rows
            span[ROWS, at, measure] += weight * rows
            span[SUM, at, measure] += weight * sums[SUM, at, measure]
        for measure in range(1, first_blank * (at != ALL)):
            _set_against_the_rest(sums, at, measure)
    return sums


@inlined
def _set_against_the_rest(sums: Floats, at: int, measure: int) -> None:
    """What moves a slice's number and the other rows' alike says nothing of the slice."""
    rows, total = sums[ROWS, at, measure], sums[SUM, at, measure]
    others = sums[ROWS, ALL, measure] - rows
    if others < 1:
        sums[ROWS, at, measure] = sums[SUM, at, measure] = sums[SQUARES, at, measure] = 0.0
        return
    rest = (sums[SUM, ALL, measure] - total) / others
    # The rest's own error is shared by all of the slice's rows.
    shared = rows * (rows - 1) / others
    sums[SUM, at, measure] = total - rows * rest
    sums[SQUARES, at, measure] += rows * rest * rest - 2 * rest * total + shared
