"""Give a model its event time: when the warm-up ends, or when a time that it awaits has come."""

from dataclasses import dataclass, replace

import numpy as np

from prequent.encoding import time_columns
from prequent.encoding.batch import Batch
from prequent.encoding.columns import texts_in
from prequent.encoding.design import Design
from prequent.encoding.ignored import IgnoreReason
from prequent.model.spec import Spec
from prequent.network.compiled import Floats
from prequent.state.fields import Count

_MOST_AWAITED_COLUMNS = 4


@dataclass(frozen=True)
class Untimed:
    """The rows that had no time."""

    rows: Count = 0
    unreadable: Count = 0
    """Those among them whose cell was not blank."""
    example: str = ""

    def after(self, design: Design, batch: Batch, instants: Floats | None) -> "Untimed":
        if not design.time or instants is None or not (is_untimed := np.isnan(instants)).any():
            return self
        # Where a date is readable, its time of day is at fault. The example shows both.
        names = filter(None, (design.time, design.time_of_day))
        cells = [texts_in(name, batch.column(name), is_untimed) for name in names]
        texts = [" ".join(parts) for parts in zip(*cells, strict=True) if all(parts)]
        example = self.example or next(iter(texts), "")
        return Untimed(self.rows + len(cells[0]), self.unreadable + len(texts), example)


def awaits_time(spec: Spec, design: Design) -> bool:
    """Whether it forgets by event time, and no column of times has come yet."""
    return design.time is None and bool(spec.options.time_half_life)


def awaited_columns(design: Design, batch: Batch) -> set[str]:
    """A batch's new columns that a model takes while it awaits its time."""
    new = sorted(batch.columns.keys() - design.known_columns)[:_MOST_AWAITED_COLUMNS]
    return {name for name in new if time_columns.holds_only_times(name, batch.column(name))}


def with_time(spec: Spec, design: Design, batch: Batch) -> Design:
    """The design with the time that the spec names, or else that these rows suggest."""
    timestamps = design.left_out_as(IgnoreReason.TIMESTAMP)
    time = spec.time_column or time_columns.likeliest_time(
        batch, timestamps, is_needed=awaits_time(spec, design)
    )
    if time is None:
        return design
    kept = {*spec.needed_columns, *spec.variables, *spec.columns}
    clocks = batch.columns.keys() - {time, spec.key, spec.options.target, *spec.ignore}
    is_parent = any(parent.startswith(f"{time}[") for parent, _ in spec.edges or ())
    if not is_parent and time_columns.holds_clock_text(time, batch.column(time)):
        # `time` names the clock, so the date is in another column.
        date = time_columns.likeliest_time(batch, timestamps, is_needed=False)
        if date and time_columns.time_of_day(batch, date, [time]):
            time, clocks = date, {time}
    clock = time_columns.time_of_day(batch, time, clocks)
    left_out = {time: IgnoreReason.TIME.value}
    # An hour stays a column too, since users ask about it by name.
    is_spare = clock not in kept and design.columns.keys() != {clock}
    if clock and is_spare and time_columns.holds_clock_text(clock, batch.column(clock)):
        left_out[clock] = IgnoreReason.TIME_OF_DAY.value
    numbers = time_columns.date_numbers_in(time, batch)
    return replace(design.without(left_out), time=time, date_numbers=numbers, time_of_day=clock)
