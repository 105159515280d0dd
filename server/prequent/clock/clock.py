"""A model's account of event time: its periods, what is usual in each, and a sample of the rows."""

import copy
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from prequent.clock import baselines, by_rows, summary
from prequent.clock.baselines import SUM, WINDOWS, Baselines
from prequent.clock.columns import TIME, Columns, Reader
from prequent.clock.judging import judge
from prequent.clock.periods import (
    DAY,
    HOUR,
    JUDGED_ROWS,
    Period,
    Periods,
    length_for,
    length_for_bursts,
)
from prequent.clock.sample import Sample
from prequent.clock.scales import Scales
from prequent.clock.slices import ALL, MOST_SHARES, MOST_SLICES, VOLUME, Slice, Slices
from prequent.clock.summary import SPAN_SECONDS, Summary
from prequent.clock.sums import add_up
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.mechanisms.base import NEVER, Block
from prequent.network.compiled import Flags, Floats
from prequent.options import Options
from prequent.state.component import Component, Match
from prequent.state.fields import LARGEST, Array, Count, Field, Growing, Number, Value, require

_BETWEEN_CHECKS = 8_192
_FIRST_HOURS = 2 * HOUR
_FIRST_FIT = 256
_PERIODS_COUNTED = 128
_WANDERING_HOURS = 2
_LEAST_SURE = 10.0
_CLUE = 1.7


@dataclass
class Standing:
    counts_rows: bool = False
    began: Number = 0.0
    first_row: Count = 0
    reached: Number = 0.0
    """The end of the last period that was added."""
    wandered: Count = 0
    """In how many hours the sums moved by more than chance, with no alert open."""
    wandered_at: Number = 0.0
    next_inquiry: Number = 0.0
    inquiries: Count = 0
    """How many there have been since the evidence was last low."""
    faults: tuple[tuple[Number, Number], ...] = ()
    """The start and end of those whose rows may still be in the sample."""


class Clock(Component):
    def __init__(self, design: Design, options: Options) -> None:
        self.options, self.columns = options, Columns.of(design, options)
        self._reader = Reader(self.columns, design)
        self._reset()

    def _reset(self) -> None:
        self.periods, self.sample = Periods(self.columns), Sample(self.columns)
        self.slices, self.scales = Slices(self.columns), Scales(len(self.columns.numbers))
        self.standing, self._summaries = Standing(), list[Summary]()
        self.counts = np.zeros(_PERIODS_COUNTED)
        """The rows in the latest periods, oldest first."""
        self._first_stirs = np.zeros(24)
        self._baselines: Baselines | None = None

    def fields(self) -> dict[str, Field]:
        """One that has not begun stores next to nothing."""
        return {
            "standing": Value(self, "standing", Standing),
            "slices": Value(self, "_places", tuple[Slice | None, ...]),
            "counts": Array(self.counts),
            "first_stirs": Array(self._first_stirs, low=-LARGEST),
            "sums": Growing(self, "_packed", ("sums",), low=-LARGEST, marker=np.nan),
        }

    def parts(self) -> Mapping[str, Component]:
        return {"periods": self.periods, "sample": self.sample, "scales": self.scales}

    def validate(self, rows: int) -> None:
        used, problem = self.slices.used.values(), "its slices are impossible"
        require(len(self.slices.places) == MOST_SLICES and not self.slices.places[ALL], problem)
        require(all(each.column in self.columns.categories for each in used), problem)
        require(all((each.share or 0) < MOST_SHARES for each in used), problem)

    def copy(self) -> "Clock":
        clone = super().copy()
        clone._baselines, clone.standing = copy.deepcopy((self._baselines, self.standing))
        clone._summaries = []
        return clone

    def roll_back(self, past: "Clock", present: "Clock") -> None:
        """Time does not go back."""

    def keep_account(self, earlier: "Clock", match: Match) -> None:
        """All that it knows of the columns that it still watches."""
        own = {name: vars(self)[name] for name in ("options", "columns", "_reader")}
        vars(self).update(vars(earlier.copy()), **own)
        if (old := earlier.columns) == (new := self.columns):
            return
        self.periods.take_columns(new)
        self.sample.take_columns(new)
        self.sample.drop_names(self.periods.waiting)  # or an ignored column's would stay
        self.scales = self.scales.of_numbers(old.numbers, new.numbers)
        slices, self.slices = self.slices, self.slices.within(new)
        if state := self._baselines:
            gone = [at for at in slices.used if at not in self.slices.used]
            state.forget(gone, [int(slices.measure_of[at]) for at in gone if slices.measure_of[at]])
            self._baselines = state.with_measures(self.slices.measures_among(slices))

    def widen(self, design: Design) -> None:
        self._reader = Reader(self.columns, design)

    @property
    def _places(self) -> tuple[Slice | None, ...]:
        return self.slices.places

    @_places.setter
    def _places(self, places: tuple[Slice | None, ...]) -> None:
        self.slices = Slices(self.columns, places)

    @property
    def _packed(self) -> Floats:
        return self._baselines.packed() if self._baselines else np.zeros(0)

    @_packed.setter
    def _packed(self, packed: Floats) -> None:
        if packed.size:
            self.baselines.unpack(packed)

    @property
    def baselines(self) -> Baselines:
        self._baselines = self._baselines or Baselines.empty(self.slices.first_share + MOST_SHARES)
        return self._baselines

    @property
    def keeps_time(self) -> bool:
        """Whether its periods are of event time, and not of rows."""
        return bool(self.periods.length) and not self.standing.counts_rows

    @property
    def wanders(self) -> bool:
        return self.keeps_time and self.standing.wandered >= _WANDERING_HOURS

    @property
    def sure(self) -> float:
        """The evidence at which all the cells and windows keep to the budget of false alerts."""
        rate, options = self.counts.max() / self.periods.length, self.options
        seconds = max(
            options.seconds_per_false_alert, options.rows_per_false_alert / max(rate, 1.0)
        )
        if not self.keeps_time:
            seconds = options.rows_per_false_alert / max(rate, 1.0)
        cells = (1 + len(self.slices.used)) * (
            self.slices.first_share + len(self.slices.by_measure)
        )
        return math.log(max(cells * seconds / self.periods.length, math.exp(_LEAST_SURE)))

    def measures(self, name: str) -> bool:
        if name in self.columns.numbers:
            return bool(self.scales.is_measured[self.columns.numbers.index(name)])
        return any(each.column == name for each in self.slices.used.values())

    def next_pause(self, row: int) -> int:
        design = self._reader.design
        if design.time is None and not design.is_learned:
            return NEVER
        step = JUDGED_ROWS if row < _BETWEEN_CHECKS else _BETWEEN_CHECKS
        return row + step - row % step

    def take(self, block: Block, first_row: int, is_repeat: Flags | None) -> list[Period]:
        """The periods that a block closes. Each must then be given to `add`."""
        if not self.periods.length:
            return []
        if self.standing.counts_rows:
            spans = list(by_rows.spans(first_row, len(block)))
        else:
            spans = [] if block.times is None else [(slice(0, len(block)), block.times)]
        periods: list[Period] = []
        for span, times in spans:
            rows = self._reader.read(block[span], times, first_row + span.start, self.sample.names)
            rows = rows if is_repeat is None else rows[~is_repeat[span]]
            periods += self.periods.take(rows) if len(rows) else ()
        return periods

    def end_block(self, recent: Recent) -> list[Summary]:
        summaries, self._summaries = self._summaries, []
        if self.sample.has_many_names:
            self.sample.drop_names(self.periods.waiting)
        if recent.stop == self.next_pause(recent.stop - 1) > recent.first_row:
            self._check_periods(recent)
        return summaries

    def _check_periods(self, recent: Recent) -> None:
        """Begin anew if the rows now come often enough, or in bursts, or their time went back."""
        times = recent.times_of(recent.stop - JUDGED_ROWS, recent.stop)
        length = 0
        if times is not None and self.keeps_time:
            # A few rows with a wrong date bring a silence that no row ends.
            behind = DAY if self.counts[-1] else HOUR
            length = length_for_bursts(self.counts, self.periods.length)
            if not (length or np.fmax.reduce(times) < self.periods.latest - behind):
                return
            self._reset()
        if times is not None and (length := length or length_for(times)):
            self._reset()
            self.periods.begin(length, times)
        elif self._reader.design.is_learned and self.columns.categories and not self.periods.length:
            self.periods.begin(
                by_rows.LENGTH, np.full(JUDGED_ROWS, by_rows.time_of(recent.stop) - 1)
            )
            self.standing.counts_rows = True
        else:
            return
        standing, start = self.standing, self.periods.start
        standing.began = standing.reached = standing.next_inquiry = start
        standing.wandered_at, standing.first_row = start - HOUR, recent.stop

    def add(self, period: Period, learns_levels: bool, is_calm: bool, has_fault: bool) -> bool:
        """Says whether any evidence is sure. If it `is_calm`, whatever moves is wander."""
        length, slices, state = self.periods.length, self.slices, self.baselines
        values = np.ascontiguousarray(self.columns.values(period.rows))
        views, measures = self.scales.views(values), state.level.shape[-1]
        weight = period.count / len(values) if self.keeps_time and period.count else 0.0
        sums = add_up(slices.of(period.rows), slices.measure_of, views, values, state.span, weight)
        sums[: SUM + 1, ALL, VOLUME] = length, period.count
        learns = (learns_levels, is_calm and period.start // length % WINDOWS[1] == 0)
        is_used, is_measured = (
            slices.is_used,
            slices.is_measured(self.scales.is_measured).astype(np.float64),
        )
        last_number, most = slices.first_blank - 1, np.zeros(measures)
        plainest = judge(
            state, sums, is_used, is_measured, last_number, period.start, length, learns, most
        )
        standing, end = self.standing, period.start + length
        if plainest > _LEAST_SURE and plainest > self.sure:
            self._note_stir(period.start, is_calm)
        standing.reached = end
        is_after_fault = any(over > end - HOUR for _, over in standing.faults)
        self.counts[:-1], self.counts[-1] = self.counts[1:], period.count
        self.sample.add(period.rows)
        if end % HOUR == 0:
            had_fault = has_fault or any(over > end - 2 * HOUR for _, over in standing.faults)
            state.end_hour(period.start, last_number, is_calm and not is_after_fault, had_fault)
        if end % SPAN_SECONDS == 0:
            self._summaries += summary.take(state.span, slices, end - max(length, SPAN_SECONDS))
        is_young = end < standing.began + HOUR and (end % SPAN_SECONDS == 0 or not slices.used)
        if end % HOUR == 0 or is_young:
            self._renew(end, learns_levels)
        return bool(max((most * slices.weights).max(), self.clues.max()) > self.sure)

    @property
    def clues(self) -> Floats:
        """On the scale of a cell's evidence."""
        slices = self.slices
        return _CLUE * baselines.clues(self.baselines, slices.weights > 1, slices.measure_of)

    def _note_stir(self, time: float, is_calm: bool) -> None:
        standing, hour = self.standing, int(time // HOUR % 24)
        if not self._first_stirs[hour]:
            self._first_stirs[hour] = time
        if is_calm and time > standing.wandered_at + HOUR:
            standing.wandered, standing.wandered_at = standing.wandered + 1, time

    @property
    def expects_a_stir(self) -> bool:
        """Whether the sums moved at this hour of an earlier day, so that it may be a habit."""
        now = self.standing.reached
        first = self._first_stirs[int(now // HOUR % 24)]
        return self.keeps_time and bool(first and first < now - DAY / 2)

    def end_fault(self, start: float, end: float) -> None:
        oldest = self.sample.rows[:1, TIME].min(initial=end)
        self.standing.faults = (
            *(each for each in self.standing.faults if each[1] > oldest),
            (start, end),
        )
        self.baselines.windows[:] = self.baselines.evidence[:] = 0.0

    def take_as_usual(self, start: float, names: Collection[str]) -> None:
        """Learn anew the levels that a fault in these columns has moved. "" is the volume."""
        state, slices = self.baselines, self.slices
        places = [at for at, each in slices.used.items() if each.column in names]
        state.level[..., places, :] = state.level[..., slices.measures_of(names)] = 0.0
        self.end_fault(self.sample.rows[:1, TIME].min(initial=start), start)

    def _renew(self, time: float, fits: bool) -> None:
        rows, old, state = self.sample.latest, self.slices, self.baselines
        if len(rows) < _FIRST_FIT or not self.counts[-1]:
            return
        since = time if time > self.standing.began + _FIRST_HOURS else 0.0
        names = self.sample.names | self._reader.names
        self.slices = new = old.renewed(rows, names, state.usual_volumes, self.options, since)
        pairs = enumerate(zip(new.places, old.places, strict=True))
        changed = [at for at, (now, before) in pairs if now is not before and now != before]
        measures = [
            int(each.measure_of[at]) for at in changed for each in (old, new) if each.measure_of[at]
        ]
        if fits and (numbers := len(self.columns.numbers)):
            rescaled = np.flatnonzero(self.scales.fit(self.columns.values(rows))).tolist()
            if rescaled:
                measures += [*(1 + at for at in rescaled), *range(1 + numbers, new.first_blank)]
        if changed or measures:
            state.forget(changed, measures)
        state.evidence[..., ~new.is_measured(self.scales.is_measured)] = 0.0
