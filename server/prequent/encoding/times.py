"""Read event times."""

import datetime
import math
import re
from contextlib import suppress
from enum import StrEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.encoding.batch import Column, distinct, read_texts
from prequent.encoding.columns import as_floats, to_number
from prequent.network.compiled import Floats

DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1)
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_UNIT_STARTS = _YEAR_10000 * np.array([1e0, 1e3, 1e6])
_UNITS = np.array([1e0, 1e3, 1e6, 1e9])
_SERIAL_OF_1970 = 25_569
_ZONE = r"(Z|[-+]\d\d:\d\d)"
_PLAIN_ISO = rf"^[12]\d{{3}}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?{_ZONE}?)?$"
_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r"\s?(?P<half>[AP]M)?",
    re.ASCII | re.IGNORECASE,
)


class DateNumbers(StrEnum):
    """What a number means in a column of times. The values are stored."""

    EPOCH = "epoch"
    """Since 1970, in the longest of s, ms, µs and ns that puts it before the year 10000."""
    SERIAL = "serial"
    """A spreadsheet's days since 30 December 1899."""
    YYYYMMDD = "yyyymmdd"


def read_times(name: str, column: Column, numbers: DateNumbers = DateNumbers.EPOCH) -> Floats:
    """Each row's instant and its own wall clock, as two rows of seconds since 1970.

    A time is a timestamp, a date, ISO 8601 text or a number. One without a zone is in UTC.
    Anything else gives NaN, and so does a time outside the years 1 to 9999.
    """
    kind = getattr(column, "type", pa.null())
    if pa.types.is_timestamp(kind):
        with suppress(pa.ArrowInvalid):
            stamps = column.cast(pa.timestamp("us", kind.tz), safe=False)
            return _in_range(_seconds((stamps, pc.local_timestamp(stamps))))
    if (values := as_floats(column)) is not None:
        return np.tile(from_numbers(values, numbers), (2, 1))
    if (found := read_texts(column, _from_plain_iso)) is not None:
        return found
    labels, positions = distinct(name, column)
    read = np.array(list(map(partial(_read, numbers), labels))).reshape(-1, 2)
    return np.asarray(read.T[:, positions])


def read_times_of_day(name: str, column: Column) -> Floats:
    """Seconds since midnight, or NaN, from the likes of 18:30, 18.30.00, 6:30 PM and 18."""
    labels, positions = distinct(name, column)
    seconds = np.array(list(map(_read_time_of_day, labels)), np.float64)
    return np.asarray(seconds[positions])


def from_numbers(values: Floats, meaning: DateNumbers) -> Floats:
    """Seconds since 1970, or NaN."""
    if meaning is DateNumbers.SERIAL:
        # To the second, as a spreadsheet seldom saves more digits.
        return _in_range(np.round((values.clip(-1e9, 1e9) - _SERIAL_OF_1970) * DAY))
    if meaning is DateNumbers.YYYYMMDD:
        days, positions = np.unique(values, return_inverse=True)
        return np.array([_read_iso(f"{day:.9g}")[0] for day in days], np.float64)[positions]
    return _in_range(values / _UNITS[np.searchsorted(_UNIT_STARTS, values, "right")])


def on_own_clock(seconds: float, utc_offset: float) -> datetime.datetime | None:
    """An instant in a zone that is so many seconds ahead of UTC. None if no calendar has it."""
    if not _YEAR_1 <= seconds + utc_offset < _YEAR_10000:
        return None
    zone = datetime.timezone(datetime.timedelta(seconds=utc_offset))
    return (_EPOCH + datetime.timedelta(seconds=seconds + utc_offset)).replace(tzinfo=zone)


def _from_plain_iso(texts: Column) -> Floats | None:
    """What `_read_iso` gives, if all the texts are plain ISO 8601 with or without zones."""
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
    micros: Floats = np.array([np.asarray(each.cast(pa.int64())) for each in stamps], np.float64)
    return micros / 1e6


def _read(numbers: DateNumbers, text: str | None) -> tuple[float, float]:
    if (number := to_number(text)) is None:
        return _read_iso(text or "")
    if numbers is not DateNumbers.EPOCH or not _YEAR_1 <= number < _YEAR_10000:
        number = float(from_numbers(np.array([number]), numbers)[0])
    return number, number


def _read_time_of_day(text: str | None) -> float:
    if (hours := to_number(text)) is not None:
        return 3600 * hours if 0 <= hours <= 24 else math.nan
    if not (parts := _TIME_OF_DAY.fullmatch((text or "").strip())) or int(parts["hour"]) > 24:
        return math.nan
    hour = int(parts["hour"])
    if half := parts["half"]:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    return 3600 * hour + 60 * int(parts["minute"] or 0) + float(parts["second"] or 0)


def _read_iso(text: str) -> tuple[float, float]:
    try:
        time = datetime.datetime.fromisoformat(text.strip())
    except ValueError:
        return math.nan, math.nan
    micro = datetime.timedelta(microseconds=1)
    clock = time.replace(tzinfo=None) - _EPOCH
    return (clock - (time.utcoffset() or 0 * micro)) // micro / 1e6, clock // micro / 1e6
