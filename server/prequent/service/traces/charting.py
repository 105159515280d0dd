"""Choose a trace's steps, and fill in its message. The fields are described in traces.proto."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.encoding.design import Design
from prequent.network.compiled import Flags
from prequent.service.traces.band import Band, fit_band, told_band
from prequent.service.traces.distributions import add_distribution
from prequent.service.traces.measures import Measure, Statistic
from prequent.service.traces.sources import Placed, Summed
from prequent.service.traces.steps import DAY, Grid, Samples, Steps, round_step
from prequent_client.v1.traces_pb2 import Trace

_MOST_STEPS, _WANTED_STEPS = 160, 70
_STEPS_BEFORE, _STEPS_AFTER, _LEAD = 30, 12, 1.5
_ROWS_IN_A_STEP = {Statistic.SHARE: (5, 30), Statistic.ROWS: (1, 30)}
"""The fewest that will do for a short incident, and how many are wanted."""
_NUMBERS_IN_A_STEP = (1, 10)
_ROWS_FOR_A_SHARE = 30
_HABIT_SECONDS, _MOST_HABIT_STEPS = 28 * DAY, 50_000


@dataclass(frozen=True)
class Frame:
    """Places on a trace's axis."""

    is_timed: bool
    utc_offset: float
    stream: tuple[float, float]
    first: float | None = None
    end: float | None = None
    """The bounds that were asked for."""
    incident: tuple[float, float] | None = None
    """An alert's onset, and its end or else the stream's."""

    def span(self, step: float = 0.0) -> tuple[float, float]:
        """What to show, in steps of this length."""
        first, end = self.stream
        if self.incident:
            onset, ending = self.incident
            first = onset - max(_LEAD * (ending - onset), _STEPS_BEFORE * step)
            end = ending + max(ending - onset, _STEPS_AFTER * step)
        first = first if self.first is None else self.first
        end = end if self.end is None else self.end
        return max(first, self.stream[0]), min(end, self.stream[1])

    def message(self, measure: Measure, source: str = "") -> Trace:
        return Trace(
            statistic=measure.statistic,
            subject=measure.subject,
            among=" and ".join(clause.words for clause in measure.among),
            is_timed=self.is_timed,
            utc_offset_seconds=int(self.utc_offset),
            stream_start=self.stream[0],
            stream_end=self.stream[1],
            source=source,
        )


def from_rows(
    frame: Frame, measure: Measure, design: Design, placed: Placed, past: Summed | None, end: float
) -> Trace:
    """The rows reach to `end`, beyond which their absence says nothing."""
    batch, places = placed.batch, placed.places
    is_among = measure.is_among(design, batch) & ~np.isnan(places)
    onset, ending = frame.incident or frame.stream
    is_during = is_among & (places >= onset) & (places < ending)
    measure = measure.with_likeliest_hit(batch, is_among & (places < onset), is_during)
    values = measure.read(design, batch)
    has_value = is_among & ~np.isnan(values)
    known = (placed.start, end)
    samples = Samples(places[has_value], np.ones(has_value.sum()), values[has_value], known)
    step = _step_for(frame, measure.statistic, samples, placed.resolution)
    first, last = frame.span(step)
    last = max(min(last, end), first)
    grid = Grid.over(min(max(first, placed.start), last), last, step, frame.utc_offset)
    trace = frame.message(measure, "rows")
    _fill(trace, frame, measure, samples, grid, past)
    is_before = is_among & (places >= grid.start) & (places < onset)
    if frame.incident and measure.column and is_before.any() and is_during.any():
        add_distribution(trace, measure, design, batch, (is_before, is_during))
    return trace


def from_sums(frame: Frame, summed: Summed, past: Summed | None) -> Trace:
    first, end = frame.span()
    most = _WANTED_STEPS if frame.incident else _MOST_STEPS
    step = round_step((end - first) / most, True, summed.seconds)
    first, end = frame.span(step)
    first = min(max(first, summed.samples.known[0] - summed.seconds), end)
    trace = frame.message(summed.measure, "sums")
    _fill(trace, frame, summed.measure, summed.samples, Grid.over(first, end, step), past)
    return trace


def _step_for(frame: Frame, statistic: Statistic, samples: Samples, resolution: float) -> float:
    """Long enough to be steady, unless that would hide the incident in one step."""
    first, end = frame.span()
    first = max(first, samples.known[0])
    step = (end - first) / _MOST_STEPS
    if frame.incident:
        onset, ending = frame.incident
        gap = _usual_gap(samples, onset)
        fewest, wanted = _ROWS_IN_A_STEP.get(statistic, _NUMBERS_IN_A_STEP)
        steady = max(min(wanted * gap, (ending - onset) / 4), fewest * gap)
        step = max(steady, step if frame.first is not None else (end - first) / _WANTED_STEPS)
    return round_step(max(step, resolution), frame.is_timed)


def _usual_gap(samples: Samples, onset: float) -> float:
    """Between the rows just before the onset, or failing those, the first ones after it."""
    places = np.sort(samples.places)
    last = max(int(np.searchsorted(places, onset)), 50)
    near = places[max(last - 200, 0) : last]
    return float(near[-1] - near[0]) / (len(near) - 1) if len(near) > 1 else 0.0


def _fill(
    trace: Trace, frame: Frame, measure: Measure, samples: Samples, grid: Grid, past: Summed | None
) -> None:
    steps = Steps.of(samples, measure.statistic, grid)
    trace.step = grid.step
    for start, count, value in zip(grid.starts, steps.counts, steps.values, strict=True):
        trace.points.add(start=start, count=count, value=None if np.isnan(value) else value)
    if not (frame.incident and grid.size):
        return
    pasts = _pasts(measure, samples, grid, past) if frame.is_timed else []
    band = fit_band(steps, measure.statistic, frame.incident[0], pasts)
    if band is None and measure.statistic is Statistic.SHARE:
        before = samples.places < frame.incident[0]
        rows, hits = samples.counts[before].sum(), samples.sums[before].sum()
        usual = hits / rows if rows >= _ROWS_FOR_A_SHARE else measure.usual
        band = None if usual is None else told_band(steps, usual)
    if band:
        trace.basis = band.basis
        for point, *figures in zip(trace.points, band.expected, band.low, band.high, strict=True):
            point.expected, point.low, point.high = figures
    _add_levels(trace, measure, samples, steps, band, frame.incident)


def _pasts(measure: Measure, samples: Samples, grid: Grid, past: Summed | None) -> Sequence[Steps]:
    back = min(int(_HABIT_SECONDS // grid.step), _MOST_HABIT_STEPS)
    longer = Grid(grid.start - back * grid.step, grid.step, back + grid.size)
    pasts = [Steps.of(samples, measure.statistic, longer)]
    if past:
        periods = Grid.over(grid.start - _HABIT_SECONDS, grid.end, past.seconds)
        pasts.append(Steps.of(past.samples, past.measure.statistic, periods))
    return pasts


def _add_levels(
    trace: Trace,
    measure: Measure,
    samples: Samples,
    steps: Steps,
    band: Band | None,
    incident: tuple[float, float],
) -> None:
    """Only from rows, since a period may lie mostly outside the incident."""
    onset, ending, statistic = max(incident[0], samples.known[0]), incident[1], measure.statistic
    if trace.source != "rows" or ending <= onset:
        return
    is_during: Flags = (samples.places >= onset) & (samples.places < ending)
    trace.rows_during, values = int(is_during.sum()), samples.sums[is_during]
    if statistic is Statistic.ROWS:
        trace.during = len(values) * steps.grid.step / (ending - onset)
    elif len(values):
        trace.during = np.median(values) if statistic is Statistic.MEDIAN else values.mean()
    starts = steps.grid.starts
    overlap = (np.minimum(starts + steps.grid.step, ending) - np.maximum(starts, onset)).clip(0)
    if measure.usual is not None and statistic is not Statistic.ROWS:
        trace.usual = measure.usual
    elif measure.usual is not None and trace.is_timed:
        trace.usual = measure.usual * steps.grid.step
    elif band and overlap.any():
        trace.usual = np.average(band.expected, weights=overlap)
