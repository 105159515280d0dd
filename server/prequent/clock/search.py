"""Find the slice, up to three columns deep, whose rows best account for a change in a measure."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from prequent.clock.slices import ALL, MOST_SLICES
from prequent.network.compiled import Flags, Floats, Integers, kernel

Conditions = tuple[tuple[int, tuple[int, ...]], ...]
"""Some category columns, each with the slices that a row may be in."""
Score = Callable[[Floats, Floats], Floats]
"""The evidence for each candidate, from its sums and from those of all the rows."""

_DEEPEST, _BEAM, _MOST_VALUES = 3, 4, 3
_CLEARLY = 2.0
"""In nats. Each condition costs this, and the logarithm of its choices."""
_SHRUNK = 30.0


@dataclass(frozen=True)
class Found:
    conditions: Conditions
    evidence: float
    """Less the cost of its conditions."""


def _allowed(columns: int, conditions: Conditions) -> tuple[Integers, Flags]:
    is_allowed = np.zeros((columns, MOST_SLICES), np.bool_)
    for column, slices in conditions:
        is_allowed[column, list(slices)] = True
    return np.array([column for column, _ in conditions], np.int64), is_allowed


def within(places: Integers, conditions: Conditions) -> Flags:
    return _within(places, *_allowed(places.shape[1], conditions))


@kernel
def _within(places: Integers, columns: Integers, is_allowed: Flags) -> Flags:
    is_in = np.ones(len(places), np.bool_)
    for column in columns:
        for row in range(len(places)):
            is_in[row] &= is_allowed[column, places[row, column]]
    return is_in


@kernel
def _by_slice(places: Integers, parts: Floats, is_in: Flags) -> Floats:
    """A slice belongs to one column, so one table has the sums for them all."""
    sums = np.zeros((len(parts), MOST_SLICES))
    for row in np.flatnonzero(is_in):
        for part in range(len(parts)):
            for place in places[row]:
                sums[part, place] += parts[part, row]
    return sums


def expected(before: Integers, values: Floats, later: Integers) -> Floats:
    """What the main effects of the rows before give each later row, for each measure.

    `before` and `later` are their slices. `values` is those rows by measures, with NaN for none.
    """
    is_there = ~np.isnan(values)
    errors = np.where(is_there, values, 0.0)
    means = errors.sum(axis=0) / is_there.sum(axis=0).clip(min=1)
    errors, forecasts = (errors - means) * is_there, np.tile(means, (len(later), 1))
    _add_effects(before.T.copy(), errors, is_there * 1.0, later.T.copy(), forecasts)
    return forecasts


@kernel
def _add_effects(
    before: Integers, errors: Floats, is_there: Floats, later: Integers, forecasts: Floats
) -> None:
    measures = errors.shape[1]
    rows, effects = np.full((MOST_SLICES, measures), _SHRUNK), np.zeros((MOST_SLICES, measures))
    for sweep in range(2):
        for column in range(len(before)):
            # Each column has slices of its own, but all share the place of the rows that have none.
            sums = np.zeros((MOST_SLICES, measures))
            for measure in range(measures):
                rows[ALL, measure] = _SHRUNK
            for row in range(len(errors)):
                place = before[column, row]
                for measure in range(measures):
                    sums[place, measure] += errors[row, measure]
                for measure in range(measures * (sweep == 0 or place == ALL)):
                    rows[place, measure] += is_there[row, measure]
            for place in range(MOST_SLICES):
                for measure in range(measures):
                    effects[place, measure] = sums[place, measure] / rows[place, measure]
            for row in range(len(errors)):
                place = before[column, row]
                for measure in range(measures):
                    errors[row, measure] -= effects[place, measure] * is_there[row, measure]
            for row in range(len(forecasts)):
                place = later[column, row]
                for measure in range(measures):
                    forecasts[row, measure] += effects[place, measure]


def best_slice(places: Integers, parts: Floats, columns: Sequence[int], score: Score) -> Found:
    """By a beam search. `parts` has what each row adds to each of a candidate's sums."""
    whole, parts = parts.sum(axis=1, keepdims=True), np.ascontiguousarray(parts)
    owners = np.full(MOST_SLICES, -1)
    owners[places] = np.arange(places.shape[1])
    owners[ALL] = -1
    own = {column: np.flatnonzero(owners == column) for column in columns}
    costs = {c: _CLEARLY + math.log(max(len(own[c]), 1) * len(columns)) / 2 for c in columns}

    def cost(conditions: Conditions) -> float:
        return sum(costs[column] * len(slices) for column, slices in conditions)

    @cache
    def by_slice(conditions: Conditions) -> Floats:
        return _by_slice(places, parts, within(places, conditions))

    def narrower(found: Found) -> Iterator[Found]:
        scores = score(by_slice(found.conditions), whole)
        for column in set(columns) - dict(found.conditions).keys():
            for place in own[column][np.argsort(-scores[own[column]], kind="stable")[:2]].tolist():
                conditions = tuple(sorted((*found.conditions, (column, (place,)))))
                yield Found(conditions, float(scores[place]) - cost(conditions))

    def wider(found: Found) -> Iterator[Found]:
        for column, slices in found.conditions:
            others = tuple(each for each in found.conditions if each[0] != column)
            if len(slices) < min(_MOST_VALUES, len(own[column])):
                sums = by_slice(others)
                scores = score(sums + sums[:, slices].sum(axis=1, keepdims=True), whole)
                scores[list(slices)] = -np.inf
                place = int(own[column][scores[own[column]].argmax()])
                conditions = tuple(sorted((*others, (column, tuple(sorted((*slices, place)))))))
                yield Found(conditions, float(scores[place]) - cost(conditions) - _CLEARLY)

    def order(found: Found) -> tuple[float, Conditions]:
        return -found.evidence, found.conditions

    def widest(found: Found) -> Found:
        while (better := min([found, *wider(found)], key=order)) != found:
            found = better
        return found

    best = Found((), float(score(whole, whole)[0]))
    beam = [best]
    for _ in range(_DEEPEST):
        beam = sorted({each for found in beam for each in narrower(found)}, key=order)[:_BEAM]
        best = min([best, *map(widest, beam[:1])], key=order)
    return best


def of_shares(way: int) -> Score:
    """For sums of rows, hits and expected hits."""

    def score(sums: Floats, _: Floats) -> Floats:
        rows, hits, due = sums
        ratio = _ratio(hits, due) + _ratio(rows - hits, rows - due)
        return np.asarray(ratio * (way * (hits - due) > 0))

    return score


def of_means(way: int, wander: float) -> Score:
    """For sums of rows and residuals. The other rows may all have moved as far as `wander`."""

    def excused(rows: Floats, total: Floats) -> Floats:
        shift = (total / rows.clip(min=1)).clip(-wander, wander)
        return np.asarray(shift * (total - rows * shift / 2))

    def score(sums: Floats, whole: Floats) -> Floats:
        (rows, total), rest = sums, whole - sums
        gain = total**2 / rows.clip(min=1) / 2 + excused(*rest) - excused(*whole)
        is_further = way * total * rest[0] >= way * rest[1] * rows
        return np.asarray(gain * ((way * total > 0) & is_further))

    return score


def of_volumes(way: int) -> Score:
    """For sums of the earlier rows and of the later ones."""

    def score(sums: Floats, whole: Floats) -> Floats:
        pooled = sums.sum(axis=0) / whole.sum(axis=0)
        ratio = _ratio(sums, pooled * whole) + _ratio(whole - sums, (1 - pooled) * whole)
        before, after = sums / whole.clip(min=1)
        return np.asarray(ratio.sum(axis=0) * (way * (after - before) > 0))

    return score


def _ratio(count: Floats, due: Floats) -> Floats:
    return np.asarray(count * np.log(count.clip(min=1e-12) / due.clip(min=1e-12)))
