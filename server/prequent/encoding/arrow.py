"""Read an Arrow IPC stream that nobody has vouched for."""

import struct
from collections import Counter
from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.errors import InvalidInput, LimitExceeded, quoted
from prequent_client.rows.coded import Coded
from prequent_client.rows.values import UNREADABLE, is_readable, usual_type

MAX_BATCH_ROWS = 1_000_000
MAX_BATCH_CELLS = 64_000_000
MAX_UNPACKED_BYTES = 256 << 20
_SHORT_LABEL = 64

# Field numbers in Arrow's Message.fbs.
_MESSAGE_HEADER, _DICTIONARY_DATA = 2, 1
_BATCH_LENGTH, _BATCH_BUFFERS, _BATCH_COMPRESSION = 0, 2, 3


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_BATCH_ROWS or rows * columns > MAX_BATCH_CELLS:
        raise LimitExceeded(
            f"a batch of {rows:,} rows by {columns:,} columns is over the limit of "
            f"{MAX_BATCH_ROWS:,} rows or {MAX_BATCH_CELLS:,} cells; send smaller batches"
        )


def check_unique(names: list[str]) -> None:
    if len(set(names)) < len(names):
        name, uses = Counter(names).most_common(1)[0]
        raise InvalidInput(f"the batch has {uses} columns named {quoted(name)}")


def check_repeated_text(columns: Iterable[Any]) -> None:
    """A long label is sent once, but a warm-up or a compaction spells it out for every row."""
    size = 0
    for column in columns:
        if isinstance(column, Coded):
            if max(lengths := list(map(len, column.labels)), default=0) > _SHORT_LABEL:
                size += int(np.array(lengths)[column.positions].sum())
        elif getattr(column.type, "value_type", None) in (pa.string(), pa.large_string()):
            size += pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    _check_bytes(size)


def read(data: bytes, only: Container[str] | None = None) -> tuple[int, dict[str, Any]]:
    """The number of rows, and each column as one valid array. With `only`, others may be absent."""
    try:
        _check_expansion(data)
        options = pa.ipc.IpcReadOptions(use_threads=False)
        if only is not None:
            sent = pa.ipc.open_stream(data).schema.names
            # No fields would mean all.
            options.included_fields = [n for n, name in enumerate(sent) if name in only or not n]
        table = pa.ipc.open_stream(data, options=options).read_all()
        names = table.column_names
        check_size(table.num_rows, len(names))
        check_unique(names)
        columns = table.columns
        kinds = dict(zip(table.schema.types, names, strict=True))
        for kind, name in kinds.items():
            _check_zone(name, kind)
        if all(is_readable(kind) and kind == usual_type(kind) for kind in kinds):
            table.validate(full=True)
        else:
            table.validate()
            columns = _made_readable(names, columns)
        arrays = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in columns]
    except (pa.ArrowException, OSError, ValueError, struct.error, StopIteration) as error:
        raise InvalidInput(f"the rows are not a valid Arrow IPC stream: {error}") from None
    return table.num_rows, dict(zip(names, arrays, strict=True))


def _check_zone(name: str, kind: Any) -> None:
    if zone := getattr(getattr(kind, "value_type", kind), "tz", None):
        try:
            pa.scalar(0, pa.timestamp("s", zone)).as_py()
        except UNREADABLE:
            raise InvalidInput(
                f"column {quoted(name)} has the unknown time zone {quoted(zone)}"
            ) from None


def _check_expansion(data: bytes) -> None:
    """Bound the rows and the unpacked bytes from the messages' headers, before unpacking any."""
    unpacked = 0
    for message in pa.ipc.MessageReader.open_stream(data):
        if (kind := message.type) not in ("record batch", "dictionary"):
            continue
        header = memoryview(message.metadata)
        batch = _follow(header, _field(header, _follow(header, 0), _MESSAGE_HEADER))
        if kind == "dictionary":
            batch = _follow(header, _field(header, batch, _DICTIONARY_DATA))
        if at := _field(header, batch, _BATCH_LENGTH):
            check_size(struct.unpack_from("<q", header, at)[0], 1)
        if _field(header, batch, _BATCH_COMPRESSION):
            buffers = _follow(header, _field(header, batch, _BATCH_BUFFERS))
            for buffer in range(struct.unpack_from("<I", header, buffers)[0]):
                offset, length = struct.unpack_from("<QQ", header, buffers + 4 + 16 * buffer)
                if length:
                    unpacked += max(struct.unpack_from("<q", message.body, offset)[0], 0)
    _check_bytes(unpacked)


def _check_bytes(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise LimitExceeded(
            f"the batch unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}"
        )


def _follow(header: memoryview, at: int) -> int:
    return at + int(struct.unpack_from("<I", header, at)[0])


def _field(header: memoryview, table: int, number: int) -> int:
    """Where a flatbuffer table keeps a field, or 0. pyarrow does not expose these headers."""
    slots = table - struct.unpack_from("<i", header, table)[0]
    if 4 + 2 * number >= struct.unpack_from("<H", header, slots)[0]:
        return 0
    offset = int(struct.unpack_from("<H", header, slots + 4 + 2 * number)[0])
    return table + offset if offset else 0


def _made_readable(names: list[str], columns: list[Any]) -> list[Any]:
    """Many views can share one long text, so their total length is bounded before any is read."""
    size, converted = 0, []
    for name, column in zip(names, columns, strict=True):
        is_dictionary = pa.types.is_dictionary(column.type)
        is_view = pa.types.is_string_view(column.type.value_type if is_dictionary else column.type)
        if not is_readable(usual := usual_type(column.type)):
            raise InvalidInput(
                f"column {quoted(name)} has the Arrow type {quoted(str(column.type))}, but a cell "
                "holds text, a number, a boolean or a time; convert the column or leave it out"
            )
        for chunk in column.chunks if is_view else ():
            views = chunk.dictionary if is_dictionary else chunk
            size += int(np.frombuffer(views.buffers()[1] or b"", "<u4", 4 * len(views))[::4].sum())
            _check_bytes(size)
        column.validate(full=True)
        converted.append(column.cast(usual))
    return converted
