"""What imputation and the missingness report return."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prequent_client.calls.pooling import Pooled, pool
from prequent_client.calls.results import BadRow, Floats
from prequent_client.rows.refilling import Fills, refilled
from prequent_client.transport.wire import get_doubles
from prequent_client.v1 import imputation_pb2


class Imputation:
    """One filled copy of the rows."""

    def __init__(
        self,
        given: Any,
        numbers: range,
        replies: Sequence[imputation_pb2.ImputeResponse],
        method: str,
        seed: int,
    ) -> None:
        """`numbers` are those that the replies give to the rows."""
        first, size = numbers.start, len(numbers)
        self._size, self.method, self.seed = size, method, seed
        self.bad_rows = [BadRow(b.index - first, b.reason) for r in replies for b in r.bad_rows]
        """Up to 20 of the rows left unfilled from each batch."""
        self.is_set_aside: NDArray[np.bool_] = np.zeros(size, np.bool_)
        parts = defaultdict(list)
        for reply in replies:
            self.is_set_aside[np.array(reply.set_aside[:], np.int64) - first] = True
            for cells in reply.cells:
                parts[cells.column].append(cells)
        self._fills = {name: _joined(column_parts, first) for name, column_parts in parts.items()}
        self._chances = {
            name: np.concatenate([get_doubles(cells, "probabilities") for cells in column_parts])
            for name, column_parts in parts.items()
        }
        self.rows: Any = refilled(given, size, self._fills)
        """Of the kind that went in, with every observed cell as it was."""

    @cached_property
    def probabilities(self) -> dict[str, Floats]:
        """For each column that had blanks: each filled cell's probability, and NaN elsewhere."""
        columns = {name: np.full(self._size, np.nan) for name in self._fills}
        for name, chances in columns.items():
            chances[self._fills[name].rows] = self._chances[name]
        return columns

    @property
    def is_filled(self) -> dict[str, NDArray[np.bool_]]:
        return {name: ~np.isnan(chances) for name, chances in self.probabilities.items()}

    @property
    def filled_cells(self) -> int:
        return sum(map(len, self._chances.values()))

    def __repr__(self) -> str:
        return f"<Imputation of {self.filled_cells:,} cells in {self._size:,} rows, {self.method}>"


def _joined(parts: Sequence[imputation_pb2.FilledCells], first: int) -> Fills:
    """Between batches a column may have gained states, or been binned."""
    rows = np.concatenate([np.array(cells.rows[:], np.int64) for cells in parts]) - first
    if not any(cells.states for cells in parts):
        return Fills(rows, np.concatenate([get_doubles(part, "numbers") for part in parts]), None)
    places: dict[str, int] = {}
    codes = []
    for cells in parts:
        states = cells.states[:] or list(map(repr, cells.numbers))
        table = np.array([places.setdefault(state, len(places)) for state in states])
        codes.append(table[cells.codes[:]] if cells.states else table)
    return Fills(rows, np.concatenate(codes), list(places))


@dataclass(frozen=True)
class MultipleImputation:
    """Several filled copies, which differ as much as the blanks are uncertain."""

    copies: list[Imputation]

    def pool(
        self,
        analysis: Callable[[Any], tuple[ArrayLike, ArrayLike]],
        *,
        degrees: float = math.inf,
        level: float = 0.95,
    ) -> Pooled:
        """`analysis` takes one copy's rows, and gives an estimate and its variance, or arrays."""
        results: Any = zip(*(analysis(copy.rows) for copy in self.copies), strict=True)
        return pool(*results, degrees=degrees, level=level)

    def __len__(self) -> int:
        return len(self.copies)

    def __getitem__(self, number: int) -> Imputation:
        return self.copies[number]

    def __iter__(self) -> Iterator[Imputation]:
        return iter(self.copies)


@dataclass(frozen=True)
class BlankPredictor:
    column: str
    p_value: float
    """Corrected for the number of tests in the report."""
    explained: float
    """The share of the blanks' entropy, beyond what the predictors before it explain."""
    state: str
    """Under which blanks are commonest."""
    blank_share_in_state: float
    blank_share_elsewhere: float


@dataclass(frozen=True)
class ColumnMissingness:
    blanks: int
    share: float
    verdict: str
    """ "MAR", "MCAR" or "always_blank"."""
    predictors: list[BlankPredictor]
    blank_with: list[str]
    """The columns that tend to be blank in the same rows."""


@dataclass(frozen=True)
class Missingness:
    rows: int
    complete_rows: int
    set_aside: int
    columns: dict[str, ColumnMissingness] = field(default_factory=dict)
    """Those that have blanks."""

    @classmethod
    def of(cls, message: imputation_pb2.MissingnessReport) -> "Missingness":
        report = cls(message.rows, message.complete_rows, message.set_aside)
        for column in message.columns:
            predictors = [
                BlankPredictor(*(getattr(each, f.name) for f in fields(BlankPredictor)))
                for each in column.predictors
            ]
            report.columns[column.name] = ColumnMissingness(
                column.blanks,
                column.blanks / message.rows,
                column.verdict,
                predictors,
                column.blank_with[:],
            )
        return report

    def __getitem__(self, column: str) -> ColumnMissingness:
        return self.columns[column]
