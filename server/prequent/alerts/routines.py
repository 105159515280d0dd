"""A number that makes the same move at the same time on day after day is keeping its routine.

Its rows cannot foresee a nightly job, or a time of day that begins again at midnight. A move that
goes further is still news, and the hourly habits find one that lasts longer.
"""

from dataclasses import dataclass

import numpy as np

from prequent.clock.periods import DAY, HOUR
from prequent.encoding.recent import Recent
from prequent.monitors.finding import Finding
from prequent.state.fields import Number

_EARLIER_DAYS = 2
"""A fault may well come twice."""
_KEPT_FOR, _MOST_MOVES = 15 * DAY, 1_024
"""Long enough for a weekly job."""
_ROWS_BEFORE = 32
_LEEWAY = 1.5


@dataclass(frozen=True)
class Move:
    """When a number's evidence grew, and its values then."""

    name: str
    start: Number
    end: Number
    low: Number
    usual: Number
    high: Number

    @classmethod
    def of(cls, finding: Finding, recent: Recent) -> "Move | None":
        """None unless it is a number's, has a time of day, and took under half a day."""
        design, stop, earliest = recent.design, finding.row + 1, recent.earliest(finding.row)
        times = recent.times_of(max(finding.onset - 1, earliest), stop)
        first = finding.onset - _ROWS_BEFORE
        if times is None or finding.node not in design.number_nodes or first < earliest:
            return None
        values = recent.rows(first, stop).numbers[design.number_nodes.index(finding.node)]
        times, before = (np.sort(each[~np.isnan(each)]) for each in (times, values[:_ROWS_BEFORE]))
        if not (len(times) and len(before)) or _has_only_dates(recent, finding.row):
            return None
        # The quartiles, since some rows are far out of order.
        start, end = times[[len(times) // 4, -1 - len(times) // 4]].tolist()
        reach = map(float, (np.nanmin(values), before[len(before) // 2], np.nanmax(values)))
        name = design.coders[finding.node].name
        return cls(name, start, end, *reach) if end - start < DAY / 2 else None

    def days_after(self, earlier: "Move") -> int:
        """0 unless it came within an hour of the same time of day."""
        days = round((self.start + self.end - earlier.start - earlier.end) / 2 / DAY)
        start, end = earlier.start + days * DAY - HOUR, earlier.end + days * DAY + HOUR
        return days if self.name == earlier.name and self.start <= end and start <= self.end else 0

    def is_routine(self, moves: tuple["Move", ...]) -> bool:
        like = [(days, move) for move in moves if (days := self.days_after(move)) > 0]
        if (known := len({days for days, _ in like})) < _EARLIER_DAYS:
            return False
        as_low = {days for days, m in like if m.usual - _LEEWAY * (m.usual - m.low) <= self.low}
        as_high = {days for days, m in like if m.usual + _LEEWAY * (m.high - m.usual) >= self.high}
        # One day may have had a fault, which must not excuse the next.
        return min(len(as_low), len(as_high)) >= min(known - 1, _EARLIER_DAYS)

    def added_to(self, moves: tuple["Move", ...]) -> tuple["Move", ...]:
        kept = (move for move in moves if abs(self.end - move.end) < _KEPT_FOR)
        return (*kept, self)[-_MOST_MOVES:]


def was_kept(moves: tuple[Move, ...], name: str, start: float, end: float) -> bool:
    """Whether a number made a routine move between two times."""
    within = (m for m in moves if m.name == name and start <= m.end and m.start <= end)
    return any(move.is_routine(moves) for move in within)


def _has_only_dates(recent: Recent, row: int) -> bool:
    """Every fault would then seem to come at midnight."""
    times = recent.times_of(recent.earliest(row), row + 1)
    return times is not None and not ((times + recent.utc_offset(row, row)) % DAY > 0).any()
