"""Fit the regressions to some rows: choose each number's scale and terms, and learn its residuals.

The slopes are the posterior mean under the reference normal-inverse-gamma prior, so that a forecast
is a Student t. Each value is first drawn in toward the others, which bounds one row's influence.
"""

import math
from typing import NamedTuple

import numpy as np

from prequent.encoding.recent import Rows
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.regression import tails, wander
from prequent.mechanisms.regression.features import Features, Quantiles, choose_scales, features_of
from prequent.mechanisms.regression.fit import (
    CLIP,
    FEWEST_ROWS,
    LEVEL,
    MOST_GROUPINGS,
    MOST_GROUPS,
    MOST_TERMS,
    NO_TERM,
    OF_MEAN,
    OF_SURPRISE,
    TAIL_STEPS,
    VIEWS,
    Fit,
)
from prequent.mechanisms.regression.forecasts import Pasts
from prequent.mechanisms.regression.links import Links, choose_terms, sampled
from prequent.mechanisms.regression.sums import dot, fill_products, take_mean
from prequent.mechanisms.regression.wander import dependence_of, drift_of, wander_of
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Flags, Floats, Integers, inlined, lean_kernel

_ROUNDING = 1e-6
_PASSES = 4


class _Scratch(NamedTuple):
    """Space for the rows that teach one view of one column."""

    places: Integers
    given: Floats
    errors: Floats
    strays: Floats
    """What the fences took off each value."""
    sums: Floats
    counts: Floats

    @classmethod
    def of(cls, rows: int) -> "_Scratch":
        given, sums = np.empty((MOST_TERMS, rows)), np.empty((MOST_TERMS, MOST_TERMS + 1))
        places, counts = np.empty(rows, np.int64), np.empty((3, TAIL_STEPS))
        errors, strays = np.empty((2, rows + WIDTH))
        return cls(places, given, errors, strays, sums, counts)


def fit_rows(fit: Fit, rows: Rows, is_usable: Flags, links: Links) -> Pasts:
    """Fit every column to the rows that are usable for it. Gives the pasts after the last row."""
    is_usable = is_usable & ~np.isnan(rows.numbers)
    quantiles = Quantiles.of(rows.numbers, is_usable)
    choose_scales(fit, quantiles)
    pasts, clipped = _fit(fit, np.arange(len(is_usable)), rows, is_usable, quantiles, links)
    for view, residuals in enumerate(clipped):
        fit.independence[:, view] = _independence(np.ascontiguousarray(sampled(residuals)))
    return pasts


def fit_columns(fit: Fit, columns: Integers, rows: Rows, is_usable: Flags, links: Links) -> None:
    """Fit only some columns. All keep their scales, which the other columns' slopes rest on."""
    is_usable = is_usable & ~np.isnan(rows.numbers)
    _fit(fit, columns, rows, is_usable, Quantiles.of(rows.numbers, is_usable), links)


def _fit(
    fit: Fit, columns: Integers, rows: Rows, is_usable: Flags, quantiles: Quantiles, links: Links
) -> tuple[Pasts, Floats]:
    """Also gives the clipped residuals of each view."""
    pasts = Pasts.empty(len(is_usable), links.has_keys)
    features = features_of(fit, pasts, rows.numbers, rows.keys, quantiles)
    counts = is_usable.sum(axis=1)
    counts[counts < FEWEST_ROWS] = 0
    fit.rows[columns], fit.groupings[columns] = counts[columns], links.groupings[columns]
    fit.terms[columns], fit.slopes[columns], fit.offsets[columns] = NO_TERM, 0.0, 0.0
    columns = columns[counts[columns] > 0]
    choose_terms(fit, columns, features.fenced, is_usable, links.may_use & (counts > 0))
    clipped, scratch = np.zeros((VIEWS, *is_usable.shape)), _Scratch.of(is_usable.shape[1])
    fit.wander[columns] *= wander.KEPT
    fit.drift[columns] *= wander.KEPT
    _fit_terms(fit, columns, features, rows.codes, is_usable, scratch, clipped)
    wander.set_allowances(fit)
    return pasts, clipped


def _independence(residuals: Floats) -> Floats:
    fill_products(residuals, products := np.empty((len(residuals), len(residuals))))
    sizes = np.maximum(np.diag(products), 1e-300)
    shared = (products / sizes) * (products / sizes[:, None])
    is_real = shared > 10 / residuals.shape[1]  # over three deviations from none
    return np.asarray(1 / np.maximum((shared * is_real).sum(axis=1), 1))


@lean_kernel
def _fit_terms(
    fit: Fit,
    columns: Integers,
    features: Features,
    codes: Codes,
    is_usable: Flags,
    scratch: _Scratch,
    clipped: Floats,
) -> None:
    places, given, errors, strays, sums, counts = scratch
    for column in columns:
        for view in range(VIEWS):
            count = _gather(fit, features, is_usable, column, view, places, given, errors, strays)
            if count < FEWEST_ROWS:  # its terms are seldom there with it
                for term in range(MOST_TERMS):
                    fit.terms[column, view, term] = fit.terms[column, LEVEL, term]
                count = _gather(
                    fit, features, is_usable, column, view, places, given, errors, strays
                )
            used, left = places[:count], errors[:count]
            if view == LEVEL:
                fit.drift[column] = max(fit.drift[column], drift_of(left))
                fit.dependence[column] = dependence_of(left)
            size = math.sqrt(dot(left, left) / count)
            free = _solve(fit, column, view, given, left, used, codes, sums, counts)
            # Rounding is no residual, even where the column is an exact sum, or never moves.
            least = _ROUNDING * (size + _ROUNDING * abs(fit.centre[column])) + 1e-100
            spread = math.sqrt(dot(left, left) / max(count - free, 1)) + least
            fit.degrees[column, view] = max(count - free, 1)
            # A new row's residual is larger than a fitted one, by the slopes' own error.
            widened = math.sqrt((count + free) / max(count - free, 1))
            fit.spread[column, view] = spread * math.sqrt(1 + free / count)
            widened /= fit.spread[column, view]
            for at in range(count):
                left[at] = (left[at] + strays[at]) * widened
                clipped[view, column, used[at]] = min(max(left[at], -CLIP), CLIP)
            _learn_residuals(fit, column, view, left, strays[:count], counts[0])


@inlined
def _gather(
    fit: Fit,
    features: Features,
    is_usable: Flags,
    column: int,
    view: int,
    places: Integers,
    given: Floats,
    errors: Floats,
    strays: Floats,
) -> int:
    """Pack the rows in which the column and its terms are there, and say how many they are."""
    columns, count = len(is_usable), 0
    for row in range(is_usable.shape[1]):
        is_whole = is_usable[column, row]
        for term in range(MOST_TERMS):
            source = fit.terms[column, view, term]
            if source == NO_TERM:
                break
            if source < columns:
                is_whole &= not np.isnan(features.values[source, row])
                given[term, count] = features.fenced[0, source, row]
            else:
                given[term, count] = features.fenced[1 + source - columns, column, row]
        places[count], errors[count] = row, features.fenced[0, column, row]
        strays[count] = features.values[column, row] - errors[count]
        count += is_whole
    return count


@inlined
def _solve(
    fit: Fit,
    column: int,
    view: int,
    given: Floats,
    errors: Floats,
    places: Integers,
    codes: Codes,
    sums: Floats,
    scratch: Floats,
) -> float:
    """Fit slopes and offsets in turn, leaving the residuals. Says how many it fitted."""
    terms, count = 0, len(errors)
    while terms < MOST_TERMS and fit.terms[column, view, terms] != NO_TERM:
        scratch[2, terms] = take_mean(given[terms, :count])
        terms += 1
    fit.intercept[column, view] = take_mean(errors)
    has_groups, groups = fit.groupings[column, 0] != NO_TERM, 0.0
    for _ in range(_PASSES if has_groups else 1):
        groups = 0.0
        for grouping in range(MOST_GROUPINGS):
            node = fit.groupings[column, grouping]
            if node != NO_TERM:
                offsets = fit.offsets[column, view, grouping]
                groups += _fit_offsets(offsets, codes[node], places, errors, scratch)
        for term in range(terms):
            for other in range(terms):
                sums[term, other] = dot(given[term, :count], given[other, :count])
            sums[term, term] = sums[term, term] * (1 + 1e-12) + 1e-300
            sums[term, terms] = dot(given[term, :count], errors)
        for term in range(terms):  # Gauss and Jordan
            for other in range(terms):
                share = sums[other, term] / sums[term, term] if other != term else 0.0
                for at in range(terms + 1):
                    sums[other, at] -= share * sums[term, at]
        for term in range(terms):
            step = sums[term, terms] / sums[term, term]
            fit.slopes[column, view, term] += step
            fit.intercept[column, view] -= step * scratch[2, term]
            for at in range(count):
                errors[at] -= step * given[term, at]
    return 1 + terms + groups


@inlined
def _fit_offsets(
    offsets: Floats, codes: Codes, places: Integers, errors: Floats, scratch: Floats
) -> int:
    """Each state's mean, as if it also had one row with none. Says how many states came."""
    rows, totals, groups = scratch[0], scratch[1], 0
    for state in range(MOST_GROUPS):
        rows[state], totals[state] = 1.0, -offsets[state]
    for at in range(len(errors)):
        state = codes[places[at]] & STATE_BITS
        if codes[places[at]] >= 0 and state < MOST_GROUPS:
            rows[state] += 1
            totals[state] += errors[at]
    for state in range(MOST_GROUPS):
        totals[state] /= rows[state]
        offsets[state] += totals[state]
        groups += rows[state] > 1
    for at in range(len(errors)):
        state = codes[places[at]] & STATE_BITS
        if codes[places[at]] >= 0 and state < MOST_GROUPS:
            errors[at] -= totals[state]
    return groups


@inlined
def _learn_residuals(
    fit: Fit, column: int, view: int, residuals: Floats, scratch: Floats, counts: Floats
) -> None:
    for step in range(TAIL_STEPS):
        counts[step] = 0.0
    tails.fill_steps(residuals, len(residuals), scratch)
    for at in range(len(residuals)):
        counts[int(scratch[at])] += 1
    tail = fit.tails[column, view]
    tails.tabulate(counts, tail)
    for at in range(len(residuals)):
        scratch[at] = tails.surprise_at(tail, scratch[at])
        residuals[at] = min(max(residuals[at], -CLIP), CLIP)
    fit.lean[column, view] = take_mean(residuals)
    take_mean(scratch)
    seen = fit.wander[column, view]
    seen[OF_MEAN] = max(seen[OF_MEAN], wander_of(residuals))
    seen[OF_SURPRISE] = max(seen[OF_SURPRISE], wander_of(scratch))
