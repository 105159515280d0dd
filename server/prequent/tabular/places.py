"""Which line of the file each of a model's rows came from."""

from array import array
from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray


class Places:
    """Rows on evenly spaced lines make one run, so a regular file takes no room."""

    def __init__(self) -> None:
        self._first_rows, self._sizes = array("q"), array("q")
        self._first_lines, self._steps = array("q"), array("q")

    def add(self, first_row: int, lines: NDArray[np.int64]) -> None:
        """The model's rows from `first_row` on came from these lines."""
        if not len(lines):
            return
        steps = np.diff(lines)
        # A run goes on while the step into a row is that into the row before.
        starts = [0, *(np.flatnonzero(np.diff(steps)) + 2).tolist()]
        for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
            step = int(steps[start]) if stop - start > 1 else 1
            self._add_run(first_row + start, stop - start, int(lines[start]), step)

    def _add_run(self, first_row: int, size: int, first_line: int, step: int) -> None:
        if self._sizes and step == self._steps[-1]:
            next_row = self._first_rows[-1] + self._sizes[-1]
            if (first_row, first_line) == (
                next_row,
                self._first_lines[-1] + self._sizes[-1] * step,
            ):
                self._sizes[-1] += size
                return
        self._first_rows.append(first_row)
        self._sizes.append(size)
        self._first_lines.append(first_line)
        self._steps.append(step)

    def line_of(self, row: int) -> int | None:
        """None for a row that came from elsewhere."""
        run = bisect_right(self._first_rows, row) - 1
        if run < 0 or (offset := row - self._first_rows[run]) >= self._sizes[run]:
            return None
        return self._first_lines[run] + offset * self._steps[run]
