"""Write columns into a `Rows` message: coded where they have few values, or else as Arrow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prequent_client.rows.coded import MAX_LABELS, Coded, pack
from prequent_client.rows.values import UNREADABLE, from_array, label
from prequent_client.v1 import retained_pb2, rows_pb2


def fill(
    message: rows_pb2.Rows, columns: Mapping[str, Any], compression: str | None = None
) -> None:
    """Each column is `Coded`, or an Arrow array in any number of chunks."""
    others = {}
    for name, column in columns.items():
        column = column if isinstance(column, Coded) else _compact(column)
        if isinstance(column, Coded):
            message.coded.add(name=name, labels=column.labels, rows=len(column), codes=pack(column))
        else:
            others[name] = column
    if others:
        import pyarrow as pa

        batch, sink = pa.record_batch(others), pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        message.arrow = sink.getvalue().to_pybytes()


def _compact(array: Any) -> Any:
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if isinstance(array, pa.DictionaryArray) and len(array.dictionary) > max(
        len(array), MAX_LABELS
    ):
        array = array.dictionary_decode()
    if isinstance(array, pa.StringArray | pa.LargeStringArray | pa.BooleanArray) or (
        isinstance(array, pa.lib.IntegerArray) and len(array[:MAX_LABELS].unique()) <= 16
    ):
        array = array.dictionary_encode()
    if not isinstance(array, pa.DictionaryArray) or len(array.dictionary) >= MAX_LABELS:
        return array
    try:
        labels = [label(value) or "" for value in from_array(array.dictionary)]
    except UNREADABLE:
        return array
    indices = array.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(labels))
        labels.append("")
    return Coded(labels, indices.to_numpy().astype(np.uint8))


def mark_set_cells(
    message: rows_pb2.Rows | retained_pb2.ReadRowsResponse, masks: Mapping[str, Any]
) -> None:
    for name, mask in masks.items():
        message.set_cells.add(column=name, rows=np.flatnonzero(mask).tolist())
