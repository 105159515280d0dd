"""Find the slice, up to three columns deep, whose rows best account for a change in a measure."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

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


def within(places: Integers, conditions: Conditions) -> Flags:
    is_in = np.ones(len(places), np.bool_)
    for column, slices in conditions:
        is_in &= (places[:, column, None] == slices).any(axis=1)
    return is_in


@kernel
def expected(
    places: Integers, before: Integers, values: Floats, later: Integers, columns: Integers
) -> Floats:
    """What the main effects of the rows `before`, which have the values, give each later row."""
    errors, forecasts = values - values.mean(), np.full(len(later), values.mean())
    for _ in range(2):
        for column in columns:
            rows, sums = np.full(MOST_SLICES, _SHRUNK), np.zeros(MOST_SLICES)
            for at, row in enumerate(before):
                rows[places[row, column]] += 1
                sums[places[row, column]] += errors[at]
            effects = sums / rows
            for at, row in enumerate(before):
                errors[at] -= effects[places[row, column]]
            for at, row in enumerate(later):
                forecasts[at] += effects[places[row, column]]
    return forecasts


def best_slice(places: Integers, parts: Floats, columns: Sequence[int], score: Score) -> Found:
    """By a beam search. `parts` has what each row adds to each of a candidate's sums."""
    whole = parts.sum(axis=1, keepdims=True)
    choices = {column: int(np.count_nonzero(np.bincount(places[:, column]))) for column in columns}
    costs = {c: _CLEARLY + math.log(max(n, 1) * len(columns)) / 2 for c, n in choices.items()}

    def cost(conditions: Conditions) -> float:
        return sum(costs[column] * len(slices) for column, slices in conditions)

    def by_slice(conditions: Conditions, column: int) -> Floats:
        is_in = within(places, conditions)
        return np.array([np.bincount(places[is_in, column], p[is_in], MOST_SLICES) for p in parts])

    def narrower(found: Found) -> Iterator[Found]:
        for column in set(columns) - dict(found.conditions).keys():
            scores = score(by_slice(found.conditions, column), whole)
            scores[ALL] = -np.inf
            for place in np.argsort(-scores, kind="stable")[:2].tolist():
                conditions = tuple(sorted((*found.conditions, (column, (place,)))))
                yield Found(conditions, float(scores[place]) - cost(conditions))

    def wider(found: Found) -> Iterator[Found]:
        for column, slices in found.conditions:
            others = tuple(each for each in found.conditions if each[0] != column)
            sums = by_slice(others, column)
            scores = score(sums + sums[:, slices].sum(axis=1, keepdims=True), whole)
            scores[[ALL, *slices]] = -np.inf
            place = int(scores.argmax())
            conditions = tuple(sorted((*others, (column, tuple(sorted((*slices, place)))))))
            if len(slices) < _MOST_VALUES:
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
