"""Judge from the first rows of several files in which order of time they stand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prequent.tabular.batch import Batch
from prequent.tabular.ordering import Direction, clock_of, direction_of
from prequent.tabular.origins import LINES_A_FILE

_FEWEST_ROWS = 10
"""Fewer are often in order by chance."""
_NARROW = 0.6
"""Files were cut by a column if each spans at most this share of it."""

Seconds = NDArray[np.float64]
TimesOf = Callable[[Batch], dict[str, Any]]
"""A batch's columns that may be its time, cleaned."""


@dataclass(frozen=True, order=True)
class _Span:
    """One file's times, but for a few strays at each end."""

    middle: float
    start: float
    end: float
    file: int
    rows: int
    direction: Direction
    clock: str | None


@dataclass(frozen=True)
class Arrangement:
    column: str
    clock: str | None
    """The column that gives the time within each day, if `column` has only days."""
    files: list[int]
    """The earliest first."""
    overlaps: bool


def seconds_in(name: str, times: Any, clock: str | None, batch: Batch) -> Seconds:
    """NaN where there is no time. Numbers keep their order, whatever they count."""
    from prequent.encoding.times import read_times, read_times_of_day

    seconds = read_times(name, times)[0]
    if clock in batch.columns:
        seconds = seconds + np.nan_to_num(read_times_of_day(clock, batch.columns[clock]))
    return np.asarray(seconds)


def arrange(
    heads: Iterable[Batch], files: int, times_of: TimesOf, named: str | None
) -> Arrangement | None:
    """None if no column of every file is their time. `named` is known to be it."""
    spans: dict[str, list[_Span]] | None = None
    for head in heads:  # all, so that a file that cannot be read is found before any is learned
        if spans == {}:
            continue
        found = {name: _span(name, times, head) for name, times in times_of(head).items()}
        earlier = {name: [] for name in found} if spans is None else spans
        spans = {name: [*was, new] for name, was in earlier.items() if (new := found.get(name))}
    if not spans or not (column := named if named in spans else _likeliest(spans)):
        return None
    chosen = sorted(spans[column])
    order = [span.file for span in chosen]
    ends = np.maximum.accumulate([span.middle for span in chosen])
    overlaps = any(span.start < end for span, end in zip(chosen[1:], ends, strict=False))
    clock = max(chosen, key=lambda span: span.rows).clock
    rowless = sorted(set(range(files)) - set(order))  # they may still have bad rows to report
    return Arrangement(column, clock, order + rowless, overlaps)


def _span(name: str, times: Any, head: Batch) -> _Span | None:
    clock = clock_of(name, Batch(head.columns | {name: times}, head.lines))
    seconds = seconds_in(name, times, clock, head)
    if not len(seconds := seconds[np.isfinite(seconds)]):
        return None
    middle, start, end = np.quantile(seconds, [0.5, 0.05, 0.95], method="nearest").tolist()
    file, direction = head.lines[0] // LINES_A_FILE, direction_of(pa.array(seconds))
    return _Span(middle, start, end, file, len(seconds), direction, clock)


def _likeliest(spans: dict[str, list[_Span]]) -> str | None:
    """A column that stamps each file with one time comes before any that spans several stamps.

    So daily copies of a table go by their day, and not by when each customer joined.
    """
    directions = {name: _usual_direction(each) for name, each in spans.items()}
    stamps = {
        name: float(np.diff(values).min())
        for name, each in spans.items()
        if all(span.direction is Direction.STILL for span in each)
        and directions[name]
        and len(values := np.unique([span.middle for span in each])) > 1
    }
    widest = min(stamps.values(), default=np.inf)
    for direction in (Direction.FORWARDS, Direction.BACKWARDS, Direction.SCATTERED):
        for name, each in spans.items():
            width = np.median([span.end - span.start for span in each])
            whole = max(span.end for span in each) - min(span.start for span in each)
            is_time = direction is not Direction.SCATTERED or width <= _NARROW * whole
            if directions[name] is direction and is_time and width <= widest:
                return name
    still = (name for name in spans if directions[name] is Direction.STILL)
    return min(stamps, key=stamps.__getitem__, default=next(still, None))


def _usual_direction(spans: Sequence[_Span]) -> Direction | None:
    judged = [span for span in spans if span.rows >= _FEWEST_ROWS]
    moving = [span for span in judged if span.direction is not Direction.STILL]
    if not moving:
        return Direction.STILL if judged else None
    return max(Direction, key=lambda way: sum(s.rows for s in moving if s.direction is way))
