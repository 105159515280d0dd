"""One node's table on each side, with a line for each configuration that was seen."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from prequent.diff.split.players import Regions
from prequent.errors import LimitExceeded
from prequent.network.compiled import Codes, Floats, Integers

Columns = Mapping[int, Integers] | Codes

_MOST_CELLS = 1 << 23
_MOST_KEYS = 1 << 62
_MOST_KEYS_INDEXED = 1 << 20


class Lines:
    """Finds a row's line in a node's table, from its parents' states and its region.

    The configurations that were seen come first. Then each region has a line for all the others.
    """

    def __init__(
        self, parents: Sequence[int], sizes: Sequence[int], regions: Regions, sides: Sequence[Codes]
    ) -> None:
        self.parents, self.regions, self._sizes = tuple(parents), regions, sizes
        self.allowed = [np.isin(np.arange(sizes[c]), codes) for c, codes in regions.conditions]
        possible = regions.count * math.prod(sizes[parent] for parent in parents)
        if possible > _MOST_KEYS:
            raise _too_large()
        keys = [self._keys(side, self._met(side), side.shape[1]) for side in sides]
        self._index: Integers | None = None
        if possible <= _MOST_KEYS_INDEXED:
            self._seen = np.flatnonzero(np.bincount(np.concatenate(keys)))
            self._index = self._find(np.arange(possible))
        else:
            self._seen = np.unique(np.concatenate(keys))
        self.seen = len(self._seen)
        self.region = np.append(self._seen % regions.count, np.arange(regions.count))
        """Of each line."""
        self.of_sides = [self._find(side) for side in keys]

    def of_rows(self, columns: Columns, rows: int) -> Integers:
        return self.given(columns, self._met(columns), rows)

    def given(self, columns: Columns, met: Sequence[NDArray[np.bool_]], rows: int) -> Integers:
        return self._find(self._keys(columns, met, rows))

    def by_region(self, values: Floats) -> Floats:
        """For each seen line's values, on the first axis, their sum in each region."""
        region = self.region[: self.seen]
        return np.stack([values[region == one].sum(axis=0) for one in range(self.regions.count)])

    def _met(self, columns: Columns) -> list[NDArray[np.bool_]]:
        pairs = zip(self.regions.conditions, self.allowed, strict=True)
        return [allowed[columns[column]] for (column, _), allowed in pairs]

    def _keys(self, columns: Columns, met: Sequence[NDArray[np.bool_]], rows: int) -> Integers:
        keys = np.zeros(rows, np.int64)
        for parent in self.parents:
            keys *= self._sizes[parent]
            keys += columns[parent]
        return keys * self.regions.count + self.regions.of(met, rows)

    def _find(self, keys: Integers) -> Integers:
        if self._index is not None:
            return self._index[keys]
        at = np.searchsorted(self._seen, keys).clip(max=len(self._seen) - 1)
        return np.where(self._seen[at] == keys, at, len(self._seen) + keys % self.regions.count)


class Table:
    """The mean of a vector on each line. `sides` is before and after, by line, by state.

    A line where nothing changed pools both sides. A changed line that a side has no rows for
    cannot show its own change, so it moves as the lines of its region that both sides have.
    """

    def __init__(self, lines: Lines, sums: Floats) -> None:
        """`sums` is by seen line, by side, by state."""
        self.lines, self.states = lines, sums.shape[2]
        self._sums = sums
        self._rows = _by_line(lines, [None, None])
        region, rows = lines.region, self._rows
        self._is_paired = rows.all(axis=1) & (region[: lines.seen] > 0)
        self._means = _ratio(sums, rows[..., None])

        precision = self._is_paired * rows.prod(axis=1) / rows.sum(axis=1)
        self._weights = _ratio(precision, lines.by_region(precision)[region[: lines.seen]])
        shifts = lines.by_region(self._weights[:, None] * (self._means[:, 1] - self._means[:, 0]))

        all_rows = np.concatenate([rows, lines.by_region(rows)])
        self._pooled_rows = all_rows.sum(axis=1)
        all_sums = np.concatenate([sums, lines.by_region(sums)]).sum(axis=1)
        self._overall = sums.sum(axis=(0, 1)) / rows.sum()
        pooled = _ratio(all_sums, self._pooled_rows[:, None])
        pooled[self._pooled_rows == 0] = self._overall
        share_after = _ratio(all_rows[:, 1], self._pooled_rows)
        self._shifted_by = np.stack([-share_after, 1 - share_after])[..., None]

        self.sides: Floats = pooled + self._shifted_by * shifts[region]
        self._paired = np.flatnonzero(self._is_paired)
        self.sides[:, self._paired] = self._means[self._paired].swapaxes(0, 1)

    def sampling_variance(self, gradient: Floats) -> tuple[float, float]:
        """Of a function of `sides` with this gradient, and Satterthwaite's denominator."""
        terms = self._rows * self._variances(self._influence(gradient))
        return float(terms.sum()), float(_ratio(terms**2, self._rows).sum())

    def _variances(self, influence: Floats) -> Floats:
        """Of one row's influence, by line and side."""
        raise NotImplementedError

    def _influence(self, gradient: Floats) -> Floats:
        """What the function gains from a unit more in each of the sums."""
        lines, seen, paired = self.lines, self.lines.seen, self._paired
        region = lines.region[:seen]
        borrowing = gradient.copy()
        borrowing[:, paired] = 0.0
        pooled = _ratio(borrowing.sum(axis=0), self._pooled_rows[:, None])
        by_line = (self._shifted_by * borrowing).sum(axis=0)
        through_shift = (
            self._weights[:, None] * (lines.by_region(by_line[:seen]) + by_line[seen:])[region]
        )
        of_means = np.stack([-through_shift, through_shift], axis=1)
        of_means[paired] += gradient[:, paired].swapaxes(0, 1)
        of_pooled: Floats = (pooled[:seen] + pooled[seen:][region])[:, None]
        return _ratio(of_means, self._rows[..., None]) + of_pooled


class StateTable(Table):
    """The chances of a node's states."""

    def __init__(self, lines: Lines, codes: Sequence[Codes], states: int) -> None:
        if lines.seen * states > _MOST_CELLS:
            raise _too_large()
        counts = [
            np.bincount(line * states + side, minlength=lines.seen * states).reshape(-1, states)
            for line, side in zip(lines.of_sides, codes, strict=True)
        ]
        super().__init__(lines, np.stack(counts, axis=1).astype(np.float64))
        # One imagined row keeps a line whose few rows agree from seeming certain.
        rows = self._rows[..., None]
        nearby = _ratio(lines.by_region(self._sums), lines.by_region(rows))
        imagined = (nearby[lines.region[: lines.seen]] + self._overall) / 2
        self._smoothed = (self._sums + imagined) / (rows + 1)

    def _variances(self, influence: Floats) -> Floats:
        centred = influence - (self._smoothed * influence).sum(axis=2, keepdims=True)
        bias = 1 - self._rows / (self._rows + 1) ** 2
        variances: Floats = (self._smoothed * centred**2).sum(axis=2) / bias
        return variances


class MeanTable(Table):
    """The mean of a number, as a table with one state."""

    def __init__(self, lines: Lines, values: Sequence[Floats]) -> None:
        super().__init__(lines, _by_line(lines, values)[..., None])
        rows, means = self._rows, self._means[..., 0]
        scatter = _by_line(
            lines, [(values[side] - means[lines.of_sides[side], side]) ** 2 for side in (0, 1)]
        )
        # A line borrows one row's worth of scatter from its region, and that from all the rows.
        about_overall = lines.by_region(scatter + rows * (means - self._overall) ** 2)
        nearby = lines.by_region(scatter) + _ratio(about_overall, lines.by_region(rows))
        nearby /= lines.by_region(np.maximum(rows - 1, 0)) + 1
        self._spreads = _ratio(scatter + nearby[lines.region[: lines.seen]], rows)

    def _variances(self, influence: Floats) -> Floats:
        return self._spreads * influence[..., 0] ** 2


def _by_line(lines: Lines, values: Sequence[Floats | None]) -> Floats:
    """Sums by seen line and side, or counts of rows for None."""
    pairs = zip(lines.of_sides, values, strict=True)
    sums = [np.bincount(line, side, lines.seen) for line, side in pairs]
    return np.stack(sums, axis=1).astype(np.float64)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.inf)


def _too_large() -> LimitExceeded:
    return LimitExceeded(
        "a column that the metric depends on has too many parents to split the metric's change; "
        "give it fewer in edges"
    )
