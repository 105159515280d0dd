"""What is usual for each measure in each slice, and the evidence that lately it is not.

A measure may lie anywhere between its recent level and its habit for the hour and the weekday.
Beyond that, a sum with variance V is taken to have V + tau V^2, and tau is learned.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.clock.columns import WAS_SET
from prequent.clock.periods import HOUR
from prequent.clock.slices import ALL, MOST_SLICES, VOLUME
from prequent.network.compiled import Flags, Floats, Integers, inlined, kernel, lean_kernel
from prequent.state.fields import require

ROWS, SUM, SQUARES = range(3)
WINDOWS = (1, 6, 36)
"""How many periods each window's memory lasts."""
_KEPT = np.array([1 - 1 / periods for periods in WINDOWS])
_WEEK_HOURS = 168
_LEVEL_SECONDS, _LEVEL_ROWS = 3 * HOUR, 1_000.0
"""A level remembers at least this long, and this many rows."""
_HABIT_WEIGHT, _WEEK_WEIGHT, _HABIT_ROWS = 0.25, 0.5, 60.0
_BURSTS_KEPT, _HOURS_KEPT = 1 - 1 / 500, 1 - 1 / _WEEK_HOURS
_OF_DAYS = 0.5
"""On tau. A day wanders once, so it has far fewer chances than a period to go far."""
_BEYOND_BURSTS = 2.0
"""On tau, since bursts have heavier tails than their mean square says."""
# Each is a pair of taus: for a count, as a share of itself, and for a number, in deviations.
_LEAST_WANDER = np.array([0.05, 0.015]) ** 2
_UNSEEN_CYCLE = np.array([0.28, 0.25]) ** 2
_UNSEEN_IN_ALL_VOLUME, _NEARLY_NONE = 0.17**2, 0.05
_BY_HOUR = len(WINDOWS) - 1
"""The place of the wander from day to day. Before it come those of the shorter windows."""
_WORTH_A_LOOK = 4.0
_DOUBTED = 0.2
"""The weight in a level of a period that looks wrong."""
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


@kernel
def add_up(
    places: Integers, measure_of: Integers, views: Floats, values: Floats, measures: int
) -> tuple[Floats, Floats]:
    """A period's rows, sums and squares for each slice and measure, and each number's own sums."""
    numbers = values.shape[1]
    sums, plain = np.zeros((3, MOST_SLICES, measures)), np.zeros((2, MOST_SLICES, numbers))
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
                sums[SUM, at, 1 + 2 * numbers + number] += math.isnan(value)
                if value < WAS_SET:
                    plain[ROWS, at, number] += 1
                    plain[SUM, at, number] += value
            for other in range(places.shape[1]):
                if measure_of[places[row, other]]:
                    sums[SUM, at, measure_of[places[row, other]]] += 1
    for at in range(MOST_SLICES):
        sums[ROWS, at, VOLUME] = len(places)
        for measure in range(1 + 2 * numbers, measures):
            sums[ROWS, at, measure] = sums[SUM, at, VOLUME]
    return sums, plain


@inlined
def _against_the_rest(sums: Floats, at: int, measure: int) -> tuple[float, float, float]:
    """What moves a slice's number and the other rows' alike says nothing of the slice."""
    rows, total, squares = (
        sums[ROWS, at, measure],
        sums[SUM, at, measure],
        sums[SQUARES, at, measure],
    )
    others = sums[ROWS, ALL, measure] - rows
    if at == ALL:
        return rows, total, squares
    if others < 1:
        return 0.0, 0.0, 0.0
    rest = (sums[SUM, ALL, measure] - total) / others
    # The rest's own error is shared by all of the slice's rows.
    shared = rows * (rows - 1) / others
    return rows, total - rows * rest, squares - 2 * rest * total + rows * rest * rest + shared


@inlined
def _nearest(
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
def _count_evidence(count: float, expected: float, tau: float) -> float:
    """The log likelihood ratio of a negative binomial."""
    own = count * math.log(count / expected) if count > 0 else 0.0
    return own - (count + 1 / tau) * math.log((count + 1 / tau) / (expected + 1 / tau))


@inlined
def _beyond_poisson(seen: float, usual: float) -> float:
    """How much more a share says than a count would, since it cannot pass 1."""
    hits, left = seen * math.log(seen / usual), max(1 - seen, 1e-9)
    return (hits + left * math.log(left / (1 - usual))) / (hits - seen + usual)


@inlined
def _own_wander(state: Baselines, window: int, at: int, measure: int) -> float:
    wander, scale = state.wander, min(window, _BY_HOUR - 1)
    bursts = wander[scale, 0, at, measure] / (wander[scale, 1, at, measure] + _STEADY_ESTIMATES)
    by_hour = wander[_BY_HOUR, 0, at, measure] / (
        wander[_BY_HOUR, 1, at, measure] + _STEADY_ESTIMATES
    )
    return float(max(_BEYOND_BURSTS * bursts, _OF_DAYS * by_hour))


@inlined
def wander_of(state: Baselines, window: int, at: int, measure: int, is_number: bool) -> float:
    """Until a cycle has been seen, one is expected."""
    tau, hours = _own_wander(state, window, at, measure), state.wander[_BY_HOUR, 1, at, measure]
    if measure and not is_number:  # a share moves in every slice as it does in all the rows
        tau = max(tau, _own_wander(state, window, ALL, measure))
        hours = state.wander[_BY_HOUR, 1, ALL, measure]
    unseen = _UNSEEN_CYCLE[int(is_number)] if measure or at != ALL else _UNSEEN_IN_ALL_VOLUME
    unseen *= 1 - hours / 24
    return float(max(tau, unseen, _LEAST_WANDER[int(is_number)]))


@kernel
def wander_within(state: Baselines, places: Integers, measure: int) -> float:
    """The most that a number has in any of these slices."""
    return max([wander_of(state, _BY_HOUR, at, measure, True) for at in places])


@kernel
def clues(state: Baselines, is_exception: Flags, measure_of: Integers) -> Floats:
    """For each steady exception, the evidence of a rise in its three likeliest common slices.

    A fault in a slice of several columns is faint in each of them.
    """
    sums, best = np.zeros(state.level.shape[2]), np.empty(3)
    for measure in range(len(sums)):
        if is_exception[measure] and _own_wander(state, _BY_HOUR, ALL, measure) < _STEADY:
            for window in range(len(WINDOWS)):
                best[:] = 0.0
                for at in range(MOST_SLICES):
                    if measure_of[at] and state.evidence[window, at, measure] > best.min():
                        best[best.argmin()] = state.evidence[window, at, measure]
                sums[measure] = max(sums[measure], best.sum())
    return sums


@inlined
def _variance(level: Floats, at: int, measure: int, is_number: bool) -> float:
    """Of one row, as if a few more had had the usual variance, or one more had been a hit."""
    rows = max(level[ROWS, at, measure], 1e-9)
    mean = level[SUM, at, measure] / rows
    if is_number:
        return float((level[SQUARES, at, measure] - rows * mean * mean + 8) / (rows + 8))
    return float(mean + 1 / rows)


@inlined
def _note_wander(
    wander: Floats, at: int, measure: int, error: float, noise: float, tau: float, kept: float
) -> None:
    """One estimate counts for little, so that a fault that was missed does too."""
    if noise < 0.25:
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
            usual = _nearest(state, at, measure, (hour, hour), usual, seen)
            noise = (_variance(state.level, at, measure, True) if is_number else usual) / rows
            unit = 1.0 if is_number else usual + 1e-12
            tau = wander_of(state, _BY_HOUR, at, measure, is_number)
            error, noise = (seen - usual) / unit, 1.15 * noise / unit**2 + (unit < 1e-9)
            _note_wander(state.wander[_BY_HOUR], at, measure, error, noise, tau, _HOURS_KEPT)


@lean_kernel
def judge(
    state: Baselines,
    sums: Floats,
    is_used: Flags,
    is_measured: Flags,
    last_number: int,
    start: float,
    length: int,
    learns: tuple[bool, bool],
    most: Floats,
) -> float:
    """Take in a period, and set the evidence. `learns` is for the levels, and for the wander.

    `most` gets each measure's highest. Gives the most that there would be with no wander or habits.
    """
    # The habits are those of the two nearest hours.
    hours = (int((start + HOUR / 2) // HOUR), int((start - HOUR / 2) // HOUR))
    plainest = 0.0
    held, levels, level_lost = state.windows, state.level, length / _LEVEL_SECONDS
    for at in range(MOST_SLICES):
        for measure in range(len(is_measured) * is_used[at]):
            if not is_measured[measure]:
                continue
            is_number, is_rate = 0 < measure <= last_number, measure == VOLUME and at == ALL
            rows, total, squares = sums[ROWS, at, measure], sums[SUM, at, measure], 0.0
            if is_number:
                rows, total, squares = _against_the_rest(sums, at, measure)
            known = levels[ROWS, at, measure]
            unknown = 1 / max(known, 1e-9)
            level = levels[SUM, at, measure] * unknown
            variance = _variance(levels, at, measure, is_number)
            trust = 1.0
            for window in range(len(WINDOWS)):
                kept = _KEPT[window]
                held[window, ROWS, at, measure] = weight = (
                    held[window, ROWS, at, measure] * kept + rows
                )
                held[window, SUM, at, measure] = held[window, SUM, at, measure] * kept + total
                squared = held[window, SQUARES, at, measure] * kept * kept + rows
                held[window, SQUARES, at, measure] = squared
                state.evidence[window, at, measure] = 0.0
                is_sampled = learns[1] and window < _BY_HOUR
                gap = held[window, SUM, at, measure] - level * weight
                is_plain = gap * gap < _WORTH_A_LOOK * variance * squared
                if weight < 0.5 or known < 8 or (is_plain and not is_sampled):
                    continue
                seen, worth = level + gap / weight, weight * min(weight / squared, 2.0)
                usual = _nearest(state, at, measure, hours, level, seen)
                tau = wander_of(state, window, at, measure, is_number)
                if is_rate and window and seen < _NEARLY_NONE * usual:
                    tau = min(tau, _UNSEEN_IN_ALL_VOLUME)  # no wander excuses a stop
                noise, unit = variance * (1 / worth + unknown), 1.0
                if is_number:
                    evidence = (seen - usual) ** 2 / (noise + tau) / 2
                    plain = (seen - level) ** 2 / noise / 2
                else:
                    unit = usual = usual + (seen > usual) * unknown + 1e-12
                    unsure = 1 / (known * usual + 1)
                    evidence = _count_evidence(seen * worth, usual * worth, tau + unsure)
                    if not is_rate and seen > 2 * usual:
                        evidence *= _beyond_poisson(seen, usual)
                    plain = _count_evidence(seen * worth, variance * worth, unsure)
                state.evidence[window, at, measure] = math.copysign(evidence, seen - usual)
                most[measure] = max(most[measure], evidence)
                plainest = max(plainest, plain * (not is_rate))
                trust = _DOUBTED if evidence > _WORTH_A_LOOK * 0.75 else trust
                if is_sampled:
                    error, noise = (seen - usual) / unit, noise / unit**2
                    _note_wander(state.wander[window], at, measure, error, noise, tau, _BURSTS_KEPT)
            state.hour[ROWS, at, measure] += rows
            state.hour[SUM, at, measure] += total
            if learns[0] or known < _LEVEL_ROWS / 10:
                kept = 1 - trust * level_lost * (known > _LEVEL_ROWS or is_rate)
                levels[ROWS, at, measure] = known * kept + trust * rows
                levels[SUM, at, measure] = levels[SUM, at, measure] * kept + trust * total
                levels[SQUARES, at, measure] = levels[SQUARES, at, measure] * kept + trust * squares
    return plainest
