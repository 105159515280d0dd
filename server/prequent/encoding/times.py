"""Event time."""

import datetime
import math
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.encoding.batch import Column, distinct, read_texts
from prequent.encoding.columns import parsed, to_number
from prequent.network.compiled import Floats

_EPOCH = datetime.datetime(1970, 1, 1)
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_ZONE = r"(Z|[-+]\d\d:\d\d)"
_PLAIN_ISO = rf"^[12]\d{{3}}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?{_ZONE}?)?$"


def read_times(name: str, column: Column) -> Floats:
    """Each row's instant and its own wall clock, as two rows of seconds since 1970.

    A time is a timestamp, a date, ISO 8601 text or a number of seconds. Anything else gives NaN.
    """
    kind = getattr(column, "type", pa.null())
    if pa.types.is_timestamp(kind):
        with suppress(pa.ArrowInvalid):
            stamps = column.cast(pa.timestamp("us", kind.tz), safe=False)
            return _in_range(_seconds((stamps, pc.local_timestamp(stamps))))
    if (found := read_texts(column, _in_one_call)) is not None:
        return found
    labels, positions = distinct(name, column)
    return np.array(list(map(_read, labels))).reshape(-1, 2).T[:, positions]


def _in_one_call(texts: Column) -> Floats | None:
    """What `_read` gives, if all the texts are numbers, or plain ISO 8601 with or without zones."""
    if (seconds := parsed(texts)) is not None:
        return _in_range(np.array([seconds, seconds]))
    if pc.match_substring_regex(texts, _PLAIN_ISO).false_count:
        return None
    clocks = pc.replace_substring_regex(texts, f"{_ZONE}$", "")
    zone = None if clocks.equals(texts) else "UTC"
    with suppress(pa.ArrowInvalid):
        stamps = texts.cast(pa.timestamp("us", zone)), clocks.cast(pa.timestamp("us"))
        return _seconds(stamps)
    return None


def _in_range(seconds: Floats) -> Floats:
    return np.where((seconds >= _YEAR_1) & (seconds < _YEAR_10000), seconds, np.nan)


def _seconds(stamps: tuple[Column, Column]) -> Floats:
    micros: Floats = np.array([np.asarray(own.cast(pa.int64())) for own in stamps], np.float64)
    return micros / 1e6


def _read(text: str | None) -> tuple[float, float]:
    if (number := to_number(text)) is not None:
        return (number, number) if _YEAR_1 <= number < _YEAR_10000 else (math.nan, math.nan)
    try:
        time = datetime.datetime.fromisoformat((text or "").strip())
    except ValueError:
        return math.nan, math.nan
    micro = datetime.timedelta(microseconds=1)
    clock = time.replace(tzinfo=None) - _EPOCH
    return (clock - (time.utcoffset() or 0 * micro)) // micro / 1e6, clock // micro / 1e6
