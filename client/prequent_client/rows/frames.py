"""Turn the kinds of rows that users bring into columns: each `Coded`, or an Arrow array."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from prequent_client.errors import InvalidArgumentError
from prequent_client.rows import nesting
from prequent_client.rows.coded import MAX_LABELS, Coded
from prequent_client.rows.values import is_readable, label, to_array, usual_type

Record = Mapping[str, object]


def as_records(rows: Any) -> Sequence[Record] | None:
    """The rows as a list of dicts, if that is how they came. One dict of values is one row."""
    if isinstance(rows, list | tuple):
        return rows
    if isinstance(rows, Mapping):
        return [rows] if _is_one_row(rows) else None
    if hasattr(rows, "__arrow_c_stream__") or hasattr(rows, "columns"):
        return None
    if isinstance(rows, str | bytes) or not hasattr(rows, "__iter__"):
        raise _not_rows(rows)
    return list(rows)


def _is_one_row(given: Mapping[Any, Any]) -> bool:
    """Lists alone mean columns, and so do the objects of `DataFrame.to_dict`, with row numbers."""
    parts = list(filter(_is_column, given.values()))
    objects = [part for part in parts if isinstance(part, Mapping)]
    return not parts or (bool(objects) and all(type(key) is str for o in objects for key in o))


def flat_records(records: Sequence[Record], first_index: int) -> list[Record]:
    flat = list(records)
    for position, record in enumerate(records):
        if isinstance(record, Mapping) and nesting.is_nested(record):
            try:
                flat[position] = nesting.flattened(record)
            except (TypeError, ValueError) as error:
                raise InvalidArgumentError(f"row {first_index + position}: {error}") from None
    return flat


def _not_rows(rows: object) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"rows are a pandas, polars or Arrow table or a list of dicts, not {type(rows)}"
    )


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def column_name(name: object) -> str:
    try:
        return str(name).encode().decode()
    except UnicodeError:
        raise InvalidArgumentError(f"the column name {name!r} is not valid Unicode") from None


def column_names(records: Sequence[Record]) -> list[str]:
    for position, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InvalidArgumentError(
                f"row {position} is a {type(record).__name__}, but each row must be a dict"
            )
    return list(dict.fromkeys(chain.from_iterable(records)))


def from_records(records: Sequence[Record]) -> dict[str, Any]:
    """They are flat."""
    names = column_names(records[:1])
    is_regular = set(map(type, records)) == {dict} and set(map(len, records)) == {len(names)}
    if is_regular and len(names) > 1:
        with suppress(KeyError):
            return _flat(_by_column(names, map(itemgetter(*names), records)))
    names = column_names(records)
    return _flat(_by_column(names, (map(record.get, names) for record in records)))


def _flat(columns: dict[str, list[object]]) -> dict[str, Any]:
    return _columns(list(columns), list(columns.values()), may_nest=False)


def _by_column(names: Sequence[str], rows: Iterable[Iterable[object]]) -> dict[str, list[object]]:
    values: list[object] = []
    for row in rows:
        values += row
    return {name: values[column :: len(names)] for column, name in enumerate(names)}


def from_frame(frame: Any) -> dict[str, Any]:
    if isinstance(frame, Mapping) or hasattr(frame, "iloc"):
        pairs = list(frame.items())
        return _columns([name for name, _ in pairs], [column for _, column in pairs])
    import pyarrow as pa

    try:
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        names, columns = table.column_names, table.columns
    except (TypeError, ValueError, AttributeError) as error:
        raise _not_rows(frame) from error
    return _columns(names, columns)


def _columns(
    names: Sequence[object], columns: Sequence[Any], may_nest: bool = True
) -> dict[str, Any]:
    converted = []
    for name, column in zip(names, columns, strict=True):
        if not _is_column(column):
            raise InvalidArgumentError(
                f"the columns are ragged: {name!r} is a lone value; "
                "if this is one row that holds a list, put it in a list of rows"
            )
        if len(column) != len(columns[0]):
            raise InvalidArgumentError(
                f"the columns are ragged: {name!r} has {len(column):,} values, "
                f"where {names[0]!r} has {len(columns[0]):,}"
            )
        key = column_name(name)
        try:
            converted += _converted(key, column) if may_nest else [(key, _array(column))]
        except (TypeError, ValueError, NotImplementedError) as error:
            raise InvalidArgumentError(f"column {name!r}: {error}") from None
    if len(by_name := dict(converted)) < len(converted):
        name, uses = Counter(name for name, _ in converted).most_common(1)[0]
        raise InvalidArgumentError(f"the rows have {uses} columns named {name!r}")
    return by_name


def _converted(name: str, column: Any) -> list[tuple[str, Any]]:
    """Nesting is looked for only once a column has failed, so that flat rows pay nothing."""
    try:
        return [(name, _from_pandas(column) if hasattr(column, "iloc") else _array(column))]
    except TypeError:
        if hasattr(column, "to_arrow"):
            column = column.to_arrow()
        if isinstance(column, Mapping | Set):
            raise
        if not hasattr(column, "to_pylist"):
            column = list(column)
        elif not nesting.is_nested_type(column.type):
            raise
    return [(key, _array(part)) for key, part in nesting.flat_columns(name, column)]


def _from_pandas(series: Any) -> Any:
    if series.dtype == "category" and len(series.dtype.categories) < MAX_LABELS:
        labels = [label(value) or "" for value in series.dtype.categories.to_numpy()]
        codes = series.array.codes
        if codes.min(initial=0) < 0:
            labels, codes = ["", *labels], codes + 1
        return Coded(
            labels, codes.view(np.uint8) if codes.itemsize == 1 else codes.astype(np.uint8)
        )
    import pyarrow as pa

    if series.dtype == "category" and series.dtype.categories.dtype.name in ("object", "interval"):
        series = series.astype(object)  # Arrow holds neither mixed types nor intervals as cells
    return _array(series.tolist() if series.dtype == object else pa.array(series))


def _array(column: Any) -> Any:
    if isinstance(column, Coded):
        return column
    import pyarrow as pa

    if isinstance(column, Mapping | Set):
        raise TypeError(f"a column is a list of values in row order, not a {type(column).__name__}")
    if hasattr(column, "to_arrow"):
        column = column.to_arrow()
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return pa.array(column)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        return to_array(column if isinstance(column, list | tuple) else list(column))
    if not is_readable(kind := usual_type(column.type)):
        raise TypeError(f"a cell holds text, a number, a boolean or a time, not {kind}")
    return column if kind == column.type else column.cast(kind)
