"""What every format's reader gives."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent.errors import InvalidInput

Note = Callable[[str], None]
"""Tells the user of something that was done to the file's rows or columns."""


class EmptyFile(InvalidInput):
    """Among several files, this is no error."""


@dataclass(frozen=True, order=True)
class Problem:
    """Why the row at one line of the file, counted from 1, was set aside."""

    line: int
    reason: str
    rows: int = 1
    """A quote that is never closed takes the following lines with it."""


@dataclass(frozen=True)
class Batch:
    columns: dict[str, Any]
    """Arrow arrays."""
    lines: Sequence[int]
    """Where each row starts in the file, in the form that the source's `origins` can word."""
    malformed: Sequence[Problem] = ()

    @staticmethod
    def joined(batches: Sequence["Batch"]) -> "Batch":
        """Their rows. A column is blank where a batch lacks it."""
        from prequent.encoding import batch as encoding

        rows = encoding.concatenate([encoding.Batch(len(b.lines), b.columns) for b in batches])
        return Batch(dict(rows.columns), [line for batch in batches for line in batch.lines])

    def take(self, rows: NDArray[np.intp]) -> "Batch":
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return Batch(columns, np.asarray(self.lines)[rows].tolist())

    def without(self, names: Container[str]) -> "Batch":
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})
