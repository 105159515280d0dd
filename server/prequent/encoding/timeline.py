"""The times of a few of all the rows so far: the older, the fewer."""

from typing import Annotated

import numpy as np
import pydantic

from prequent.network.compiled import Floats, Integers
from prequent.state.component import Component, Match
from prequent.state.fields import Field, Growing, Seen

MOST_SECONDS, MOST_OFFSET = 1e12, 86_399
UtcOffset = Annotated[int, pydantic.Field(ge=-MOST_OFFSET, le=MOST_OFFSET)]
_STRIDE, _MARKS_OF_A_STRIDE = 32, 256


def _are_kept(rows: Floats, seen_from: int) -> np.ndarray:
    """A multiple of 2**k is kept for 256 * 2**k rows. Row 0 is kept for good."""
    whole = rows.astype(np.int64)
    is_young = seen_from - whole < _MARKS_OF_A_STRIDE * (whole & -whole)
    return np.asarray((is_young | (whole == 0)) & (whole <= seen_from))


class Timeline(Component):
    """Which rows it keeps follows from their numbers, so batching changes no answer."""

    def __init__(self) -> None:
        self.rows, self.times, self.utc_offsets = np.zeros(0), np.zeros(0), np.zeros(0)

    def fields(self) -> dict[str, Field]:
        return {
            "rows": Growing(self, "rows", ("marks",), high=Seen.ROWS),
            "times": Growing(self, "times", ("marks",), low=-MOST_SECONDS, high=MOST_SECONDS),
            "utc_offsets": Growing(
                self, "utc_offsets", ("marks",), low=-MOST_OFFSET, high=MOST_OFFSET
            ),
        }

    def keep_account(self, earlier: "Timeline", match: Match) -> None:
        if len(earlier.rows):
            self.restore_fields(earlier.save_fields(), "the earlier timeline")

    def extended(self, times: Floats, utc_offsets: Floats, first_row: int) -> "Timeline":
        """With the next rows' marks, and none dropped."""
        marks = np.arange(-first_row % _STRIDE, len(times), _STRIDE)
        marks = marks[np.isfinite(times[marks])]
        longer = Timeline()
        longer.rows = np.append(self.rows, first_row + marks)
        longer.times = np.append(self.times, times[marks])
        longer.utc_offsets = np.append(self.utc_offsets, utc_offsets[marks])
        return longer

    def remember(self, times: Floats, utc_offsets: Floats, first_row: int) -> None:
        if -first_row % _STRIDE >= len(times):
            return
        longer = self.extended(times, utc_offsets, first_row)
        is_kept = _are_kept(longer.rows, int(longer.rows.max(initial=0)))
        self.rows, self.times = longer.rows[is_kept], longer.times[is_kept]
        self.utc_offsets = longer.utc_offsets[is_kept]

    def estimate(self, row: int, seen_from: int) -> tuple[float, float]:
        """A row's time and offset from UTC, or NaN, as they looked at row `seen_from`.

        The time lies between those of two rows that are under 1% of the row's age apart.
        """
        times, utc_offsets = self.estimates(np.array([row]), seen_from)
        return float(times[0]), float(utc_offsets[0])

    def estimates(self, wanted: Integers, seen_from: int) -> tuple[Floats, Floats]:
        rows, times = self.marks(seen_from)
        if len(rows) < 2:
            return np.full(len(wanted), np.nan), np.zeros(len(wanted))
        times = np.interp(wanted, rows, times, left=np.nan, right=np.nan)
        before = np.searchsorted(rows, wanted, "right") - 1
        utc_offsets = self.utc_offsets[_are_kept(self.rows, seen_from)][before]
        return times, np.where(np.isnan(times), 0.0, utc_offsets)

    def marks(self, seen_from: int) -> tuple[Floats, Floats]:
        """The rows that it keeps, and their times."""
        is_kept = _are_kept(self.rows, seen_from)
        rows, times = self.rows[is_kept], self.times[is_kept]
        if len(rows) < 2:
            return rows, times
        # A running median leaves times that are in order alone, and drops a stray one.
        padded = np.concatenate([[times[:2].min()], times, [times[-2:].max()]])
        return rows, np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0)
