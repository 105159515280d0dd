"""What a cell's value means. The client and the server share this, so that they always agree."""

import datetime
import decimal
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from prequent_client.rows.coded import Coded

UNREADABLE = (ValueError, OverflowError, LookupError)
"""What `from_array` raises for a value that Python cannot hold, such as a date past 9999."""

Plain = str | float | bool | None

_READABLE_TYPES = (
    "string large_string integer floating boolean null decimal timestamp date time duration"
)
_EXACT_INTEGERS = 2**53
_DECIMAL = re.compile(r"(-?(?:0|[1-9]\d*))\.(\d*)")


def plain(value: object) -> Plain:
    """The value as JSON would hold it. Every library's spelling of a blank becomes None."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, int):
        return float(value) if abs(value) <= _EXACT_INTEGERS else str(value)
    if isinstance(value, np.floating | decimal.Decimal):
        # Through text, so that a single-precision 0.1 stays 0.1.
        text = str(value)
        whole = spelling(text) if isinstance(value, decimal.Decimal) else text
        return plain(int(whole) if whole.lstrip("-").isdigit() else float(text))
    if isinstance(value, np.datetime64):
        return plain(value.astype("datetime64[us]").item())
    if isinstance(value, np.timedelta64):
        return plain(value.astype("timedelta64[us]").item())
    if isinstance(value, np.generic):
        return plain(value.item())
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ == "Interval":  # a bin from pandas.cut
        return str(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    raise TypeError(f"a cell holds text, a number, a boolean or a time, not {type(value).__name__}")


def label(value: object) -> str | None:
    """The value as text, or None for a blank: 1, 1.0 and "1" all give "1"."""
    value = plain(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return (
            str(int(value)) if value.is_integer() and abs(value) <= _EXACT_INTEGERS else repr(value)
        )
    return value


def spelling(text: str, *, is_version: bool = False) -> str:
    """What two labels share if they name one state: " 1.50" and "1.5", or "TRUE" and "true"."""
    text = text.strip()
    if match := _DECIMAL.fullmatch(text):
        if not (fraction := match[2].rstrip("0")):
            return match[1]
        return text if is_version else f"{match[1]}.{fraction}"
    return lowered if (lowered := text.lower()) in ("true", "false") else text


def to_array(values: Sequence[object]) -> Any:
    """An Arrow array that means the same as the values. A mixed column becomes their labels."""
    import pyarrow as pa

    with suppress(pa.ArrowTypeError, pa.ArrowInvalid, OverflowError):
        if values and type(values[0]) is str:
            return pa.array(values, pa.string())
        if (kinds := set(map(type, values)) - {type(None)}) in ({int}, {float}, {bool}):
            return pa.array(values, pa.from_numpy_dtype(kinds.pop()))
    return pa.array(list(map(label, values)), pa.string())


def from_array(array: Any) -> list[Any]:
    """A coded or Arrow column's values, in the forms that `plain` takes."""
    if isinstance(array, Coded):
        return [array.labels[position] or None for position in array.positions.tolist()]
    import pyarrow as pa

    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_floating(array.type):
        return list(np.asarray(array))
    if getattr(array.type, "unit", None) == "ns":
        # Python's times stop at microseconds.
        if pa.types.is_timestamp(array.type):
            coarser = pa.timestamp("us", array.type.tz)
        else:
            coarser = pa.time64("us") if pa.types.is_time(array.type) else pa.duration("us")
        array = array.cast(coarser, safe=False)
    return list(array.to_pylist())


def usual_type(kind: Any) -> Any:
    """The Arrow type to cast to, since few of Arrow's functions take its newest types."""
    import pyarrow as pa

    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, usual_type(kind.value_type), kind.ordered)
    if pa.types.is_decimal(kind) and kind.bit_width < 128:
        return pa.decimal128(kind.precision, kind.scale)
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def is_readable(kind: Any) -> bool:
    """Whether a column of this Arrow type holds text, numbers, booleans or times."""
    from pyarrow import types

    kind = kind.value_type if types.is_dictionary(kind) else kind
    return any(getattr(types, f"is_{name}")(kind) for name in _READABLE_TYPES.split())
