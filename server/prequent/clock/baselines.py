"""What is usual for each measure in each slice, and how far it wanders.

A measure may lie anywhere between its recent level and its habit for the hour and the weekday.
Beyond that, a sum with variance V is taken to have V + tau V^2, and tau is learned.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.clock.periods import HOUR
from prequent.clock.slices import ALL, MOST_SLICES, VOLUME
from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.lanes import Lanes
from prequent.network.compiled import Flags, Floats, Integers, inlined, kernel, lean_kernel
from prequent.state.fields import require

ROWS, SUM, SQUARES = range(3)
WINDOWS = (1, 6, 36)
"""How many periods each window's memory lasts."""
_WEEK_HOURS = 168
_HABIT_WEIGHT, _WEEK_WEIGHT, _HABIT_ROWS = 0.25, 0.5, 60.0
_HOURS_KEPT = 1 - 1 / _WEEK_HOURS
_OF_DAYS = 0.5
"""On tau. A day wanders once, so it has far fewer chances than a period to go far."""
_BEYOND_BURSTS = 2.0
"""On tau, since bursts have heavier tails than their mean square says."""
# Each is a pair of taus: for a count, as a share of itself, and for a number, in deviations.
_LEAST_WANDER = np.array([0.05, 0.015]) ** 2
_UNSEEN_CYCLE = np.array([0.28, 0.25]) ** 2
UNSEEN_IN_ALL_VOLUME = 0.17**2
TOO_NOISY = 0.25
"""A mean with this variance says nothing of wander."""
BY_HOUR = len(WINDOWS) - 1
"""The place of the wander from day to day. Before it come those of the shorter windows."""
_STEADY = 0.15**2
_STEADY_ESTIMATES = 8
"""Each tau begins with so many estimates of none, since a small slice gives few of its own."""


class Baselines(NamedTuple):
    """The last two axes are slices and measures."""

    windows: Floats
    """Windows by rows, sum, and rows under squared weights."""
    level: Floats
    hour: Floats
    last_hour: Floats
    """Its means, or NaN. They wait for an hour, or a fault would soon be its own habit."""
    daily: NDArray[np.float32]
    """For each hour of the day, or NaN."""
    weekly: NDArray[np.float32]
    """For each hour of the week: each slice's volume, and then each measure of all the rows."""
    wander: Floats
    """At each scale, the sum of tau's estimates, and how many they are."""
    evidence: Floats
    """For each window. It is negative for a fall."""
    span: Floats
    """The rows and sums that wait for their summary."""
    doubts: Floats
    """1 for each hour of the week that had a fault, then for each daily habit that one began."""

    @classmethod
    def empty(cls, measures: int) -> "Baselines":
        cells = (MOST_SLICES, measures)
        return cls(
            np.zeros((len(WINDOWS), 3, *cells)),
            np.zeros((3, *cells)),
            np.zeros((2, *cells)),
            np.full(cells, np.nan),
            np.full((24, *cells), np.nan, np.float32),
            np.full((_WEEK_HOURS, sum(cells)), np.nan, np.float32),
            np.zeros((len(WINDOWS), 2, *cells)),
            np.zeros((len(WINDOWS), *cells)),
            np.zeros((2, *cells)),
            np.zeros(_WEEK_HOURS + 24),
        )

    @property
    def _arrays(self) -> list[NDArray[Any]]:
        return [getattr(self, name) for name in self._fields]

    def packed(self) -> Floats:
        return np.concatenate([array.ravel() for array in self._arrays])

    def unpack(self, packed: Floats) -> None:
        sizes = [array.size for array in self._arrays]
        require(packed.size == sum(sizes), "its sums by period have the wrong size")
        for array, part in zip(self._arrays, np.split(packed, np.cumsum(sizes)[:-1]), strict=True):
            array[...] = part.reshape(array.shape)

    def with_measures(self, sources: list[int | None]) -> "Baselines":
        """Each measure is one of these, or new."""
        later = Baselines.empty(len(sources))
        new, old = np.array([pair for pair in enumerate(sources) if pair[1] is not None]).T
        for name in set(self._fields) - {"weekly", "doubts"}:
            getattr(later, name)[..., new] = getattr(self, name)[..., old]
        later.weekly[:, :MOST_SLICES], later.doubts[:] = self.weekly[:, :MOST_SLICES], self.doubts
        later.weekly[:, MOST_SLICES + new] = self.weekly[:, MOST_SLICES + old]
        return later

    def forget(self, slices: list[int], measures: list[int]) -> None:
        sums = (self.windows, self.level, self.hour, self.wander, self.evidence, self.span)
        for arrays, blank in ((sums, 0.0), ((self.daily, self.last_hour), np.nan)):
            for array in arrays:
                array[..., slices, :] = array[..., measures] = blank
        self.weekly[:, slices + [MOST_SLICES + measure for measure in measures]] = np.nan

    @property
    def usual_volumes(self) -> Floats:
        """The most that each slice has at any hour."""
        level = self.level[SUM, :, VOLUME] / self.level[ROWS, :, VOLUME].clip(min=1e-9)
        level[self.level[ROWS, :, VOLUME] == 0] = 1.0
        return np.asarray(np.fmax(np.fmax.reduce(self.daily[..., VOLUME]), level))

    def end_hour(self, start: float, last_number: int, is_calm: bool, had_fault: bool) -> None:
        """A fault that comes again becomes a habit, or a nightly pause would be one for ever.

        `had_fault` is of the hour before, whose means the habits now take in.
        """
        hour = int(start // HOUR)
        if is_calm:
            _learn_wander_by_hour(self, hour, last_number)
        with np.errstate(invalid="ignore"):
            # A few rows say little of a habit, so each hour has some more at the level.
            level = self.level[SUM] / self.level[ROWS]
            more = np.where(self.hour[ROWS] < _HABIT_ROWS, _HABIT_ROWS - self.hour[ROWS], 0.0)
            latest = (self.hour[SUM] + more * level) / (self.hour[ROWS] + more)
        means, hour = self.last_hour, hour - 1
        cross = np.concatenate([means[:, VOLUME], means[ALL]])
        daily, of_day, of_week = self.daily[hour % 24], _WEEK_HOURS + hour % 24, hour % _WEEK_HOURS
        is_first = np.isnan(daily[ALL, VOLUME])
        habits = [(daily, means, 1.0 if self.doubts[of_day] else _HABIT_WEIGHT)]
        if self.doubts[of_week] or not had_fault:
            habits.append((self.weekly[of_week], cross, _WEEK_WEIGHT))
        self.doubts[of_week] = had_fault
        self.doubts[of_day] = had_fault and (is_first or self.doubts[of_day])
        for habit, seen, weight in habits:
            moved = habit + weight * np.nan_to_num(seen - habit)
            habit[:] = np.where(np.isnan(habit), seen, moved)
        self.hour[:], self.last_hour[:] = 0.0, latest


@inlined
def nearest(
    state: Baselines, at: int, measure: int, hours: tuple[int, int], level: float, seen: float
) -> float:
    """The usual value that is nearest to the one seen."""
    low = high = level
    for hour in hours:
        daily, weekly = state.daily[hour % 24, at, measure], math.nan
        if measure == VOLUME or at == ALL:
            weekly = state.weekly[hour % _WEEK_HOURS, MOST_SLICES + measure if measure else at]
        for habit in (np.float64(daily), np.float64(weekly)):
            low, high = (habit if habit < low else low), (habit if habit > high else high)
    return min(max(seen, low), high)


@inlined
def _own_wander(state: Baselines, window: int, at: int, measure: int) -> float:
    wander, scale = state.wander, min(window, BY_HOUR - 1)
    bursts = wander[scale, 0, at, measure] / (wander[scale, 1, at, measure] + _STEADY_ESTIMATES)
    by_hour = wander[BY_HOUR, 0, at, measure] / (
        wander[BY_HOUR, 1, at, measure] + _STEADY_ESTIMATES
    )
    return float(max(_BEYOND_BURSTS * bursts, _OF_DAYS * by_hour))


@inlined
def wander_of(state: Baselines, window: int, at: int, measure: int, is_number: bool) -> float:
    """Until a cycle has been seen, one is expected."""
    tau, hours = _own_wander(state, window, at, measure), state.wander[BY_HOUR, 1, at, measure]
    if measure and not is_number:  # a share moves in every slice as it does in all the rows
        tau = max(tau, _own_wander(state, window, ALL, measure))
        hours = state.wander[BY_HOUR, 1, ALL, measure]
    unseen = _UNSEEN_CYCLE[int(is_number)] if measure or at != ALL else UNSEEN_IN_ALL_VOLUME
    unseen *= 1 - hours / 24
    return float(max(tau, unseen, _LEAST_WANDER[int(is_number)]))


@kernel
def wander_within(state: Baselines, places: Integers, measure: int) -> float:
    """The most that a number has in any of these slices."""
    return max([wander_of(state, BY_HOUR, at, measure, True) for at in places])


@kernel
def clues(state: Baselines, is_exception: Flags, measure_of: Integers) -> Floats:
    """For each steady exception, the evidence of a rise in its three likeliest common slices.

    A fault in a slice of several columns is faint in each of them.
    """
    sums = np.zeros(state.level.shape[2])
    for measure in range(len(sums)):
        if is_exception[measure] and _own_wander(state, BY_HOUR, ALL, measure) < _STEADY:
            for window in range(len(WINDOWS)):
                first = second = third = 0.0
                for at in range(MOST_SLICES):
                    evidence = state.evidence[window, at, measure] if measure_of[at] else 0.0
                    third = max(third, min(second, evidence))
                    first, second = max(first, evidence), max(second, min(first, evidence))
                sums[measure] = max(sums[measure], first + second + third)
    return sums


@inlined
def variance_of(rows: Lanes, total: Lanes, squares: Lanes, is_number: Lanes) -> Lanes:
    """Of one row, as if a few more had had the usual variance, or one more had been a hit."""
    rows = lanes.maximum(rows, 1e-9)
    of_number = (squares - total * total / rows + 8.0) / (rows + 8.0)
    return lanes.where_above(is_number, 0.0, of_number, (total + 1.0) / rows)


@inlined
def note_wander(
    wander: Floats, at: int, measure: int, error: float, noise: float, tau: float, kept: float
) -> None:
    """One estimate counts for little, so that a fault that was missed does too."""
    if noise < TOO_NOISY:
        excess = min(error * error, 9 * (noise + tau)) - 1.1 * noise
        wander[0, at, measure] = wander[0, at, measure] * kept + excess
        wander[1, at, measure] = wander[1, at, measure] * kept + 1


@lean_kernel
def _learn_wander_by_hour(state: Baselines, hour: int, last_number: int) -> None:
    for at in range(MOST_SLICES):
        for measure in range(state.hour.shape[2]):
            rows, usual = state.hour[ROWS, at, measure], state.daily[hour % 24, at, measure]
            if not rows or math.isnan(usual):
                continue
            is_number, seen = 0 < measure <= last_number, state.hour[SUM, at, measure] / rows
            usual = nearest(state, at, measure, (hour, hour), usual, seen)
            known, total, squares = state.level[:, at, measure]
            spread = variance_of(lanes.spread(known), lanes.spread(total), lanes.spread(squares), 1)
            noise = (lanes.lane_of(spread, 0) if is_number else usual) / rows
            unit = 1.0 if is_number else usual + 1e-12
            tau = wander_of(state, BY_HOUR, at, measure, is_number)
            error, noise = (seen - usual) / unit, 1.15 * noise / unit**2 + (unit < 1e-9)
            note_wander(state.wander[BY_HOUR], at, measure, error, noise, tau, _HOURS_KEPT)
