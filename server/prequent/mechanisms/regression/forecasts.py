"""Forecast each number in both views, and give its residual and how surprising that is."""

import math
from typing import NamedTuple

import numpy as np

from prequent.encoding.recent import Rows
from prequent.mechanisms.regression import tails
from prequent.mechanisms.regression.fit import (
    LAST,
    LEVEL,
    MOST_GROUPINGS,
    MOST_GROUPS,
    MOST_TERMS,
    PASTS,
    SECOND_LAST,
    TRAIL,
    VIEWS,
    Fit,
)
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Floats, Integers, inlined, lean_kernel

TRAIL_ROWS = 16
_SEEN, _IS_HELD, _FIELDS = range(PASTS, PASTS + 3)
_LARGEST_RESIDUAL = 1e30
_MOST_KEYS, _MOST_CELLS = 4096, 1 << 16


class Pasts(NamedTuple):
    """Each key's last numbers, on the fit's scale. A key evicts any that it collides with."""

    keys: Integers
    values: Floats

    @classmethod
    def empty(cls, columns: int, has_keys: bool) -> "Pasts":
        slots = min(_MOST_KEYS, _MOST_CELLS // max(columns, 1)) if has_keys else 1
        return cls(np.zeros(slots, np.int64), np.zeros((slots, columns, _FIELDS)))


@inlined
def scaled(number: float, unit: float, centre: float) -> float:
    if unit > 0:
        number = math.copysign(math.log1p(abs(number) / unit), number)
    return number - centre


@inlined
def slot_of(pasts: Pasts, key: int) -> int:
    return key % len(pasts.keys) if len(pasts.keys) > 1 else 0


@inlined
def move_on(past: Floats, value: float) -> None:
    past[_SEEN] = seen = min(past[_SEEN] + 1, TRAIL_ROWS)
    past[SECOND_LAST] = past[LAST] if seen > 1 else value
    past[LAST] = value
    past[TRAIL] += (value - past[TRAIL]) * (1 / seen)


@inlined
def offset_of(fit: Fit, column: int, view: int, codes: Codes, row: int) -> float:
    offset = 0.0
    for grouping in range(MOST_GROUPINGS):
        node = fit.groupings[column, grouping]
        if node < 0:
            break
        state = codes[node, row] & STATE_BITS
        if codes[node, row] >= 0 and state < MOST_GROUPS:
            offset += fit.offsets[column, view, grouping, state]
    return offset


def of(
    fit: Fit, pasts: Pasts, rows: Rows, start: int, count: int, gross: float
) -> tuple[Floats, Floats]:
    """The residuals and surprises of `count` rows from `start`, as rows by columns by views.

    A view gives NaN where its number, or one that it rests on, is blank or was set. A value whose
    surprise is over `gross` is kept out of the next row's past, unless the last one was too.
    """
    residuals, surprises = np.empty((2, count, len(fit.rows), VIEWS))
    _forecast(fit, pasts, rows, start, gross, np.empty(len(fit.rows)), residuals, surprises)
    return residuals, surprises


@lean_kernel
def _forecast(
    fit: Fit,
    pasts: Pasts,
    rows: Rows,
    start: int,
    gross: float,
    values: Floats,
    residuals: Floats,
    surprises: Floats,
) -> None:
    (codes, numbers, keys), columns = rows, len(fit.rows)
    for at in range(len(residuals)):
        row = start + at
        slot = slot_of(pasts, keys[row])
        past, is_new, pasts.keys[slot] = (
            pasts.values[slot],
            pasts.keys[slot] != keys[row],
            keys[row],
        )
        for column in range(columns):
            for field in range(_FIELDS * is_new):
                past[column, field] = 0.0  # a new key's past is the centre
            values[column] = scaled(numbers[column, row], fit.unit[column], fit.centre[column])
        for column in range(columns):
            value, level, is_gross = values[column], 0.0, False
            is_scored = fit.rows[column] > 0
            for view in range(VIEWS):
                expected = fit.intercept[column, view] + offset_of(fit, column, view, codes, row)
                for term in range(MOST_TERMS):
                    source = fit.terms[column, view, term]
                    if source < 0:
                        break
                    given = past[column, source - columns] if source >= columns else values[source]
                    expected += fit.slopes[column, view, term] * given
                residual = (value - expected) / fit.spread[column, view] if is_scored else np.nan
                if abs(residual) > _LARGEST_RESIDUAL:
                    residual = math.copysign(_LARGEST_RESIDUAL, residual)
                surprise = tails.surprise_at(fit.tails[column, view], tails.step_of(abs(residual)))
                residuals[at, column, view], surprises[at, column, view] = residual, surprise
                if view == LEVEL:
                    level, is_gross = expected, surprise > gross
            if not np.isnan(value):
                # A lone wild value must not spoil the next forecast, nor a leap explain itself.
                is_held = is_gross and not past[column, _IS_HELD]
                move_on(past[column], level if is_held else value)
                past[column, _IS_HELD] = is_gross
