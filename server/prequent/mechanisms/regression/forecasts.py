"""Forecast each number in both views, and give its residual and how surprising that is."""

import math
from typing import NamedTuple

import numpy as np

from prequent.encoding.recent import Rows
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.regression import tails
from prequent.mechanisms.regression.fit import (
    CLIP,
    LAST,
    LEVEL,
    MOST_GROUPINGS,
    MOST_GROUPS,
    MOST_TERMS,
    PASTS,
    RELATION,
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


class Made(NamedTuple):
    """Some rows' forecasts. The last axis runs over the rows, with room for whole lanes."""

    residuals: Floats
    surprises: Floats
    """Columns by views."""
    values: Floats
    """Each column's, on the fit's scale."""
    places: Integers

    @classmethod
    def empty(cls, columns: int, rows: int) -> "Made":
        residuals, surprises = np.empty((2, columns, VIEWS, rows + WIDTH))
        return cls(residuals, surprises, np.empty((columns, rows)), np.empty((2, rows), np.int64))


@inlined
def scaled(number: float, unit: float, centre: float) -> float:
    if unit > 0:
        number = math.copysign(math.log1p(abs(number) / unit), number)
    return number - centre


@inlined
def place_keys(pasts: Pasts, keys: Integers, places: Integers) -> None:
    """Give each row its key's slot, and whether the key is new there."""
    for row in range(len(keys)):
        slot = keys[row] % len(pasts.keys) if len(pasts.keys) > 1 else 0
        places[0, row], places[1, row] = slot, pasts.keys[slot] != keys[row]
        pasts.keys[slot] = keys[row]


@inlined
def move_on(past: Floats, value: float) -> None:
    past[_SEEN] = seen = min(past[_SEEN] + 1, TRAIL_ROWS)
    past[SECOND_LAST] = past[LAST] if seen > 1 else value
    past[LAST] = value
    past[TRAIL] += (value - past[TRAIL]) * (1 / seen)


def of(fit: Fit, pasts: Pasts, rows: Rows, count: int, gross: float) -> tuple[Floats, Floats]:
    """The residuals and surprises of the first `count` rows, as rows by columns by views."""
    made = Made.empty(len(fit.rows), count)
    forecast(fit, pasts, rows, 0, count, gross, made)
    residuals, surprises = (np.moveaxis(each[..., :count], 2, 0) for each in made[:2])
    return residuals, surprises


@lean_kernel
def forecast(
    fit: Fit, pasts: Pasts, rows: Rows, start: int, count: int, gross: float, made: Made
) -> None:
    """Of `count` rows from `start`.

    A view gives NaN where its number, or one that it rests on, is blank or was set. A value whose
    surprise is over `gross` is kept out of the next row's past, unless the last one was too.
    """
    place_keys(pasts, rows.keys[start : start + count], made.places)
    for column in range(len(fit.rows)):
        unit, centre = fit.unit[column], fit.centre[column]
        for at in range(count):
            made.values[column, at] = scaled(rows.numbers[column, start + at], unit, centre)
    for column in range(len(fit.rows)):
        for view in range(VIEWS):
            _from_the_row(fit, column, view, rows.codes, start, count, made)
        _from_the_past(fit, pasts, column, count, gross, made)
        for view in range(VIEWS):
            residuals, surprises = made.residuals[column, view], made.surprises[column, view]
            tails.surprises_of(fit.tails[column, view], residuals, count, surprises)


@inlined
def _from_the_row(
    fit: Fit, column: int, view: int, codes: Codes, start: int, count: int, made: Made
) -> None:
    """Leave, in the residuals' place, the part of each forecast that needs no earlier row."""
    expected = made.residuals[column, view]
    intercept = fit.intercept[column, view] if fit.rows[column] > 0 else np.nan
    for at in range(count):
        expected[at] = intercept
    for grouping in range(MOST_GROUPINGS):
        node = fit.groupings[column, grouping]
        for at in range(count * (node >= 0)):
            code = codes[node, start + at]
            if code >= 0 and code & STATE_BITS < MOST_GROUPS:
                expected[at] += fit.offsets[column, view, grouping, code & STATE_BITS]
    for term in range(MOST_TERMS):
        source, slope = fit.terms[column, view, term], fit.slopes[column, view, term]
        if 0 <= source < len(fit.rows):
            given = made.values[source]
            for at in range(count):
                expected[at] += slope * given[at]


@inlined
def _slopes_on_pasts(fit: Fit, column: int, view: int) -> tuple[float, float, float]:
    last = second_last = trail = 0.0
    for term in range(MOST_TERMS):
        past = fit.terms[column, view, term] - len(fit.rows)
        last += fit.slopes[column, view, term] * (past == LAST)
        second_last += fit.slopes[column, view, term] * (past == SECOND_LAST)
        trail += fit.slopes[column, view, term] * (past == TRAIL)
    return last, second_last, trail


@inlined
def _on_past(slopes: tuple[float, float, float], past: Floats) -> float:
    return float(slopes[0] * past[LAST] + slopes[1] * past[SECOND_LAST] + slopes[2] * past[TRAIL])


@inlined
def _bounded(residual: float) -> float:
    is_huge = abs(residual) > _LARGEST_RESIDUAL
    return math.copysign(_LARGEST_RESIDUAL, residual) if is_huge else residual


@inlined
def _from_the_past(
    fit: Fit, pasts: Pasts, column: int, count: int, gross: float, made: Made
) -> None:
    levels, relations = made.residuals[column, LEVEL], made.residuals[column, RELATION]
    of_level = _slopes_on_pasts(fit, column, LEVEL), 1 / fit.spread[column, LEVEL]
    of_relation = _slopes_on_pasts(fit, column, RELATION), 1 / fit.spread[column, RELATION]
    for at in range(count):
        value, past = made.values[column, at], pasts.values[made.places[0, at], column]
        if made.places[1, at]:
            for field in range(_FIELDS):
                past[field] = 0.0  # a new key's past is the centre
        level = levels[at] + _on_past(of_level[0], past)
        relation = relations[at] + _on_past(of_relation[0], past)
        levels[at] = residual = _bounded((value - level) * of_level[1])
        relations[at] = _bounded((value - relation) * of_relation[1])
        if not np.isnan(value):
            is_gross = abs(residual) > CLIP and (
                tails.surprise_at(fit.tails[column, LEVEL], tails.step_of(abs(residual))) > gross
            )
            # A lone wild value must not spoil the next forecast, nor a leap explain itself.
            if is_gross and not past[_IS_HELD]:
                move_on(past, level)
            else:
                move_on(past, value)
            past[_IS_HELD] = is_gross
