"""Keep rows in little memory, however long their text."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.encoding.batch import TEXT, Batch, Column
from prequent.encoding.columns import state_name
from prequent.network.compiled import Integers
from prequent.network.graph import MAX_NAME_LENGTH
from prequent_client.rows.coded import Coded

_SHORT_BYTES = 64
"""Any number or time is shorter, so the form in which a cell came does not change its cost."""


def shorten(text: str) -> str:
    """A long text as the state that it would be given."""
    return state_name(text) if len(text) > MAX_NAME_LENGTH else text


def compacted(batch: Batch) -> tuple[Batch, Integers]:
    """The rows with long text shortened, and the bytes of each one's long cells.

    They share no memory with `batch`, since one column of a message keeps all of it alive.
    """
    columns, costs = {}, np.zeros(batch.size, np.int64)
    for name, column in batch.columns.items():
        columns[name], column_costs = _compacted(column)
        if column_costs is not None:
            costs += column_costs
    weights = None if batch.weights is None else batch.weights.copy()
    set_cells = {name: is_set.copy() for name, is_set in batch.set_cells.items()}
    return replace(batch, columns=columns, weights=weights, set_cells=set_cells), costs


def _compacted(column: Column) -> tuple[Column, Integers | None]:
    if isinstance(column, list):
        # A character has up to four bytes.
        if not any(type(cell) is str and 4 * len(cell) > _SHORT_BYTES for cell in column):
            return column, None
        cells = [shorten(cell) if type(cell) is str else cell for cell in column]
        return cells, _costs([len(cell.encode()) if type(cell) is str else 0 for cell in cells])
    if isinstance(column, Coded):
        labels, costs = _compacted(column.labels)
        coded = Coded(labels, column.positions.copy())
        return coded, None if costs is None else costs[column.positions]
    if isinstance(column, pa.DictionaryArray):
        if len(column.dictionary) > len(column) or _has_long_cells(column.dictionary):
            return _compacted(column.dictionary_decode())
        parts = (pa.concat_arrays([part]) for part in (column.indices, column.dictionary))
        return pa.DictionaryArray.from_arrays(*parts, safe=False), None
    column = _shortened(column) if _has_long_cells(column, MAX_NAME_LENGTH) else column
    costs = _costs(pc.binary_length(column).fill_null(0)) if _has_long_cells(column) else None
    return pa.concat_arrays([column]), costs


def _has_long_cells(array: Column, most_bytes: int = _SHORT_BYTES) -> bool:
    return array.type in TEXT and (pc.max(pc.binary_length(array)).as_py() or 0) > most_bytes


def _shortened(texts: Column) -> Column:
    return pa.array(
        [shorten(cell.as_py()) if cell.is_valid else None for cell in texts], texts.type
    )


def _costs(lengths: Column) -> Integers:
    lengths = np.asarray(lengths, np.int64)
    return np.where(lengths > _SHORT_BYTES, lengths, 0)
