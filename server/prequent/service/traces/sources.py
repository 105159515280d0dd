"""A measure's samples: from the retained rows, or from the sums of periods."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.design import Design
from prequent.network.compiled import Floats
from prequent.service.ingest.series import KEPT, stored_name
from prequent.service.rows.retained import Logged, picked
from prequent.service.traces.measures import Measure, Reading, Statistic, is_number
from prequent.service.traces.steps import Samples
from prequent.store import series
from prequent.store.series import Selection

_MOST_PERIODS = max(KEPT.values())


@dataclass(frozen=True)
class Placed:
    """Rows with only the columns that a measure reads, and their places on the axis."""

    batch: Batch
    places: Floats

    @classmethod
    def of(
        cls, logged: Logged, rows: range, measure: Measure, design: Design, is_timed: bool
    ) -> "Placed":
        wanted = np.arange(rows.start, rows.stop)
        only = measure.columns(design) | set(filter(None, (design.time, design.time_of_day)))
        parts = list(picked(logged, wanted, only))
        numbers = np.concatenate([wanted[:0], *(numbers for numbers, _ in parts)])
        kept = [Batch(b.size, {n: b.column(n) for n in measure.columns(design)}) for _, b in parts]
        batch = concatenate(kept) if kept else Batch(0, {})
        if not (is_timed and parts):
            return cls(batch, numbers.astype(np.float64))
        read = (design.times(part) for _, part in parts)
        times = np.concatenate([each[0] for each in read if each is not None])
        # As in the periods, a row with no time counts with the row before it.
        latest = np.maximum.accumulate(np.where(np.isnan(times), 0, np.arange(len(times))))
        return cls(batch, times[latest])

    @property
    def resolution(self) -> float:
        """The usual gap between different places, such as a day where rows have only a date."""
        gaps = np.diff(np.unique(self.places[~np.isnan(self.places)]))
        return float(np.median(gaps)) if len(gaps) else 1.0

    @property
    def start(self) -> float:
        """A stray time among the first rows does not move it."""
        first = np.sort(self.places[~np.isnan(self.places)][:32])
        if len(first) > 3 and first[1] - first[0] > 10 * (first[-2] - first[1]):
            return float(first[1])
        return float(first[0]) if len(first) else np.inf

    @property
    def end(self) -> float:
        """A little short of the last row, which may have a stray time."""
        last = self.places[~np.isnan(self.places)][-32:]
        return float(np.median(last)) if len(last) else -np.inf


@dataclass(frozen=True)
class Summed:
    measure: Measure
    """What the sums are of, which may be a wider slice than was asked for, or a number's mean."""
    seconds: int
    samples: Samples


def read_sums(
    model_id: int,
    measure: Measure,
    design: Design,
    span: tuple[float, float],
    seconds: int | None,
    connection: sa.Connection,
) -> Summed | None:
    """Of the nearest measure that has any in the span. By default, in the finest step that does."""
    for kept, name in _kept_measures(measure, design):
        column, values = (kept.among[0].column, kept.among[0].states) if kept.among else ("", [""])
        selections = [
            Selection(model_id, stored_name(name), stored_name(column), stored_name(value), *span)
            for value in values
        ]
        if not all(steps := [series.finest_step(each, connection) for each in selections]):
            continue
        step = seconds or max(steps)
        pages = (series.page(each, step, None, _MOST_PERIODS, connection) for each in selections)
        points = [(time, count, total) for page in pages for time, _, count, total in page]
        extent = series.extent(model_id, step, connection)
        if points and extent:
            times, counts, sums = np.array(points, np.float64).T
            # The first period lacks the rows before the sums began, and the last is still growing.
            is_whole = step == min(KEPT)
            known = (extent[0] + step, extent[1] - (0 if is_whole else step))
            return Summed(kept, step, Samples(times, counts, sums, known))
    return None


def _kept_measures(measure: Measure, design: Design) -> Iterator[tuple[Measure, str]]:
    """Sums are of all rows or of one column's slices. Each comes with its name in the table."""
    hit, column = measure.hit, measure.column
    if measure.statistic is Statistic.ROWS:
        name = ""
    elif measure.reading is not Reading.VALUE:
        return
    elif hit and len(hit.states) == 1 and not hit.is_negated:
        name = f"{column}={hit.states[0]}"
    elif is_number(design, column):
        name, measure = column, replace(measure, statistic=Statistic.MEAN, hit=None, usual=None)
    else:
        return
    slices = [(c,) for c in measure.among if c.states and not (c.is_negated or c.is_previous)]
    for among in (*slices, ()):
        is_same = among == measure.among
        yield replace(measure, among=among, usual=measure.usual if is_same else None), name
