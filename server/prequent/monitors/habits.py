"""Set each hour of a series against its habits: its usual level, day and week.

A row's forecast follows the rows before it, and so misses a smooth excursion, and knows no weekday.
"""

import math
from collections.abc import Iterator

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.order import is_unordered
from prequent.encoding.recent import Recent
from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import HABIT, VOLUME, Finding
from prequent.monitors.hours import DAY, HOUR, LONG_AGO, WEEK, beginning, follow
from prequent.network.compiled import Floats
from prequent.options import Options
from prequent.state.component import Match
from prequent.state.fields import LARGEST, Array, Count, Field, Number, Value, require

_KEPT = 4 * WEEK
_MOST_COLUMNS = 64
_FEWEST_HOURS = 48
_USUAL, _BEYOND_USUAL = 0.95, 2.0
"""An hour's error must be twice as large as all but this share of its past ones, or more."""
_AMONG_COLUMNS = 1 / 3
"""The bar grows as this power of the number of columns, as the largest of heavy tails does."""
_LEFT_OVER = 0.25
"""A finer habit fits an hour if it leaves no more than this share of the error."""
_QUIET_HOURS, _LONGER_PAUSE = 6, 3
_MANY_ROWS = 120
"""Where an hour has more, the clock's periods watch a column whose rows are independent."""
_ARRAYS = ("_means", "_errors", "_forecasts", "_usual_errors", "_sums")
"""By column, along the last axis."""
_OF_TIME = ("_agreement", "_had_rows")
_COUNTS = ("_first_row", "_end_row", "_quiet_hours", "_alarm_hours")


class HabitsMonitor(Monitor):
    relearns = False

    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        self._nodes = design.number_nodes[:_MOST_COLUMNS] if design.time else []
        self._means = np.full((_KEPT, len(self._nodes)), np.nan)
        """A ring, by hour."""
        self._errors = np.full((3, *self._means.shape), np.nan)
        self._forecasts = np.full((3, DAY, len(self._nodes)), np.nan)
        self._usual_errors = np.full((3, len(self._nodes)), np.nan)
        self._sums = np.zeros((2, len(self._nodes)))
        self._hour, self._agreement, self._had_rows = LONG_AGO, beginning(), np.zeros(_KEPT)
        self._first_row = self._end_row = self._quiet_hours = self._alarm_hours = 0
        self._alarm: str | None = None

    def fields(self) -> dict[str, Field]:
        return {
            **{n[1:]: Array(getattr(self, n), low=-LARGEST, marker=np.nan) for n in _ARRAYS},
            **{n[1:]: Array(getattr(self, n), low=-LARGEST) for n in _OF_TIME},
            "hour": Value(self, "_hour", Number),
            **{n[1:]: Value(self, n, Count) for n in _COUNTS},
            "alarm": Value(self, "_alarm", str | None),
        }

    def validate(self, rows: int) -> None:
        is_known = self._alarm is None or self._alarm in self._names
        require(is_known and max(self._first_row, self._end_row) <= rows, "its habits are damaged")

    @property
    def _names(self) -> list[str]:
        return [self.design.coders[node].name for node in self._nodes]

    def roll_back(self, past: "HabitsMonitor", present: "HabitsMonitor") -> None:
        """Time does not go back."""

    def keep_account(self, earlier: "HabitsMonitor", match: Match) -> None:
        kept = [name for name in self._names if name in earlier._names]
        new, old = ([each._names.index(name) for name in kept] for each in (self, earlier))
        for name in _ARRAYS:
            getattr(self, name)[..., new] = getattr(earlier, name)[..., old]
        for name in _OF_TIME:
            getattr(self, name)[:] = getattr(earlier, name)
        for name in ("_hour", *_COUNTS):
            setattr(self, name, getattr(earlier, name))
        self._alarm = earlier._alarm if earlier._alarm in kept else None

    def test_forecasts(self, learned: Learned) -> list[Finding]:
        recent = learned.recent
        if recent.times is None:
            return []
        given = recent.times // HOUR
        hours = given.copy()
        follow(self._agreement, hours)
        numbers = recent.block.numbers[: len(self._nodes)]
        is_there = ~np.isnan(numbers) & ~(given > hours)
        findings, start = list[Finding](), 0
        added = np.array([is_there, np.where(is_there, numbers, 0.0)])
        for stop in [*(np.flatnonzero(np.diff(hours)) + 1).tolist(), len(hours)]:
            if hours[start] != self._hour:
                findings += self._end_hour(recent, float(hours[start]), recent.first_row + start)
            # In the rows' order, so that the sum does not depend on where a block ends.
            running = np.concatenate([self._sums[..., None], added[..., start:stop]], axis=2)
            self._sums[:], start = running.cumsum(axis=2)[..., -1], stop
        return findings

    def _end_hour(self, recent: Recent, next_hour: float, row: int) -> Iterator[Finding]:
        hour, is_back = int(self._hour), next_hour < self._hour
        gap = _KEPT if is_back else int(min(next_hour - self._hour, _KEPT))
        self._had_rows[hour % _KEPT] = max(row - self._first_row, 1)
        if gap < DAY and self._nodes:
            rows, sums = self._sums
            means = self._means[hour % _KEPT] = sums / np.where(rows > 0, rows, np.nan)
            # The mean of far fewer rows than an hour usually has is that much less sure.
            filled = np.minimum(rows / self._usual_rows, 1.0)
            errors = (means - self._forecasts[:, hour % DAY]) * np.sqrt(filled)
            self._errors[:, hour % _KEPT] = errors
            yield from self._judge(recent, errors, means, row)
        is_pause = gap > _QUIET_HOURS and not is_back
        if is_pause and gap > _LONGER_PAUSE * (usual := self._longest_pause(hour)):
            yield Finding(row, 0, VOLUME, self._first_row, gap / usual)
        if gap > 1:
            skipped = np.arange(hour + (gap < DAY), hour + gap) % _KEPT
            self._means[skipped] = self._errors[:, skipped] = np.nan
            self._had_rows[skipped] = 0.0
        if next_hour // DAY > hour // DAY and not np.isnan(self._means).all():
            self._forecast(int(next_hour - next_hour % DAY))
        self._hour, self._first_row, self._sums[:] = next_hour, row, 0.0

    @property
    def _usual_rows(self) -> float:
        return float(self._had_rows.sum() / np.count_nonzero(self._had_rows))

    def _longest_pause(self, hour: int) -> float:
        """In hours. Until more than a week is known, any may be usual."""
        had_rows = np.flatnonzero(np.roll(self._had_rows, -1 - hour))
        is_known = len(had_rows) >= _FEWEST_HOURS and np.ptp(had_rows) > WEEK
        return float(np.diff(had_rows).max()) if is_known else math.inf

    def _forecast(self, midnight: int) -> None:
        """For the day that begins: the medians of all hours, of each hour, and of the weekday's."""
        hours = midnight + np.arange(DAY)
        self._forecasts[0] = _quantile(self._means, 0.5)
        for place, (step, count) in enumerate(((DAY, 7), (WEEK, 4)), 1):
            earlier = hours - step * np.arange(1, count + 1)[:, None]
            self._forecasts[place] = _quantile(self._means[earlier % _KEPT], 0.5)
        sizes = np.abs(self._errors).swapaxes(0, 1)
        is_known = (~np.isnan(sizes)).sum(axis=0) >= _FEWEST_HOURS
        self._usual_errors[:] = np.where(is_known, _quantile(sizes, _USUAL), np.nan)

    def _judge(self, recent: Recent, errors: Floats, means: Floats, row: int) -> Iterator[Finding]:
        """Each column by whichever habit has fitted it best, unless a finer one fits now.

        A job that takes one hour in the day, or in the week, is too rare to decide the best.
        """
        columns = np.arange(len(means))
        # One that a habit fits exactly is the calendar, or a constant, and gets no finite size.
        best = np.nan_to_num(self._usual_errors, nan=np.inf).argmin(axis=0)
        knows_the_week = not np.isnan(self._usual_errors[-1]).all()
        is_finer = np.arange(len(errors))[:, None] > best
        is_finer[-1] &= knows_the_week
        with np.errstate(all="ignore"):
            sizes = np.abs(errors[best, columns]) / self._usual_errors[best, columns]
        fits_now = is_finer & (np.abs(errors) < _LEFT_OVER * np.abs(errors[best, columns]))
        sizes[~np.isfinite(sizes) | fits_now.any(axis=0)] = 0.0
        bar = _BEYOND_USUAL * len(columns) ** _AMONG_COLUMNS * (1 if knows_the_week else 2)
        if self._alarm is not None:
            place = self._names.index(self._alarm)
            if sizes[place] > bar / 2:
                self._end_row, self._quiet_hours = row, 0
                self._alarm_hours += 1
                if self._alarm_hours == DAY:  # from here the habits take it in
                    node = self._nodes[place]
                    yield Finding(row, node, HABIT, row, 0.0, has_ended=True, is_accepted=True)
            elif (quiet := self._quiet_hours + 1) < _QUIET_HOURS:
                self._quiet_hours = quiet
            else:
                self._alarm = None
                yield Finding(row, self._nodes[place], HABIT, self._end_row, 0.0, has_ended=True)
        elif sizes[place := int(sizes.argmax())] > bar and self._is_series(recent, place, row):
            names = self._names
            self._alarm, self._end_row, self._quiet_hours = names[place], row, 0
            self._alarm_hours = 1
            effects = tuple(names[at] for at in np.flatnonzero(sizes > bar / 2) if at != place)
            usual = float(self._forecasts[best[place], int(self._hour) % DAY, place])
            # As if the errors' tail were exponential.
            evidence = -math.log(1 - _USUAL) * float(sizes[place])
            yield Finding(
                row, self._nodes[place], HABIT, self._first_row, evidence, effects, usual=usual
            )

    def _is_series(self, recent: Recent, place: int, row: int) -> bool:
        start = max(self._first_row, recent.earliest(row))
        return row - start < _MANY_ROWS or not is_unordered(
            recent.read([self._nodes[place]], start, row)[0]
        )


def _quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, leaving out NaN. NumPy's own is far slower."""
    ordered, places = (
        np.sort(values, axis=0),
        share * ((~np.isnan(values)).sum(axis=0) - 1).clip(min=0),
    )
    low, high = (
        np.take_along_axis(ordered, f(places).astype(int)[None], 0)[0] for f in (np.floor, np.ceil)
    )
    return np.asarray((low + high) / 2)
