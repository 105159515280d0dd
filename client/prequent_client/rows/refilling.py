"""Write filled cells into a copy of the caller's rows, keeping their kind and their types."""

import datetime
import decimal
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent_client.rows import frames, streams
from prequent_client.rows.values import from_array, label, plain, spelling

_TRUTHS = {"true": True, "false": False}
_UNTYPED = ("float64", "object")
"""What pandas makes of a column with no values."""


@dataclass(frozen=True)
class Fills:
    """One column's filled cells, in row order."""

    rows: NDArray[np.int64]
    values: NDArray[Any]
    """Numbers, or else positions in `states`."""
    states: Sequence[str] | None

    def like(self, example: object, categories: Sequence[object] = ()) -> NDArray[Any]:
        """The values in the type of one that the column holds, if any, or as its categories."""
        states, codes = self.states, self.values
        if states is None:
            if not categories and (example is None or isinstance(example, float | np.floating)):
                return self.values
            numbers, codes = np.unique(self.values, return_inverse=True)
            states = [str(label(number)) for number in numbers]
        example = _example(states) if example is None else example
        exact = {label(category) or "": category for category in categories}
        others = exact.keys() - states  # where 3.1 and 3.10 are both states, neither is the other
        spelled = {spelling(text): category for text, category in exact.items() if text in others}
        table = [exact.get(s, spelled.get(spelling(s), _as(s, example))) for s in states]
        return np.array(table, object).take(codes)


def _example(states: Sequence[str]) -> object:
    """What a column with no values holds: "007" is text, but "7" a number."""
    if set(states) <= _TRUTHS.keys():
        return True
    with suppress(ValueError):
        if all(label(float(state)) == state and math.isfinite(float(state)) for state in states):
            return 0 if all(float(state).is_integer() for state in states) else 0.0
    return ""


def _as(state: str, example: object) -> object:
    """The state in the example's type, or as text if it has no such form."""
    with suppress(ValueError, KeyError, ArithmeticError):
        if isinstance(example, bool | np.bool_):
            return _TRUTHS[spelling(state)]
        if isinstance(example, int | np.integer):
            return int(whole) if (whole := spelling(state)).lstrip("-").isdigit() else float(state)
        if isinstance(example, float | np.floating):
            return float(state)
        if isinstance(example, decimal.Decimal):
            return decimal.Decimal(state)
        if isinstance(example, datetime.date | datetime.time):
            return type(example).fromisoformat(state)
    return state


def _first(values: Iterable[object]) -> object:
    """The first value that is not blank, or None."""
    return next((value for value in values if plain(value) not in (None, "")), None)


def readable_twice(rows: Any) -> Any:
    """The rows themselves, or what a generator or a stream of Arrow batches holds."""
    if streams.is_stream(rows):
        return streams.whole(rows)
    if isinstance(rows, Mapping) or hasattr(rows, "columns"):
        return rows
    if (records := frames.as_records(rows)) is not None:
        return records
    import pyarrow as pa

    with suppress(TypeError, ValueError):  # what is no table is refused later, as in any call
        return pa.table(rows)
    return rows


def refilled(rows: Any, size: int, fills: Mapping[str, Fills]) -> Any:
    """A column that the rows lack is added after the others."""
    if (records := frames.as_records(rows)) is not None:
        filled = _records(records, fills)
        return filled[0] if isinstance(rows, Mapping) else filled
    if isinstance(rows, Mapping):
        columns, keys = dict(rows), _keys(rows)
        for name, column_fills in fills.items():
            key = keys.get(name, name)
            columns[key] = _column(columns.get(key, [None] * size), column_fills)
        return columns
    if hasattr(rows, "iloc"):
        frame, keys = rows.copy(), _keys(rows.columns)
        for name, column_fills in fills.items():
            if (key := keys.get(name, name)) not in frame.columns:
                frame[key] = None
            frame[key] = _pandas(frame[key], column_fills)
        return frame
    if hasattr(rows, "with_columns"):
        import polars as pl

        absent = pl.Series([None] * size)
        return rows.with_columns(
            _polars(rows.get_column(name, default=absent), column_fills).alias(name)
            for name, column_fills in fills.items()
        )
    import pyarrow as pa

    table = rows if isinstance(rows, pa.Table | pa.RecordBatch) else pa.table(rows)
    for name, column_fills in fills.items():
        if (place := table.schema.get_field_index(name)) < 0:
            table = table.append_column(name, _arrow(pa.nulls(size), column_fills))
        else:
            column = _arrow(table.column(place), column_fills)
            table = table.set_column(place, table.field(place).with_type(column.type), column)
    return table


def _keys(names: Iterable[object]) -> dict[str, Any]:
    return {frames.column_name(name): name for name in names}


def _records(records: Sequence[frames.Record], fills: Mapping[str, Fills]) -> list[dict[str, Any]]:
    copies, keys = list(map(dict, records)), _keys(frames.column_names(records))
    for name, column_fills in fills.items():
        key = keys.get(name, name)
        values = column_fills.like(_first(record.get(key) for record in records)).tolist()
        for row, value in zip(column_fills.rows.tolist(), values, strict=True):
            copies[row][key] = value
    return copies


def _column(column: Any, fills: Fills) -> Any:
    if hasattr(column, "iloc"):
        return _pandas(column, fills)
    if hasattr(column, "to_arrow"):
        return _polars(column, fills)
    if hasattr(column, "null_count"):
        return _arrow(column, fills)
    values = fills.like(_first(column))
    filled = np.fromiter(column, object, len(column))
    filled[fills.rows] = values
    if not isinstance(column, np.ndarray):
        return filled.tolist()
    if column.dtype.kind == "f" and not any(
        isinstance(value, str) for value in set(values.tolist())
    ):
        return filled.astype(column.dtype)
    return filled.astype(str) if column.dtype.kind == "U" else filled


def _pandas(series: Any, fills: Fills) -> Any:
    import pandas as pd

    if series.dtype == "category":
        categories = series.cat.categories.tolist()
        values = pd.Series(fills.like(_first(categories), categories))
        new = values[~values.isin(series.cat.categories)].unique().tolist()
        filled = series.cat.add_categories(new) if new else series.copy()
    else:
        values = pd.Series(fills.like(_first(series.dropna()))).infer_objects()
        if len(values) == len(series) and series.dtype.name in _UNTYPED:
            return values.set_axis(series.index).rename(series.name)
        filled = series.astype(_pandas_type(series, values))
        values = values.astype(filled.dtype)
    array = filled.array.copy()
    array[fills.rows] = values.to_numpy()
    return pd.Series(array, series.index, filled.dtype, series.name)


def _pandas_type(series: Any, values: Any) -> Any:
    """The column's own type if it can hold the values, or else the nearest that can."""
    kind = series.dtype.kind
    if series.dtype.name in _UNTYPED and values.dtype.kind not in "if":
        return object
    with suppress(TypeError, ValueError, OverflowError):
        if (values.astype(series.dtype) == values).all() or kind in "fO":
            return series.dtype
    return "Float64" if kind in "iu" and values.dtype.kind in "if" else object


def _polars(series: Any, fills: Fills) -> Any:
    import polars as pl

    if series.dtype not in (pl.Enum, pl.Categorical):
        return pl.Series(series.name, _arrow(series.to_arrow(), fills))
    filled = pl.Series(series.name, _arrow(series.cast(pl.String).to_arrow(), fills))
    if series.dtype == pl.Categorical:
        return filled.cast(series.dtype)
    known = [*series.dtype.categories, *filled.drop_nulls().unique(maintain_order=True)]
    return filled.cast(pl.Enum(list(dict.fromkeys(known))))


def _arrow(column: Any, fills: Fills) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([_arrow(column.combine_chunks(), fills)])
    if pa.types.is_dictionary(kind := column.type):
        filled = _arrow(column.dictionary_decode(), fills)
        labels = pc.unique(pa.concat_arrays([column.dictionary.cast(filled.type), filled]))
        indices = pc.index_in(filled, labels := labels.drop_null())
        with suppress(pa.ArrowInvalid):
            indices = indices.cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(indices, labels, ordered=kind.ordered)
    if pa.types.is_string_view(kind):
        return _arrow(column.cast(pa.large_string()), fills).cast(kind)
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    values = fills.like("" if is_text else _first(from_array(pc.drop_null(column)[:1])))
    try:
        given = pa.array(values)
    except (pa.ArrowException, OverflowError):  # numbers among text
        given = pa.array(list(map(label, values)))
    if pa.types.is_decimal(kind) and fills.states is None:
        given = pc.round(pa.array(fills.values), kind.scale)
    is_filled = np.zeros(len(column), np.bool_)
    is_filled[fills.rows] = True
    # The column keeps its type if that can hold the values.
    is_number = pa.types.is_floating(given.type)
    for wider in (given.type if pa.types.is_null(kind) else kind, pa.float64())[: 1 + is_number]:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return pc.replace_with_mask(column.cast(wider), is_filled, given.cast(wider))
    return pc.replace_with_mask(column.cast(pa.string()), is_filled, given.cast(pa.string()))
