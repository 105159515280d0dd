"""Rows that come a part at a time: Arrow's datasets and readers, SQL results and cursors.

They are known by their methods, so that none of their libraries is imported.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from inspect import iscoroutinefunction
from typing import Any

from prequent_client.errors import InvalidArgumentError
from prequent_client.rows.values import from_array, plain, to_array

_FETCHED_CELLS = 200_000
_ARROW_CELLS = 2_000_000
_SCANNED_ROWS = 65_536
_SIMPLE = frozenset([str, int, float, bool, type(None)])


def is_stream(rows: Any) -> bool:
    # On the type, since a frame answers to the names of its columns.
    signs = ("fetchmany", "read_next_batch", "scanner", "scan_batches")
    return any(hasattr(type(rows), sign) for sign in signs)


def parts_of(stream: Any) -> Iterator[Any]:
    """Arrow tables of bounded size, in order. There is at least one, which may be empty."""
    return fetched(stream) if hasattr(stream, "fetchmany") else _gathered(stream)


def whole(stream: Any) -> Any:
    """Every column, for a call that needs all its rows at once."""
    import pyarrow as pa

    parts = list(parts_of(stream))
    try:
        return pa.concat_tables(parts, promote_options="default")
    except pa.ArrowException:  # a column of SQLite's has changed its type on the way
        names = parts[0].column_names
        return {name: [v for part in parts for v in from_array(part[name])] for name in names}


def _gathered(stream: Any) -> Iterator[Any]:
    """Small batches are joined, since each part costs a round trip."""
    import pyarrow as pa

    if hasattr(stream, "scanner"):
        schema, batches = stream.schema, _scanned(stream)
    else:
        batches = stream.to_reader() if hasattr(stream, "scan_batches") else stream
        schema = batches.schema
    held, cells, is_first = [], 0, True
    for batch in batches:
        held.append(batch)
        if (cells := cells + len(batch) * len(schema)) >= _ARROW_CELLS:
            yield pa.Table.from_batches(held, schema)
            held, cells, is_first = [], 0, False
    if cells or is_first:
        yield pa.Table.from_batches(held, schema)


def _scanned(dataset: Any) -> Iterator[Any]:
    """Arrow would read far ahead of a slow consumer."""
    yield from dataset.to_batches(
        batch_size=_SCANNED_ROWS, batch_readahead=1, fragment_readahead=1, use_threads=False
    )


def fetched(cursor: Any) -> Iterator[Any]:
    """The rows of a SQLAlchemy result or a DB-API cursor, as Arrow tables."""
    import pyarrow as pa

    names = _column_names(cursor)
    size, is_first = max(_FETCHED_CELLS // len(names), 1), True
    while (rows := cursor.fetchmany(size)) or is_first:
        if rows and isinstance(rows[0], Mapping):
            columns: list[Any] = [[row[name] for row in rows] for name in names]
        else:
            columns = list(zip(*rows, strict=True)) or [()] * len(names)
        yield pa.table(list(map(_as_array, columns)), names)
        is_first = False


def _column_names(cursor: Any) -> list[str]:
    if iscoroutinefunction(cursor.fetchmany):
        raise InvalidArgumentError("an asynchronous cursor cannot be read; pass each part of it")
    if hasattr(cursor, "keys") and getattr(cursor, "returns_rows", True):
        names = list(map(str, cursor.keys()))
    else:
        names = [str(column[0]) for column in getattr(cursor, "description", None) or ()]
    if not names:
        raise InvalidArgumentError("the statement gives no columns; it must be a query")
    [(name, uses)] = Counter(names).most_common(1)
    if uses > 1:
        raise InvalidArgumentError(f"the query gives {uses} columns named {name!r}; use AS")
    return names


def _as_array(values: Sequence[object]) -> Any:
    import pyarrow as pa

    if not _SIMPLE.issuperset(kinds := set(map(type, values))):
        values = list(map(_cell, values))
    elif kinds == {type(None)}:
        return pa.nulls(len(values))
    elif kinds - {type(None)} == {int, float}:
        values = list(map(plain, values))
    return to_array(values)


def _cell(value: object) -> object:
    """What no cell can hold becomes the text that an export to CSV would have."""
    if isinstance(value, bytes | bytearray | memoryview):
        return f"\\x{value.hex()}"
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=_cell)
    try:
        return plain(value)
    except TypeError:
        return str(value)
