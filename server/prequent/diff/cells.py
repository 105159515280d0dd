"""Read one column of one side's sample, as numbers or as values with names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from prequent.encoding.batch import Column, distinct
from prequent.encoding.columns import LARGEST_NUMBER, as_floats, state_name, to_number
from prequent.network.compiled import Flags, Floats, Integers

HEAD_ROWS = 5_000


@dataclass(frozen=True)
class Cells:
    name: str
    column: Column

    @cached_property
    def values(self) -> tuple[list[str], Integers]:
        """Names, which may repeat or go unused, and each row's place among them. A blank is ""."""
        labels, positions = distinct(self.name, self.column)
        return [state_name(label or "") for label in labels], positions.astype(np.int64)

    @cached_property
    def _floats(self) -> Floats | None:
        return as_floats(self.column)

    @cached_property
    def _unbounded(self) -> Floats:
        if (numbers := self._floats) is None:
            names, positions = self.values
            numbers = np.array([to_number(name) for name in names], np.float64).take(positions)
        return numbers

    @cached_property
    def numbers(self) -> Floats:
        """NaN for a blank, and for text that spells no number."""
        return np.asarray(self._unbounded.clip(-LARGEST_NUMBER, LARGEST_NUMBER) + 0.0)

    @cached_property
    def is_infinite(self) -> Flags:
        return np.asarray(np.isinf(self._unbounded))

    @cached_property
    def is_text(self) -> Flags:
        if self._floats is not None:
            return np.zeros(len(self.column), np.bool_)
        names, positions = self.values
        return np.array([to_number(name) is None for name in names], np.bool_).take(positions)

    @cached_property
    def is_filled(self) -> Flags:
        return self.is_text | ~np.isnan(self.numbers)

    @property
    def filled(self) -> int:
        return int(np.count_nonzero(self.is_filled))

    @property
    def number_share(self) -> float:
        """Among the cells that are not blank."""
        return 1 - np.count_nonzero(self.is_text) / max(self.filled, 1)

    @property
    def is_temporal(self) -> bool:
        kind = getattr(self.column, "type", pa.null())
        return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))

    def commonest(self, is_wanted: Flags) -> str:
        names, positions = self.values
        return names[np.bincount(positions[is_wanted]).argmax()]

    @cached_property
    def head(self) -> "Cells":
        """Enough rows to tell what the column is."""
        return Cells(self.name, self.column[:HEAD_ROWS])
