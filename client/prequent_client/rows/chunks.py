"""Cut rows of any size into messages."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prequent_client.errors import InvalidArgumentError, LimitExceededError
from prequent_client.rows import columnar, frames, streams
from prequent_client.rows.coded import Coded
from prequent_client.rows.interventions import Do, to_masks
from prequent_client.rows.values import UNREADABLE, from_array, label
from prequent_client.transport.wire import MAX_MESSAGE_BYTES, set_doubles
from prequent_client.v1 import rows_pb2

MAX_ROWS = 65_536
MAX_CELLS = 8_000_000
_USUAL_BYTES = 8 << 20
_FEW_ROWS = 32
_SPARSE_ROWS, _SAMPLED_ROWS = 256, 128


class Chunks:
    """All conversion errors come here, before anything is sent. Encoding is left until needed."""

    def __init__(
        self, rows: Any, weights: ArrayLike | None = None, first_index: int = 0, do: Do = None
    ) -> None:
        """`first_index` is the number that errors give to the first row."""
        self.first_index = first_index
        rows = streams.whole(rows) if streams.is_stream(rows) else rows
        records = frames.as_records(rows)
        self._plain: rows_pb2.Rows | None = None
        self._columns: dict[str, Any] = {}
        self._parts: dict[tuple[int, int], Chunks] = {}
        if records is None:
            self._take_frame(rows)
        else:
            try:
                self._take_records(records)
            except InvalidArgumentError:  # only now is nesting looked for, so flat rows pay nothing
                self._take_records(frames.flat_records(records, first_index), is_flat=True)
        has_cells = self._plain.columns if self._plain else self._columns or self._parts
        if self.size and not has_cells:
            self._plain = rows_pb2.Rows(records=[{}] * self.size)  # every cell is blank
        self._set_cells = to_masks(do, self.size)
        self.names = (
            self._plain.columns[:] if self._plain and weights is None and do is None else []
        )
        """Empty unless the rows are few and plain enough to be joined with others."""
        self.bounds = [(0, self.size)] if self._plain else list(self._parts) or self._cut()
        self._weights = None if weights is None else self._checked(weights)

    def _take_frame(self, frame: Any) -> None:
        self._columns = frames.from_frame(frame)
        self.size = max(map(len, self._columns.values()), default=0)
        if self.size <= _FEW_ROWS:
            with suppress(*UNREADABLE):  # the server knows whether such a column matters
                by_row = zip(*map(from_array, self._columns.values()), strict=True)
                self._plain = _to_cells(list(self._columns), list(chain(*by_row)), self.first_index)

    def _take_records(self, records: Sequence[frames.Record], is_flat: bool = False) -> None:
        self.size, first_index = len(records), self.first_index
        if self.size <= _FEW_ROWS:
            self._plain = _records_to_cells(records, first_index)
        elif _has_keys_of_its_own(records):
            self._records = records
            for start in range(0, self.size, _SPARSE_ROWS):
                part = Chunks(records[start : start + _SPARSE_ROWS], None, first_index + start)
                for low, high in part.bounds:
                    self._parts[start + low, start + high] = part
        else:
            try:
                self._columns = frames.from_records(records)
            except InvalidArgumentError:
                if is_flat:
                    _records_to_cells(records, first_index)  # slower, but names the row at fault
                raise

    @staticmethod
    def each(rows: Any, weights: ArrayLike | None = None, do: Do = None) -> Iterator["Chunks"]:
        """A stream a part at a time, and any other rows at once. There is at least one.

        A stream is also read whole if `weights` or `do` has an entry for each row.
        """
        if not (streams.is_stream(rows) and _suits_any_rows(weights, do)):
            yield Chunks(rows, weights, do=do)
            return
        first_index = 0
        for part in streams.parts_of(rows):
            yield (chunks := Chunks(part, weights, first_index, do))
            first_index += chunks.size

    @staticmethod
    def joined(parts: Sequence["Chunks"]) -> "Chunks":
        """The rows of several, which must have the same `names`."""
        if len(parts) == 1:
            return parts[0]
        whole = copy.copy(parts[0])
        whole._plain = rows_pb2.Rows()
        for part in parts:
            assert part._plain
            whole._plain.MergeFrom(part._plain)
        del whole._plain.columns[len(whole.names) :]
        whole.size = sum(part.size for part in parts)
        whole.bounds = [(0, whole.size)]
        return whole

    def fill(self, chunk: int, message: rows_pb2.Rows) -> None:
        self.fill_between(*self.bounds[chunk], message)

    def fill_between(self, start: int, stop: int, message: rows_pb2.Rows) -> None:
        """A chunk's bounds, or those of all the rows."""
        if self._plain:
            message.CopyFrom(self._plain)
        elif part := self._parts.get((start, stop)):
            offset = part.first_index - self.first_index
            part.fill_between(start - offset, stop - offset, message)
        elif self._parts:
            flat = frames.flat_records(self._records[start:stop], self.first_index + start)
            columnar.fill(message, frames.from_records(flat))
        else:
            columnar.fill(
                message, {name: column[start:stop] for name, column in self._columns.items()}
            )
        if self._set_cells:
            columnar.mark_set_cells(
                message, {n: mask[start:stop] for n, mask in self._set_cells.items()}
            )
        if self._weights is not None:
            set_doubles(message, "weights", self._weights[start:stop])

    def fill_all(self, batches: Any, advice: str) -> None:
        """Add every chunk to one request's repeated field. `advice` ends a refusal."""
        size = 0
        for chunk in range(len(self.bounds)):
            self.fill(chunk, message := batches.add())
            if (size := size + message.ByteSize()) > MAX_MESSAGE_BYTES - (1 << 20):
                raise LimitExceededError(
                    f"these rows take over {MAX_MESSAGE_BYTES >> 20} MiB; {advice}"
                )

    def _checked(self, weights: ArrayLike) -> Any:
        try:
            return np.broadcast_to(np.asarray(weights, np.float64), self.size)
        except (ValueError, TypeError):
            raise InvalidArgumentError(
                f"weights must be one number, or one for each of the {self.size:,} rows"
            ) from None

    def _cut(self) -> list[tuple[int, int]]:
        step = max(min(MAX_ROWS, MAX_CELLS // len(self._columns)), 1)
        bounds = [(start, min(start + step, self.size)) for start in range(0, self.size or 1, step)]
        arrays = [column for column in self._columns.values() if not isinstance(column, Coded)]
        if sum(array.nbytes for array in arrays) <= _USUAL_BYTES:
            return bounds
        return [part for start, stop in bounds for part in _halve(arrays, start, stop)]


def _suits_any_rows(weights: ArrayLike | None, do: Do) -> bool:
    given = [weights, *(do.values() if isinstance(do, Mapping) else [do])]
    return all(each is None or np.isscalar(each) for each in given)


def _halve(arrays: Sequence[Any], start: int, stop: int) -> list[tuple[int, int]]:
    size = sum(_bytes_sent(array[start:stop]) for array in arrays)
    if size <= _USUAL_BYTES:
        return [(start, stop)]
    if stop - start > 1:
        middle = (start + stop) // 2
        return _halve(arrays, start, middle) + _halve(arrays, middle, stop)
    if size > MAX_MESSAGE_BYTES // 2:
        raise LimitExceededError(f"row {start} takes over {MAX_MESSAGE_BYTES // 2:,} bytes")
    return [(start, stop)]


def _bytes_sent(array: Any) -> int:
    """An estimate. Of a dictionary, no more values are sent than there are rows."""
    if not hasattr(array.type, "index_type"):
        return int(array.nbytes)
    return sum(
        4 * len(part)
        + int(part.dictionary.nbytes * len(part) / max(len(part.dictionary), len(part), 1))
        for part in getattr(array, "chunks", [array])
    )


def _has_keys_of_its_own(records: Sequence[frames.Record]) -> bool:
    """As where keys are made from ids. In one table, the cells would grow as the rows squared."""
    if len(records) <= _SPARSE_ROWS:
        return False
    sample = records[:: len(records) // _SAMPLED_ROWS]
    if not all(isinstance(record, Mapping) for record in sample):
        return False
    is_sparse = len(set().union(*sample)) > max(map(len, sample)) + _SAMPLED_ROWS // 8
    return is_sparse and len(records) * len(frames.column_names(records)) > MAX_CELLS


def _records_to_cells(records: Sequence[frames.Record], first_index: int) -> rows_pb2.Rows:
    if len(records) == 1 and type(records[0]) is dict:
        return _to_cells(list(records[0]), list(records[0].values()), first_index)
    names = frames.column_names(records)
    return _to_cells(names, [record.get(name) for record in records for name in names], first_index)


def _to_cells(names: Sequence[Any], values: Sequence[Any], first_index: int) -> rows_pb2.Rows:
    try:
        return rows_pb2.Rows(columns=names, cells=values)
    except (TypeError, ValueError):
        message = rows_pb2.Rows(columns=map(frames.column_name, names))
    for position, value in enumerate(values):
        try:
            message.cells.append(label(value) or "")
        except (TypeError, ValueError) as error:
            row, column = divmod(position, len(names))
            raise InvalidArgumentError(
                f"row {first_index + row}: column {names[column]!r}: {error}"
            ) from None
    return message
