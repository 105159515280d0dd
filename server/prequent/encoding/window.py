"""The latest raw rows, from which a design is inferred and its tables are built."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from prequent.encoding import arrow
from prequent.encoding.batch import Batch, concatenate
from prequent_client.rows.coded import Coded

_SMALL = 256
# No column can have these names, because names hold no NUL.
_WEIGHTS, _SET = "\0weights", "\0set "


@dataclass(frozen=True)
class Window:
    most_rows: int
    parts: tuple[Batch, ...] = ()
    held: int = 0
    """The rows in `parts`, of which the first may no longer be wanted."""

    @property
    def rows(self) -> int:
        return min(self.held, self.most_rows)

    @cached_property
    def batch(self) -> Batch:
        if not self.parts:
            return Batch(0, {})
        first, *others = self.parts
        return concatenate([first.slice(self.held - self.rows, first.size), *others])

    def extended(self, batch: Batch) -> "Window":
        parts, held = (*self.parts, batch), self.held + batch.size
        while held - parts[0].size >= self.most_rows:
            parts, held = parts[1:], held - parts[0].size
        if len(parts) > _SMALL and all(part.size < _SMALL for part in parts[-_SMALL:]):
            parts = (*parts[:-_SMALL], concatenate(parts[-_SMALL:]))
        return Window(self.most_rows, parts, held)

    def to_bytes(self) -> bytes:
        batch = self.batch
        columns = {
            name: pa.DictionaryArray.from_arrays(own.positions, own.labels)
            if isinstance(own, Coded)
            else own
            for name, own in batch.columns.items()
        }
        columns[_WEIGHTS] = batch.row_weights
        table = pa.record_batch(
            columns | {_SET + name: own for name, own in batch.set_cells.items()}
        )
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_batch(table)
        return bytes(sink.getvalue())

    @classmethod
    def from_bytes(cls, most_rows: int, data: bytes) -> "Window":
        rows, columns = arrow.read(data)
        weights = np.array(columns.pop(_WEIGHTS), np.float64)
        marked = [name for name in columns if name.startswith(_SET)]
        set_cells = {
            name.removeprefix(_SET): np.array(columns.pop(name), np.bool_) for name in marked
        }
        return cls(most_rows).extended(Batch(rows, columns, weights, set_cells))
