"""Gather values into equal steps of time, or of rows."""

import math
from dataclasses import dataclass

import numpy as np

from prequent.network.compiled import Floats
from prequent.service.traces.measures import Statistic

HOUR, DAY = 3_600, 86_400
_CLOCK_STEPS = [
    *(unit * count for unit in (1, 60) for count in (1, 2, 5, 10, 15, 30)),
    *(HOUR * count for count in (1, 2, 3, 6, 12)),
    *(DAY * count for count in (1, 2, 7, 14, 28)),
]
_SLACK = 0.85
"""A step may be this much shorter than was wanted, so that hourly rows with a gap get an hour."""
_LEAST_COVER = 0.5


def round_step(wanted: float, is_timed: bool, unit: int = 1) -> float:
    """A length that reads well, and that is a multiple of `unit`."""
    least = max(wanted * _SLACK, unit)
    for step in _CLOCK_STEPS if is_timed else ():
        if step >= least and step % unit == 0:
            return float(step)
    base = DAY if is_timed else 1
    power = 10 ** math.floor(math.log10(least / base))
    return float(next(base * power * n for n in (1, 2, 5, 10) if base * power * n >= least))


@dataclass(frozen=True)
class Grid:
    start: float
    step: float
    size: int

    @classmethod
    def over(cls, start: float, end: float, step: float, utc_offset: float = 0.0) -> "Grid":
        """Its steps begin at round times of a clock that is so far ahead of UTC."""
        first = (start + utc_offset) // step * step - utc_offset
        return cls(first, step, max(math.ceil((end - first) / step), 0))

    @property
    def starts(self) -> Floats:
        return np.asarray(self.start + self.step * np.arange(self.size))

    @property
    def end(self) -> float:
        return self.start + self.step * self.size


@dataclass(frozen=True)
class Samples:
    """Single rows, each with a count of 1, or the sums of periods."""

    places: Floats
    counts: Floats
    sums: Floats
    known: tuple[float, float]
    """The stretch of the axis for which none is missing."""


@dataclass(frozen=True)
class Steps:
    grid: Grid
    counts: Floats
    values: Floats
    """NaN where there is none."""
    weights: Floats
    """How much each value rests on: its rows, or for their number, the share of the step seen."""

    @classmethod
    def of(cls, samples: Samples, statistic: Statistic, grid: Grid) -> "Steps":
        places = (samples.places - grid.start) // grid.step
        is_in = (places >= 0) & (places < grid.size)
        steps = places[is_in].astype(np.int64)
        counts = np.bincount(steps, samples.counts[is_in], grid.size).astype(np.float64)
        with np.errstate(all="ignore"):
            if statistic is Statistic.ROWS:
                first, end = samples.known
                seen = np.minimum(grid.starts + grid.step, end) - np.maximum(grid.starts, first)
                cover = np.where(seen < _LEAST_COVER * grid.step, 0.0, seen / grid.step)
                return cls(grid, counts, np.where(cover > 0, counts / cover, np.nan), cover)
            if statistic is Statistic.MEDIAN:
                values = _medians(steps, samples.sums[is_in], grid.size)
            else:
                values = np.bincount(steps, samples.sums[is_in], grid.size) / counts
        return cls(grid, counts, np.where(np.isfinite(values), values, np.nan), counts)

    def at(self, places: Floats) -> Floats:
        """Between the steps' middles, and NaN where they have no value."""
        if not self.grid.size:
            return np.full(places.shape, np.nan)
        middles = self.grid.starts + self.grid.step / 2
        return np.asarray(np.interp(places, middles, self.values, left=np.nan, right=np.nan))


def _medians(steps: np.ndarray, values: Floats, size: int) -> Floats:
    in_order = np.append(values[np.lexsort((values, steps))], np.nan)
    counts = np.bincount(steps, minlength=size)
    firsts = np.cumsum(counts) - counts
    middles = in_order[firsts + (counts - 1) // 2] / 2 + in_order[firsts + counts // 2] / 2
    return np.where(counts > 0, middles, np.nan)
