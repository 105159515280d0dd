"""A change of one measure in one slice, which is followed from period to period until it ends."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prequent.clock.columns import Columns, key_of
from prequent.clock.periods import Period
from prequent.clock.scales import Scales
from prequent.monitors.finding import Where
from prequent.network.compiled import Flags, Floats
from prequent.state.fields import Count, Number

What = Literal["volume", "share", "blanks", "level", "relation"]
_SURE = 12.0
_FEWEST_PERIODS = 3
_TOLD_AFTER = 120
_LEFT = 0.4
"""A recovery leaves less than this share of the change."""
_STOPPED = 0.25
"""After a stop, this share of the earlier volume is a return, since it may now be night."""


@dataclass(frozen=True)
class Subject:
    what: What
    column: str = ""
    value: str = ""
    where: Where = ()

    @property
    def is_number(self) -> bool:
        return self.what in ("level", "relation")

    def fits(self, columns: Columns) -> bool:
        kind = columns.categories if self.what == "share" else columns.numbers
        is_known = self.what == "volume" or self.column in kind
        return is_known and all(name in columns.categories for name, _ in self.where)

    def holds(self, columns: Columns, rows: Floats) -> Flags:
        """Whether each row is in the slice."""
        is_in, keys = np.ones(len(rows), np.bool_), columns.keys(rows)
        for name, values in self.where:
            wanted = [key_of(name, value) for value in values]
            is_in &= (keys[:, columns.categories.index(name), None] == wanted).any(axis=1)
        return is_in

    def values(self, columns: Columns, scales: Scales, rows: Floats) -> Floats:
        """Each row's, or NaN."""
        if self.what == "volume":
            return self.holds(columns, rows).astype(np.float64)
        if self.what == "share":
            keys = columns.keys(rows)[:, columns.categories.index(self.column)]
            return np.asarray(keys == key_of(self.column, self.value), np.float64)
        place = columns.numbers.index(self.column)
        if self.what == "blanks":
            return np.isnan(columns.values(rows)[:, place]).astype(np.float64)
        return scales.views(columns.values(rows))[:, self.view(columns)]

    def view(self, columns: Columns) -> int:
        return columns.numbers.index(self.column) + len(columns.numbers) * (self.what == "relation")

    def sums(self, columns: Columns, scales: Scales, rows: Floats) -> tuple[float, float]:
        """How many rows count, and their sum. A slice's number is set against the other rows'."""
        values = self.values(columns, scales, rows)
        is_in = self.holds(columns, rows) | (self.what == "volume")
        inside, outside = (values[side & ~np.isnan(values)] for side in (is_in, ~is_in))
        if not (self.is_number and self.where):
            return len(inside), float(inside.sum())
        return (len(inside), float((inside - outside.mean()).sum())) if len(outside) else (0, 0.0)


@dataclass
class Fault:
    subject: Subject
    start: Number
    usual: Number
    rows: Number
    total: Number
    """The sums from its start to `end`. For all the rows' volume, the rows are seconds."""
    end: Number
    """The start of the first period after it, if it is over."""
    opened: Number = 0.0
    opened_at: Count = 0
    last_heard: Number = 0.0
    """When it opened, or else the end of the last period that had rows."""
    end_row: Count | None = None
    later_rows: Number = 0.0
    later_total: Number = 0.0
    evidence: Number = 0.0
    first_move: Number = 0.0
    """How far it had moved when it was last worked out. It may since have grown for a while."""

    @property
    def is_of_all_volume(self) -> bool:
        return self.subject == Subject("volume")

    @property
    def is_silence(self) -> bool:
        return self.is_of_all_volume and self.total < _STOPPED / 10 * self.usual * self.rows

    @property
    def is_known_silence(self) -> bool:
        """Once its alert has had time to say so, more ticks would tell nothing."""
        return self.is_silence and self.end > self.last_heard + _TOLD_AFTER

    def has_ended(self, period: Period, length: int, columns: Columns, scales: Scales) -> bool:
        """Take in a period. The evidence is a CUSUM for the usual mean, against the fault's."""
        rows, total = self.subject.sums(columns, scales, period.rows)
        if self.is_of_all_volume:
            rows, total = length, period.count
        usual, faulty = self.usual, self.total / max(self.rows, 1e-9)
        self.first_move = self.first_move or abs(faulty - usual)
        if self.subject.is_number:
            self.evidence += (usual - faulty) * (total - rows * (usual + faulty) / 2)
        else:
            least = 0.5 / max(self.rows, 1.0)
            if self.subject.what == "volume" and faulty < usual * _STOPPED / 2:
                usual *= _STOPPED
            ratio = max(usual, least / 10) / max(faulty, least)
            self.evidence += total * math.log(ratio) - rows * (usual - faulty)
        self.later_rows, self.later_total = self.later_rows + rows, self.later_total + total
        if self.end_row is None and len(period.rows):
            self.end_row = period.first_row
        now = period.start + length
        self.last_heard = now if period.count else self.last_heard
        is_sure = self.evidence > _SURE and now >= self.end + _FEWEST_PERIODS * length
        later = self.later_total / max(self.later_rows, 1e-9)
        move = min(abs(faulty - usual), self.first_move)
        if is_sure and (later - usual) * math.copysign(1, faulty - usual) < _LEFT * move:
            return True
        if is_sure or self.evidence <= 0:  # it has only eased, or not even that
            self.rows, self.total = self.rows + self.later_rows, self.total + self.later_total
            self.later_rows = self.later_total = self.evidence = 0.0
            self.end, self.end_row = now, None
        return False
