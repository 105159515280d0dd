"""Some rows of each recent period, in which slices are searched."""

import numpy as np

from prequent.clock.columns import Columns
from prequent.clock.moving import moved
from prequent.network.compiled import Floats
from prequent.state.component import Component
from prequent.state.fields import LARGEST, Field, Growing, Number, Value, require

_MOST_ROWS, _MOST_IN_A_PERIOD, _LATEST_ROWS = 24_576, 768, 4_096
_BETWEEN_TRIMS, _MOST_PARTS = 32, 256


class Sample(Component):
    def __init__(self, columns: Columns) -> None:
        self._columns, self._parts = columns, tuple[Floats, ...]()
        self.names: dict[float, str] = {}
        """By key, the values of the columns that the model's design does not name."""

    def fields(self) -> dict[str, Field]:
        shape = ("rows", self._columns.width)
        return {
            "rows": Growing(self, "rows", shape, low=-LARGEST, high=LARGEST, marker=np.nan),
            "names": Value(self, "_name_pairs", list[tuple[Number, str]]),
        }

    def validate(self, rows: int) -> None:
        require(self._columns.is_sound(self.rows, rows), "its sample of rows is damaged")

    def copy(self) -> "Sample":
        clone = super().copy()
        clone.names = dict(self.names)
        return clone

    @property
    def rows(self) -> Floats:
        """Oldest first."""
        if len(self._parts) != 1:
            self._parts = (np.concatenate([np.zeros((0, self._columns.width)), *self._parts]),)
        self._parts = (self._parts[0][-_MOST_ROWS:],)
        return self._parts[0]

    @rows.setter
    def rows(self, rows: Floats) -> None:
        self._parts = (rows,)

    @property
    def latest(self) -> Floats:
        parts, wanted = [np.zeros((0, self._columns.width))], _LATEST_ROWS
        for part in reversed(self._parts):
            parts.append(part[-wanted:])
            if (wanted := wanted - len(part)) <= 0:
                break
        return np.concatenate(parts[::-1])

    @property
    def _name_pairs(self) -> list[tuple[float, str]]:
        return list(self.names.items())

    @_name_pairs.setter
    def _name_pairs(self, pairs: list[tuple[float, str]]) -> None:
        self.names = dict(pairs)

    def take_columns(self, columns: Columns) -> None:
        self.rows, self._columns = moved(self.rows, self._columns, columns), columns

    def add(self, rows: Floats) -> None:
        if len(rows):
            step = 1 + (len(rows) - 1) // _MOST_IN_A_PERIOD
            self._parts = (*self._parts, np.ascontiguousarray(rows[::step]))
        if len(self._parts) % _BETWEEN_TRIMS == 0:
            later = np.cumsum([len(part) for part in reversed(self._parts)])
            self._parts = self._parts[-1 - int(later.searchsorted(_MOST_ROWS)) :]
        if len(self._parts) > _MOST_PARTS:
            self.rows = self.rows

    @property
    def has_many_names(self) -> bool:
        return len(self.names) > 2 * _LATEST_ROWS

    def drop_names(self, waiting: Floats) -> None:
        """Keep only those of the latest rows, and of the ones that are yet to be added."""
        keys = np.unique(self._columns.keys(np.concatenate([self.latest, waiting]))).tolist()
        self.names = {key: self.names[key] for key in keys if key in self.names}
