"""Take the columns named in `ignore` out of rows, before anything stores them or gives them out."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress, cycle

import pyarrow as pa
from google.protobuf.struct_pb2 import Struct

from prequent.encoding.batch import Batch
from prequent.encoding.ignored import Ignored
from prequent.encoding.nested import without_ignored
from prequent.service.ingest import entries
from prequent_client.v1 import rows_pb2


def scrub(payload: bytes, ignored: Collection[str]) -> bytes:
    """A serialised `Rows` message without the ignored columns."""
    return strip(entries.to_rows(payload), payload, ignored)[1] if ignored else payload


def strip(batch: Batch, payload: bytes, ignored: Collection[str]) -> tuple[Batch, bytes]:
    """A batch and the message that it was read from, both without the ignored columns.

    Flat columns are copied, and not encoded again. A resent batch gives the same bytes.
    """
    if not ignored or (kept := without_ignored(batch, Ignored(ignored))) is batch:
        return batch, payload
    rows = rows_pb2.Rows.FromString(payload)
    is_rewritten = any(column is not batch.columns[name] for name, column in kept.columns.items())
    if is_rewritten or any(map(_is_nested, rows.records)):
        in_order = replace(kept, columns=dict(sorted(kept.columns.items())))
        return kept, entries.to_entry(in_order)[1]
    stripped = rows_pb2.Rows(
        coded=(column for column in rows.coded if column.name in kept.columns),
        set_cells=(cells for cells in rows.set_cells if cells.column in kept.set_cells),
        weights=rows.weights,
    )
    if not kept.columns:
        stripped.records.extend([Struct()] * batch.size)
    elif rows.records:
        stripped.records.extend(rows.records)
        for record in stripped.records:
            for name in record.fields.keys() - kept.columns.keys():
                del record.fields[name]
    elif rows.arrow:
        stripped.arrow = _select(rows.arrow, kept.columns)
    elif rows.columns:
        is_kept = [name in kept.columns for name in rows.columns]
        stripped.columns.extend(compress(rows.columns, is_kept))
        stripped.cells.extend(compress(rows.cells, cycle(is_kept)))
    return kept, stripped.SerializeToString(deterministic=True)


def _is_nested(record: Struct) -> bool:
    return any(value.HasField("struct_value") for value in record.fields.values())


def _select(stream: bytes, names: Collection[str]) -> bytes:
    """The stream has been checked already."""
    fields = [n for n, name in enumerate(pa.ipc.open_stream(stream).schema.names) if name in names]
    if not fields:
        return b""
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    table = pa.ipc.open_stream(stream, options=options).read_all().replace_schema_metadata()
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())
