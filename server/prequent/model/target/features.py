"""The predictor's own reading of raw rows, which no change to the network disturbs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.batch import Batch, Column
from prequent.encoding.columns import (
    LARGEST_NUMBER,
    MAX_INFERRED_STATES,
    UNKNOWN,
    Bins,
    Category,
    Coder,
    spelling_in,
    state_names,
    to_numbers,
)
from prequent.encoding.design import Design
from prequent.encoding.kinds import fit_bins
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats

FINE_BINS = 20


@dataclass(frozen=True)
class Rows:
    """Each array has an entry, or a row of entries, for each row of the stream."""

    codes: Codes
    """Each column's state, and then each number's fine bin."""
    numbers: Floats
    labels: Codes
    """The target's state."""
    outcomes: Codes
    """The same, but blank where it was set: an intervention is nothing to forecast."""
    weights: Floats
    keys: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice) -> "Rows":
        return Rows(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Features:
    target: Coder
    columns: tuple[Coder, ...]
    """In order of name, so that the order of a declaration changes nothing."""
    fine: tuple[Bins, ...]
    """Finer bins for each column of numbers."""

    @classmethod
    def choose(cls, design: Design, target: str, sample: Batch) -> "Features":
        coders = {coder.name: coder for coder in design.coders}
        columns = tuple(coders[name] for name in sorted(coders) if name != target)
        fine = tuple(
            fit_bins(coder.name, sample.column(coder.name), FINE_BINS) or coder
            for coder in columns
            if isinstance(coder, Bins)
        )
        return cls(coders[target], columns, fine)

    def read(
        self, batch: Batch, keys: NDArray[np.int64] | None, grows: bool
    ) -> tuple[Rows, "Features"]:
        """The rows, and these features with a state for each new value if `grows`."""
        width = len(self.columns)
        codes = np.empty((batch.size, width + len(self.fine)), np.int16)
        numbers = np.empty((batch.size, len(self.fine)))
        columns, number = list(self.columns), 0
        for at, coder in enumerate(self.columns):
            column = batch.column(coder.name)
            # A value that was set says nothing of its causes, and the target may be one of them.
            is_set = batch.set_cells.get(coder.name, slice(0))
            if isinstance(coder, Bins):
                values = numbers[:, number]
                values[:] = to_numbers(coder.name, column)
                values[is_set] = np.nan
                codes[:, at] = coder.place(values)
                codes[:, width + number] = self.fine[number].place(values)
                number += 1
            else:
                codes[:, at], columns[at] = _encode(coder, column, batch.size, grows)
                codes[is_set, at] = BLANK
        name = self.target.name
        labels, target = _encode(self.target, batch.column(name), batch.size, grows)
        outcomes = labels.copy()
        outcomes[batch.set_cells.get(name, slice(0))] = BLANK
        rows = Rows(
            codes,
            numbers.clip(-LARGEST_NUMBER, LARGEST_NUMBER),
            labels,
            outcomes,
            np.array(batch.row_weights),
            np.zeros(batch.size, np.int64) if keys is None else keys,
        )
        return rows, Features(target, tuple(columns), self.fine)


def _encode(coder: Coder, column: Column, size: int, grows: bool) -> tuple[Codes, Coder]:
    """A new value takes the code of "other", which then moves up by one, as in the network."""
    codes = np.empty(size, np.int16)
    coder.fill(column, codes)
    if codes.min(initial=0) > UNKNOWN:
        return codes, coder
    unknown = np.flatnonzero(codes == UNKNOWN)
    if not (isinstance(coder, Category) and coder.is_open):
        codes[unknown] = BLANK
        return codes, coder
    names, _, positions = state_names(coder.name, column, unknown)
    values, granted, table = list(coder.values), dict[str, int](), []
    for name, key in zip(names, map(spelling_in(coder.name), names), strict=True):
        if grows and key not in granted and len(values) + 1 < MAX_INFERRED_STATES:
            granted[key] = len(values)
            values.append(name)
        table.append(granted.get(key, len(values)))
    codes[unknown] = np.take(table, positions)
    return codes, replace(coder, values=tuple(values)) if granted else coder
