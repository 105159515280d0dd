"""How much a share varies from one span of time to the next, when nothing is wrong."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prequent.clock.periods import DAY
from prequent.diff.evidence import evidence_of
from prequent.diff.variables import Form
from prequent.network.compiled import Flags, Floats, Integers

_SPANS, _LEAST_SPAN = 20, 10
_MORE_THAN_CHANCE = 2.0
_CLEARLY = 2.0
"""In standard errors."""
_REACH_OF_A_DAY, _LEAST_REACH = 8.0, 3.0
"""In deviations of a span. One day hides how far days lie apart, which is further than hours do."""
_EPISODE = 3.0


class _Scatter(NamedTuple):
    """Of the spans' shares about their group's."""

    chi_square: float
    freedom: int
    rows: int

    @property
    def ratio(self) -> float:
        return self.chi_square / self.freedom

    @property
    def excess(self) -> float:
        return self.chi_square - self.freedom


@dataclass(frozen=True, eq=False)
class Wander:
    times: Floats
    """Those before, and then those after. NaN where there is none."""
    rows_before: int

    @cached_property
    def _spans(self) -> Integers:
        """Which of its side's equal spans each row is in."""
        return np.concatenate(
            [
                np.searchsorted(np.sort(side)[np.arange(1, _SPANS) * len(side) // _SPANS], side)
                for side in np.split(self.times, [self.rows_before])
            ]
        )

    def ratio(self, rows: Integers, is_hit: Flags, is_read: Flags) -> float:
        """How many times as much as chance the hits among some rows varied from span to span.

        It reads only the rows before, so that a fault does not excuse itself. A slice wanders at
        least as all the rows do, even if it lies within one span.
        """
        (own, size), (common, common_size) = (
            self._dispersion(self._sides(each)[0], is_hit)
            for each in (rows[is_read[rows]], np.flatnonzero(is_read))
        )
        return max(own, 1 + (common - 1) * size / common_size)

    def reach(self, rows: Integers, is_hit: Flags, is_read: Flags, groups: Iterable[Form]) -> float:
        """How far apart wander alone may put the sides, as an angle between their shares.

        A slice has few rows to show it, so it is taken to wander as the values of `groups` do.
        Rows that are far more restless after hold an episode, which no wander excuses.
        """
        own, read = self._sides(rows[is_read[rows]]), self._sides(np.flatnonzero(is_read))
        before, after = (self._scatter(side, is_hit) for side in own)
        variances = [_variance(before, after)]
        for form in (None, *groups):
            variances.append(_variance(*(self._scatter(side, is_hit, form) for side in read)))
        usual = 1 + 4 * max(variances) * after.rows / after.freedom
        if after.ratio > _EPISODE * usual:
            return 0.0
        times = self.times[: self.rows_before]
        days = max(float(np.nanmax(times) - np.nanmin(times)) / DAY, 1.0)
        return math.sqrt(max(variances)) * max(_REACH_OF_A_DAY / math.sqrt(days), _LEAST_REACH)

    def _sides(self, rows: Integers) -> list[Integers]:
        return np.split(rows, [np.searchsorted(rows, self.rows_before)])

    def _dispersion(self, rows: Integers, is_hit: Flags) -> tuple[float, float]:
        """The variance of the spans' shares against that by chance, and a span's usual size."""
        sizes, ratio = np.bincount(self._spans[rows]), self._scatter(rows, is_hit).ratio
        size = max(float(sizes @ sizes) / max(len(rows), 1), 1.0)
        return ratio if ratio > _MORE_THAN_CHANCE else 1.0, size

    def _scatter(self, rows: Integers, is_hit: Flags, groups: Form | None = None) -> _Scatter:
        size = groups.size if groups else 1
        cells = self._spans[rows] * size + (groups.codes[rows] if groups else 0)
        hits, sizes = (
            np.bincount(cells, weights, _SPANS * size).reshape(_SPANS, size)
            for weights in (is_hit[rows], None)
        )
        is_used = sizes.sum(axis=0) >= _SPANS * _LEAST_SPAN
        hits, sizes = hits[:, is_used], sizes[:, is_used]
        if not (freedom := int(np.count_nonzero(sizes) - is_used.sum())):
            return _Scatter(1.0, 1, 0)
        return _Scatter(2 * float(evidence_of(hits, sizes).sum()), freedom, int(sizes.sum()))


def _variance(before: _Scatter, after: _Scatter) -> float:
    """Of a span's angle, beyond chance. The rows after can only bear out what those before show."""
    if not before.rows:
        return 0.0
    excess = before.excess + min(after.excess, 2 * before.excess * after.rows / before.rows)
    if excess < _CLEARLY * math.sqrt(2 * (before.freedom + after.freedom)):
        return 0.0
    return excess / (4 * (before.rows + after.rows))
