"""Batches that wait in a temporary file, to be read in another order."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from prequent.tabular.batch import Batch
from prequent.tabular.texts import is_text


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.ends = [0]
        """Where each batch starts, and the last one ends."""

    def add(self, batch: Batch) -> None:
        columns = [c.cast(pa.string()) if is_text(c.type) else c for c in batch.columns.values()]
        rows = pa.record_batch([pa.array(batch.lines, pa.int64()), *columns], ["", *batch.columns])
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
            writer.write_batch(rows)
        self.ends.append(self.ends[-1] + self._file.write(sink.getvalue()))

    def read(self, number: int) -> Batch:
        """Only once all are added."""
        self._file.seek(start := self.ends[number])
        rows = pa.ipc.open_stream(self._file.read(self.ends[number + 1] - start)).read_next_batch()
        lines, *columns = rows.columns
        return Batch(dict(zip(rows.schema.names[1:], columns, strict=True)), lines.to_pylist())


@contextmanager
def spooling() -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
