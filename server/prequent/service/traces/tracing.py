"""Read what a trace needs: the rows while they are retained, and otherwise the sums."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from prequent.alerts.alert import OPEN, Alert
from prequent.encoding.columns import Bins
from prequent.encoding.ignored import Ignored
from prequent.errors import InvalidInput, NotFound, quoted, suggestion
from prequent.model.model import Model
from prequent.monitors.finding import MECHANISM
from prequent.options import Metric
from prequent.service.ingest.host import Host
from prequent.service.queries.keeping import change_of_alert, stored_alert
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import read_logged, retained_range
from prequent.service.rows.windows import overlap
from prequent.service.traces.charting import Frame, from_rows, from_sums
from prequent.service.traces.claims import measure_of, where_clearest
from prequent.service.traces.measures import Clause, Measure, Statistic, is_number
from prequent.service.traces.sources import Placed, Summed, read_sums
from prequent.service.traces.steps import DAY, HOUR
from prequent_client.v1.traces_pb2 import Trace

_MOST_ROWS, _MOST_CELLS = 500_000, 20_000_000
_ROWS_AROUND, _FEW_ROWS, _LATE_ROWS = 100_000, 50_000, 2_000
_MOST_DISORDER = 0.3
_PAST_SECONDS = 30 * DAY
_ONLY_LATEST = "Earlier rows are no longer retained, or are too many to read."
_DILUTED = "Only sums are left, of periods that are longer than the incident, so they dilute it."
_NOTHING_KEPT = "The rows of that time are no longer retained, and no sums of this were kept."


@dataclass(frozen=True)
class Bounds:
    first: float | None
    end: float | None

    def __post_init__(self) -> None:
        if self.first is not None and self.end is not None and self.end <= self.first:
            raise InvalidInput("`end_time` must come after `first_time`")


async def trace_measure(threads: QueryThreads, host: Host, text: str, bounds: Bounds) -> Trace:
    model = (await host.view()).model
    measure = _named_measure(text, model)
    trace = await _trace(_Reader(threads, host, model, measure, _frame(model, bounds)))
    if measure.hit and not any(point.value for point in trace.points):
        _check_value(Metric(measure.column, measure.hit.states[0]), model)
    return trace


def _check_value(metric: Metric, model: Model) -> None:
    """No row that was read has it. A state or a metric is meant, however rare it is."""
    (column, value), design = metric, model.design
    coder = design.coders[design.columns[column]] if column in design.columns else None
    if not value or metric in model.spec.metrics or (coder and value in coder.states):
        return
    if coder and coder.code(value) >= 0:
        return
    if isinstance(coder, Bins):
        raise InvalidInput(f"{quoted(column)} is a column of numbers, and {quoted(value)} is none")
    hint = suggestion(value, coder.values) if coder else ""
    raise NotFound(f"none of these rows has the value {quoted(value)} in {quoted(column)}{hint}")


async def _trace(reader: "_Reader") -> Trace:
    wanted = reader.rows_within(*reader.frame.span())
    rows = await reader.readable(wanted)
    if (rows != wanted or len(rows) > _FEW_ROWS) and (summed := await reader.sums()):
        return await reader.threads.run(partial(from_sums, reader.frame, summed, None))
    if rows:
        return _noted(await reader.of_rows(rows), _ONLY_LATEST if rows != wanted else "")
    return _noted(reader.frame.message(reader.measure), _NOTHING_KEPT if wanted else "")


async def trace_alert(threads: QueryThreads, host: Host, alert_id: int, bounds: Bounds) -> Trace:
    alert, model = await stored_alert(host, alert_id), (await host.view()).model
    frame, measure = _frame(model, bounds, alert), measure_of(alert, model.design)
    if alert.statement is None and alert.kind == MECHANISM and not alert.where:
        with suppress(InvalidInput, NotFound):  # its rows had gone before they were counted
            change = await change_of_alert(threads, host, alert_id)
            measure = where_clearest(measure, change, model.design)
    reader = _Reader(threads, host, model, measure, frame)
    last = model.rows if alert.ended_at is None else alert.ended_at
    if alert.state != OPEN and alert.ended_at is None:
        last = alert.revised_at + 1
    wanted = range(alert.changed_at - _ROWS_AROUND, last + _ROWS_AROUND)
    asked = reader.rows_within(*frame.span()) if bounds != Bounds(None, None) else range(0)
    if asked:
        wanted = range(min(wanted.start, asked.start), max(wanted.stop, asked.stop))
    rows = await reader.readable(overlap(wanted, range(model.rows)))
    has_onset = rows.start < max(alert.changed_at, 1)
    has_all = has_onset and (not asked or rows.start <= asked.start)
    if rows and has_all:
        return await reader.of_rows(rows)
    summed = await reader.sums()
    is_exact = bool(summed and summed.measure.among == measure.among)
    # The slice's own latest rows say whether it has stopped, which a wider slice's sums may not.
    is_in_rows = bool(rows) and rows.start < last
    if is_in_rows and not is_exact and not (asked and summed):
        return _noted(await reader.of_rows(rows), _ONLY_LATEST)
    if not summed:
        return _noted(frame.message(measure), _NOTHING_KEPT)
    past = await reader.past(summed.measure)
    trace = await threads.run(partial(from_sums, frame, summed, past))
    wider = f"This is of more rows than the alert's, since no sums are kept for {_slice(measure)}."
    is_brief = bool(frame.incident and frame.incident[1] - frame.incident[0] < summed.seconds)
    return _noted(_noted(trace, _DILUTED if is_brief else ""), "" if is_exact else wider)


@dataclass
class _Reader:
    threads: QueryThreads
    host: Host
    model: Model
    measure: Measure
    frame: Frame

    def __post_init__(self) -> None:
        ignored = Ignored(self.model.spec.ignore)
        for name in sorted(self.measure.columns(self.model.design)):
            if name in ignored:
                raise InvalidInput(f"{quoted(name)} is named in `ignore`, so it is not read")

    def rows_within(self, first: float, end: float) -> range:
        """Roughly, and with a margin for rows that came late."""
        rows = self.model.rows
        marks, times = self.model.learner.recent.timeline.marks(rows)
        if not self.frame.is_timed or end <= first:
            return range(rows if first < end else 0)
        times = np.maximum.accumulate(times)
        earlier, later = np.searchsorted(times, [first, end]).tolist()
        start = int(marks[earlier - 1]) if earlier else 0
        return range(
            start, min(int(marks[later]) + _LATE_ROWS, rows) if later < len(marks) else rows
        )

    async def readable(self, wanted: range) -> range:
        """The latest of them that are retained, within what one call may decode."""
        most = min(_MOST_ROWS, max(_MOST_CELLS // max(len(self.model.design.coders), 1), _FEW_ROWS))
        return overlap(wanted, await retained_range(self.host, self.model))[-most:]

    async def sums(self) -> Summed | None:
        first, end = self.frame.span(HOUR / 12)
        # A little more on each side, since longer periods widen the view.
        summed = await self._sums(self.measure, (first, end), None)
        if summed and self.frame.incident:
            span = self.frame.span(2 * summed.seconds)
            return await self._sums(summed.measure, span, summed.seconds)
        return summed

    async def past(self, measure: Measure) -> Summed | None:
        if not self.frame.incident:
            return None
        onset = self.frame.incident[0]
        return await self._sums(measure, (onset - _PAST_SECONDS, onset), HOUR)

    async def of_rows(self, rows: range) -> Trace:
        design, frame = self.model.design, self.frame
        with self.host.upkeep.keeping_rows():
            logged = await read_logged(self.host, rows.start, rows.stop)
        past = await self.past(self.measure)

        def work() -> Trace:
            placed = Placed.of(logged, rows, self.measure, design, frame.is_timed)
            end = placed.end if rows.stop < self.model.rows else frame.stream[1]
            return from_rows(frame, self.measure, design, placed, past, end)

        return await self.threads.run(work)

    async def _sums(
        self, measure: Measure, span: tuple[float, float], seconds: int | None
    ) -> Summed | None:
        if not self.frame.is_timed:
            return None
        query = partial(read_sums, self.host.record.id, measure, self.model.design, span, seconds)
        return await self.host.store.read(query)


def _named_measure(text: str, model: Model) -> Measure:
    design = model.design
    _ = model.learner  # refuses during the warm-up
    if not text:
        return Measure(Statistic.ROWS)
    column, value = Metric.of(text, design.known_columns)
    if column not in design.known_columns:
        hint = suggestion(column, sorted(design.known_columns))
        raise NotFound(f"the model has no column {quoted(column)}{hint}")
    if value is not None:
        return Measure(Statistic.SHARE, column, Clause.one_of(column, (value,)))
    if not is_number(design, column):
        raise InvalidInput(f"{quoted(column)} is no column of numbers; ask for {column}=VALUE")
    return Measure(Statistic.MEAN, column)


def _frame(model: Model, bounds: Bounds, alert: Alert | None = None) -> Frame:
    stream = _stream_times(model)
    if stream is None or (alert and alert.changed_time is None):
        if bounds != Bounds(None, None):
            raise InvalidInput("the model's rows are in no order of time, so give no times")
        frame = Frame(False, 0.0, (0.0, float(model.rows)))
        if alert is None:
            return frame
        ending = model.rows if alert.state == OPEN else alert.ended_at or alert.revised_at + 1
        return replace(frame, incident=(alert.changed_at, max(ending, alert.changed_at + 1)))
    first, latest, utc_offset = stream
    if alert is None or alert.changed_time is None:
        return Frame(True, utc_offset, (first, latest), bounds.first, bounds.end)
    onset, end = alert.changed_time, alert.ended_time
    latest = max(latest, alert.time or onset, end or onset)  # a silence is found with no row
    if end is None and alert.state != OPEN:
        settled = model.learner.recent.times_at(np.array([min(alert.revised_at, model.rows - 1)]))
        end = float(np.fmax(settled[0][0], alert.time or onset))
    incident = (onset, max(latest if end is None else end, onset))
    offset = alert.changed_utc_offset_seconds
    return Frame(True, offset, (min(first, onset), latest), bounds.first, bounds.end, incident)


def _stream_times(model: Model) -> tuple[float, float, float] | None:
    """Its first time, the end of its latest, and its clock. None unless the rows follow time."""
    recent = model.learner.recent
    _, marks = recent.timeline.marks(model.rows)
    times, offsets = recent.times_at(np.arange(max(model.rows - 32, 0), model.rows))
    last = np.unique(np.append(times[np.isfinite(times)], marks[-2:]))
    if len(marks) < 2 or marks[-1] <= marks[0] or (np.diff(marks) < 0).mean() > _MOST_DISORDER:
        return None
    if len(last) > 3 and last[-1] - last[-2] > max(10 * (last[-2] - last[1]), DAY):
        last = last[:-1]  # a stray date
    # The latest row stands for a stretch of time, which is a whole day if it has only a date.
    gaps = np.diff(last if len(last) > 1 else np.unique(marks))
    return float(marks[0]), float(last[-1] + gaps.min()), float(offsets[-1])


def _slice(measure: Measure) -> str:
    return "rows where " + " and ".join(clause.words for clause in measure.among)


def _noted(trace: Trace, note: str) -> Trace:
    if note:
        trace.notes.append(note)
    return trace
