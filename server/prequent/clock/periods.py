"""Deal rows into periods of event time, and close each once its late rows should have come."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prequent.clock.columns import ROW, TIME, Columns
from prequent.clock.moving import moved
from prequent.network.compiled import Flags, Floats
from prequent.state.component import Component
from prequent.state.fields import LARGEST, Array, Count, Field, Growing, Number, Value, require

HOUR, DAY = 3_600, 86_400
JUDGED_ROWS = 1_024
"""The length of a period is chosen from so many rows."""
_LENGTHS = {60: 300, 150: 32, 300: 32, 900: 32, HOUR: 10}
"""In seconds, each with the fewest rows that make it worth its cost."""
_AGREEING_ROWS = 8
"""Time moves on only when so many rows in turn say so, so that a wrong date does no harm."""
_UNTIMED_RUN, _UNTIMED_SHARE = 32, 0.25
"""Where time leaps by this share of a period over more rows with none, no period is known."""
_LONGEST_BURST = 5
"""In periods."""
_LATE_SHARE = 0.005
_DELAY_KEPT_FOR = DAY
_LONGEST_SILENCE = 2 * DAY
"""No more of a silence is gone through period by period."""
MOST_ROWS = 16_384
"""Beyond so many rows in a period, the rest are only counted."""


@dataclass(frozen=True)
class Period:
    start: float
    rows: Floats
    """Each has the period's start as its time."""
    count: int
    closed_at: int
    """The number of the row that closed it, or of the last row before the tick that did."""

    @property
    def first_row(self) -> int:
        return int(self.rows[0, ROW])


def length_for(times: Floats) -> int:
    """The shortest period that these rows would fill, or 0 if they are too sparse or unsorted."""
    times = times[~np.isnan(times)]
    if len(times) < JUDGED_ROWS // 2:
        return 0
    steady = _steady(times)
    gaps, span = np.sort(np.diff(steady)), steady[-1] - steady[0]
    if span <= 0 or np.quantile(np.abs(steady - times[_AGREEING_ROWS - 1 :]), 0.95) > HOUR:
        return 0
    if span == gaps[-1] >= DAY - HOUR:  # two dates with no time of day, each a seeming burst
        return 0
    rate, usual_gap = len(gaps) / (span - gaps[-1] + gaps[-2] + 1e-9), gaps[-2]
    filled = (length for length, fewest in _LENGTHS.items() if rate * length >= fewest)
    return next((length for length in filled if length >= 2 * usual_gap), 0)


def length_for_bursts(counts: Floats, length: int) -> int:
    """A longer period if the rows come in short bursts, with longer pauses between. Or else 0."""
    has_rows = np.trim_zeros(counts, "f") > 0
    runs = np.diff(np.flatnonzero(np.diff(has_rows, prepend=False, append=not has_rows[-1:].any())))
    bursts, pauses = runs[::2], runs[1::2]
    if len(pauses) < 2 or bursts.max() > min(_LONGEST_BURST, np.median(pauses)):
        return 0
    cycle = length * (bursts.max() + pauses.max())
    longer = next((each for each in _LENGTHS if each >= 2 * cycle), HOUR)
    return longer if longer > length else 0


def _steady(times: Floats) -> Floats:
    """How far time has come at each row but the first few."""
    rows = len(times) - _AGREEING_ROWS + 1
    least = np.minimum.reduce([times[at : at + rows] for at in range(_AGREEING_ROWS)])
    return np.asarray(np.maximum.accumulate(least))


class Periods(Component):
    def __init__(self, columns: Columns) -> None:
        self.length = 0
        """In seconds, or 0 until the rows come often enough."""
        self.start = self.latest = self.delay = 0.0
        """Of the oldest open period; how far rows have brought time; how long late ones get."""
        self._columns, self._width = columns, columns.width
        self._last_times = np.zeros(_AGREEING_ROWS - 1)
        self._untimed = np.zeros(_AGREEING_ROWS + 1)
        """How many rows had had no time, at each of the last rows with one and at the very last."""
        self._unknown_to = -LARGEST
        self._open: dict[float, tuple[Floats, ...]] = {}
        self._counts: dict[float, int] = {}
        self._lateness = np.zeros(HOUR // 5)
        """How many rows came how late, in steps of five seconds."""
        self._empty = 0

    def fields(self) -> dict[str, Field]:
        return {
            "length": Value(self, "length", Count),
            **{name: Value(self, name, Number) for name in ("start", "latest", "delay")},
            "unknown_to": Value(self, "_unknown_to", Number),
            "untimed": Array(self._untimed),
            "last_times": Array(self._last_times, low=-LARGEST),
            "rows": Growing(self, "waiting", ("rows", self._width), low=-LARGEST, marker=np.nan),
            "counts": Value(self, "_count_pairs", list[tuple[Number, Count]]),
            "lateness": Array(self._lateness),
            "empty": Value(self, "_empty", Count),
        }

    def validate(self, rows: int) -> None:
        require(self.length in (0, *_LENGTHS) and self.delay <= HOUR, "its periods are impossible")
        require(self._columns.is_sound(self.waiting, rows), "its waiting rows are damaged")
        require(abs(self.start) + abs(self.latest) < 1e15, "its periods are impossible")

    def copy(self) -> "Periods":
        clone = super().copy()
        clone._open, clone._counts = dict(self._open), dict(self._counts)
        return clone

    @property
    def waiting(self) -> Floats:
        parts = (part for _, parts in sorted(self._open.items()) for part in parts)
        return np.concatenate([np.zeros((0, self._width)), *parts])

    @waiting.setter
    def waiting(self, rows: Floats) -> None:
        starts = np.unique(rows[:, TIME]).tolist()
        self._open = {start: (rows[rows[:, TIME] == start],) for start in starts}

    @property
    def _count_pairs(self) -> list[tuple[float, int]]:
        return sorted(self._counts.items())

    @_count_pairs.setter
    def _count_pairs(self, pairs: list[tuple[float, int]]) -> None:
        self._counts = dict(pairs)

    @property
    def is_long_silent(self) -> bool:
        return self._empty * self.length > _LONGEST_SILENCE

    def take_columns(self, columns: Columns) -> None:
        self.waiting = moved(self.waiting, self._columns, columns)
        self._columns, self._width = columns, columns.width

    def begin(self, length: int, times: Floats) -> None:
        """With the first whole period after these rows."""
        times = times[~np.isnan(times)]
        steady = _steady(times)
        self.length, self.latest, self._last_times[:] = (
            length,
            float(steady[-1]),
            times[1 - _AGREEING_ROWS :],
        )
        self.start = float(self.latest // length + 1) * length
        self._note_lateness(steady - times[_AGREEING_ROWS - 1 :])
        self._learn_delay()

    def take(self, rows: Floats) -> Iterator[Period]:
        """The rows' times become their periods' starts."""
        given = np.where(np.isnan(rows[:, TIME]), -LARGEST, rows[:, TIME])
        is_timed = given > -LARGEST
        times = np.concatenate([self._last_times, given[is_timed]])
        reached = np.full(len(rows), self.latest)
        if is_timed.any():
            reached[is_timed] = _steady(times)
        reached = np.maximum.accumulate(np.maximum(reached, self.latest))
        unknown_to = self._unknown_at(is_timed, reached)
        self._last_times[:], self.latest = times[1 - _AGREEING_ROWS :], float(reached[-1])
        given = np.where(is_timed, np.minimum(given, reached + self.length), reached)
        rows[:, TIME], first = given // self.length * self.length, 0
        while first < len(rows):
            stop = int(reached.searchsorted(self.start + self.length + self.delay)) + 1
            self._note_lateness(reached[first:stop] - given[first:stop])
            self._hold(rows[first:stop])
            self._unknown_to = float(unknown_to[first:stop].max(initial=self._unknown_to))
            if stop <= len(rows):
                yield from self.close(float(reached[stop - 1]), int(rows[stop - 1, ROW]))
            first = stop

    def close(self, time: float, row: int) -> Iterator[Period]:
        """Those periods whose late rows should have come by `time`."""
        while self.length and self.start + self.length + self.delay <= time:
            start, count = self.start, self._counts.pop(self.start, 0)
            rows = np.concatenate([np.zeros((0, self._width)), *self._open.pop(start, ())])
            self.start, self._empty = start + self.length, 0 if count else self._empty + 1
            if self.is_long_silent:
                due = (time - self.delay) // self.length * self.length
                self.start = max(min([due, *self._open]), self.start)
            if count:
                self._lateness *= 1 - self.length / _DELAY_KEPT_FOR
                self._learn_delay()
            if start > self._unknown_to:
                yield Period(start, rows, count, row)

    def _unknown_at(self, is_timed: Flags, reached: Floats) -> Floats:
        """The time reached at each row that ends a long run with no time, or else the lowest."""
        untimed = self._untimed[-1] + np.cumsum(~is_timed)
        counts = np.concatenate([self._untimed[:-1], untimed[is_timed], untimed[-1:]])
        self._untimed[:] = counts[-len(self._untimed) :]
        ends_run = np.zeros(len(reached), np.bool_)
        ends_run[is_timed] = untimed[is_timed] - counts[: -len(self._untimed)] > _UNTIMED_RUN
        has_leapt = np.diff(reached, prepend=self.latest) > _UNTIMED_SHARE * self.length
        return np.where(ends_run & has_leapt, reached, -LARGEST)

    def _hold(self, rows: Floats) -> None:
        """A row whose period has closed is left out."""
        starts = rows[:, TIME]
        for start in set(starts[starts >= self.start].tolist()):
            part, held = rows[starts == start], self._counts.get(start, 0)
            self._counts[start] = held + len(part)
            if held < MOST_ROWS:
                self._open[start] = (*self._open.get(start, ()), part[: MOST_ROWS - held])

    def _note_lateness(self, seconds: Floats) -> None:
        """Rows that are later than the longest delay would not be helped by one."""
        steps = np.ceil(seconds[seconds < HOUR - 5].clip(min=0) / 5).astype(np.int64)
        np.add.at(self._lateness, steps, 1.0)

    def _learn_delay(self) -> None:
        later = np.cumsum(self._lateness)
        self.delay = 5.0 * float(later.searchsorted((1 - _LATE_SHARE) * later[-1]))
