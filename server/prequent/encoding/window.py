"""The latest raw rows, from which a design is inferred and its tables are built."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prequent.encoding import arrow
from prequent.encoding.batch import Batch, Column, concatenate
from prequent.encoding.long_text import compacted
from prequent.network.compiled import Integers
from prequent_client.rows.coded import Coded

MOST_TEXT_BYTES = 64 << 20
"""Of long cells, in a warm-up or a review's window. Their cells bound the rest."""
_SMALL = 256
# No column can have these names, because names hold no NUL.
_WEIGHTS, _SET = "\0weights", "\0set "


class _Part(NamedTuple):
    batch: Batch
    costs: Integers
    """The bytes of each row's long cells."""


@dataclass(frozen=True)
class Window:
    most_rows: int
    most_bytes: float = MOST_TEXT_BYTES
    parts: tuple[_Part, ...] = ()
    rows: int = 0
    text_bytes: int = 0

    @cached_property
    def batch(self) -> Batch:
        return concatenate([part.batch for part in self.parts]) if self.parts else Batch(0, {})

    def extended(self, batch: Batch) -> "Window":
        """With these rows, and without the oldest ones that no longer fit."""
        added = _Part(*compacted(batch.slice(max(batch.size - self.most_rows, 0), batch.size)))
        rows, text_bytes = self.rows + added.batch.size, self.text_bytes + int(added.costs.sum())
        return self._with([*self.parts, added], rows, text_bytes)

    def _with(self, parts: list[_Part], rows: int, text_bytes: int) -> "Window":
        while rows > self.most_rows or text_bytes > self.most_bytes:
            oldest, costs = parts.pop(0)
            dropped = rows - self.most_rows
            if (excess := text_bytes - self.most_bytes) > 0:
                dropped = max(dropped, int(np.searchsorted(np.cumsum(costs), excess)) + 1)
            if (dropped := min(dropped, oldest.size)) < oldest.size:
                parts.insert(0, _Part(oldest.slice(dropped, oldest.size), costs[dropped:]))
            rows, text_bytes = rows - dropped, text_bytes - int(costs[:dropped].sum())
        if len(parts) > _SMALL and all(part.batch.size < _SMALL for part in parts[-_SMALL:]):
            batches, all_costs = zip(*parts[-_SMALL:], strict=True)
            parts[-_SMALL:] = [_Part(concatenate(batches), np.concatenate(all_costs))]
        return replace(self, parts=tuple(parts), rows=rows, text_bytes=text_bytes)

    def latest(self, rows: int) -> "Window":
        return replace(self, most_rows=rows)._with(list(self.parts), self.rows, self.text_bytes)

    def column(self, name: str) -> Column:
        """Far cheaper than `batch`, which joins them all."""
        parts = (Batch(batch.size, {name: batch.column(name)}) for batch, _ in self.parts)
        return concatenate(list(parts)).column(name)

    def packed(self) -> NDArray[np.uint8]:
        batch = self.batch
        columns = {
            name: pa.DictionaryArray.from_arrays(column.positions, column.labels)
            if isinstance(column, Coded)
            else column
            for name, column in batch.columns.items()
        }
        columns[_WEIGHTS] = batch.row_weights
        table = pa.record_batch(
            columns | {_SET + name: is_set for name, is_set in batch.set_cells.items()}
        )
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_batch(table)
        return np.frombuffer(sink.getvalue(), np.uint8)

    @classmethod
    def unpacked(cls, most_rows: int, data: NDArray[np.uint8]) -> "Window":
        rows, columns = arrow.read(data.tobytes())
        weights = np.array(columns.pop(_WEIGHTS), np.float64)
        marked = [name for name in columns if name.startswith(_SET)]
        set_cells = {
            name.removeprefix(_SET): np.array(columns.pop(name), np.bool_) for name in marked
        }
        return cls(most_rows).extended(Batch(rows, columns, weights, set_cells))
