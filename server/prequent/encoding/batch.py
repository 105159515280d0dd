"""Rows as they arrived: raw values, in columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.errors import InvalidInput, quoted
from prequent.network.compiled import Floats
from prequent_client.rows.coded import Coded
from prequent_client.rows.values import UNREADABLE, from_array, label, to_array

Column = Any
"""A list of plain values, a `Coded` column or an Arrow array."""
TEXT = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class Batch:
    size: int
    columns: Mapping[str, Column]
    weights: Floats | None = None
    set_cells: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For some columns, the rows in which the value was set by an intervention."""

    @property
    def row_weights(self) -> Floats:
        """Ones, if the batch has no `weights`."""
        return np.ones(self.size) if self.weights is None else self.weights

    def column(self, name: str) -> Column:
        """A column that the batch lacks is blank."""
        column = self.columns.get(name)
        return pa.nulls(self.size) if column is None else column

    def take(self, rows: NDArray[np.intp]) -> "Batch":
        columns = {
            name: [column[row] for row in rows] if isinstance(column, list) else column.take(rows)
            for name, column in self.columns.items()
        }
        weights = None if self.weights is None else self.weights[rows]
        set_cells = {name: is_set[rows] for name, is_set in self.set_cells.items()}
        return Batch(len(rows), columns, weights, set_cells)

    def slice(self, start: int, stop: int) -> "Batch":
        if (start, stop) == (0, self.size):
            return self
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[start:stop]
        set_cells = {name: is_set[start:stop] for name, is_set in self.set_cells.items()}
        return Batch(stop - start, columns, weights, set_cells)

    def without(self, names: frozenset[str]) -> "Batch":
        if names.isdisjoint(self.columns):
            return self
        kept = {name: column for name, column in self.columns.items() if name not in names}
        set_cells = {name: rows for name, rows in self.set_cells.items() if name not in names}
        return Batch(self.size, kept, self.weights, set_cells)


def concatenate(batches: Sequence[Batch]) -> Batch:
    """One batch of Arrow columns that means the same as the batches in turn."""
    columns = {
        name: _joined(name, [batch.column(name) for batch in batches])
        for name in dict.fromkeys(chain.from_iterable(batch.columns for batch in batches))
    }
    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate([batch.row_weights for batch in batches])
    set_cells = {
        name: np.concatenate([b.set_cells.get(name, np.zeros(b.size, np.bool_)) for b in batches])
        for name in dict.fromkeys(chain.from_iterable(batch.set_cells for batch in batches))
    }
    return Batch(sum(batch.size for batch in batches), columns, weights, set_cells)


def _joined(name: str, parts: list[Column]) -> Column:
    if len(parts) == 1 and isinstance(parts[0], Coded):
        return parts[0]
    arrays = []
    for form, run in groupby(parts, type):
        if form is list:
            arrays.append(to_array(list(chain.from_iterable(run))))
        else:
            arrays += map(_as_array, run)
    # A part that is all blank goes with any type.
    kinds = {array.type for array in arrays if array.null_count < len(array)} or {arrays[0].type}
    if len(kinds) > 1 and kinds.issubset(TEXT):
        arrays = [array.cast(pa.string()) if array.type in TEXT else array for array in arrays]
        kinds = {pa.string()}
    if len(kinds) > 1:
        return to_array(list(chain.from_iterable(_values(name, array) for array in arrays)))
    [kind] = kinds
    return pa.concat_arrays(
        [array if array.type == kind else pa.nulls(len(array), kind) for array in arrays]
    )


def _as_array(column: Column) -> Column:
    """A coded or Arrow column with its values spelled out."""
    if isinstance(column, Coded):
        labels = pa.array([text or None for text in column.labels], pa.string())
        return labels.take(column.positions)
    return column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column


def distinct(name: str, column: Column) -> tuple[list[str | None], NDArray[np.integer[Any]]]:
    """Labels, which may repeat or go unused, and the position of each row's label among them."""
    if isinstance(column, Coded):
        return list(column.labels), column.positions
    if isinstance(column, list):
        return list(map(label, column)), np.arange(len(column))
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(column)
    dictionary, indices = column.dictionary, column.indices
    if len(dictionary) > 2 * len(indices) + 64:
        return distinct(name, dictionary.take(indices))
    labels = _values(name, dictionary)
    if dictionary.type not in TEXT:
        labels = list(map(label, labels))
    if indices.null_count:
        indices = pc.fill_null(indices.cast(pa.int64()), len(labels))
        labels.append(None)
    return labels, indices.to_numpy()


def read_texts(column: Column, read: Callable[[Any], Floats | None]) -> Floats | None:
    """What `read` makes of an Arrow column of text, with the rows last. None for other columns."""
    kind = getattr(column, "type", None)
    if kind in TEXT:
        return read(column)
    if not isinstance(column, pa.DictionaryArray):
        return None
    if column.indices.null_count or len(column.dictionary) > len(column):
        return read_texts(column.dictionary_decode(), read)
    found = read_texts(column.dictionary, read)
    return None if found is None else found.take(column.indices, axis=-1)


def _values(name: str, column: Column) -> list[Any]:
    """A time that Python cannot hold becomes text, since its row may be accepted already."""
    try:
        return column if isinstance(column, list) else from_array(column)
    except UNREADABLE as error:
        column = _as_array(column)
        if not pa.types.is_temporal(column.type):
            raise InvalidInput(
                f"column {quoted(name)} holds an unreadable value: {error}"
            ) from None
    if half := len(column) // 2:
        return _values(name, column[:half]) + _values(name, column[half:])
    return [f"out of range: {column[0].value}"]
