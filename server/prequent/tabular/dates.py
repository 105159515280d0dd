"""Dates as people write them, turned into ISO 8601.

Month names are English. With dots the day comes first, unless the user gives another order. A time
may follow, with AM or PM, and UTC or an offset.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.tabular.layout import DATE_ORDERS
from prequent.tabular.texts import Mask, matches

_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = [month[:3] for month in _MONTHS.split()]
_MONTH = f"(?:{'|'.join([*_MONTHS.split(), 'sept', *_SHORT_MONTHS])})"
_YEAR = r"(?:\d{4}|\d\d)"
# With dots, more digits are asked for, since 1.2.10 is a version.
_DAY = "|".join(
    [
        rf"\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d",
        r"\d{4}/\d\d?/\d\d?|\d{4}-\d\d?-\d\d?|\d{4}\.\d\d\.\d\d",
        rf"\d\d?\.?[-/ ]{_MONTH}\.?,?[-/ ]{_YEAR}|{_MONTH}\.? \d\d?,? \d{{4}}",
    ]
)
_CLOCK = (
    r"(?:,?[ T](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r"(?:[ \x{202F}]?(?P<half>[AP])M)?(?: ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?$"
)
DATE = rf"(?i)^(?:{_DAY}){_CLOCK}"
_PARTS = rf"(?i)^(?P<first>\w+)(?P<gap>\W+)(?P<second>\w+)\W+(?P<third>\d+){_CLOCK}"
ISO = r"^\d{4}-\d\d-\d\d([ T]\d\d:[\d:.]+(Z|[-+][\d:]+)?)?$"
VERSION = r"^\d\d\.\d\d\.\d\d$"
# Not `sales_per_day`, `response_time` or `year_to_date`, whose numbers may look like serial dates.
DATE_NAME = re.compile(
    r"(?i:^(day|when|time)$|_(at|on)$"
    r"|(^|[\W_])(?<!to.)(date|datum|fecha|date.?time|time.?stamp)($|[\W_]))|[a-z](?<!To)Date"
)
SERIAL = r"^[34]\d{4}([.,]\d+)?$"
"""A spreadsheet's count of days, for 1982 to 2036."""
_SERIAL_ZERO = np.datetime64("1899-12-30", "s")
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = range(len(DATE_ORDERS))
_FIRST_YEAR = 1969
"""Two digits stand for a year from this one on, as in POSIX."""

Days = NDArray[np.datetime64]


class WrittenDates:
    """Texts that match DATE. `given` is the order that the user named, among DATE_ORDERS."""

    def __init__(self, texts: Any, given: int | None) -> None:
        self._parts = pc.extract_regex(texts, _PARTS)
        self.days, self.is_open = _readings(self._parts, given)

    def in_iso(self, days: Days, where: Mask) -> Any:
        """The chosen texts, given the day that each stands for."""
        return _spelled(days, self._parts.filter(where))


def from_serials(texts: Any) -> Any:
    """To the second, as a spreadsheet seldom saves more digits."""
    days = np.asarray(pc.replace_substring(texts, ",", ".").cast(pa.float64()))
    times = _SERIAL_ZERO + np.round(days * 86_400).astype("timedelta64[s]")
    spelled = pa.array(times).cast(pa.string())
    return pc.if_else(pc.ascii_is_decimal(texts), pc.utf8_slice_codeunits(spelled, 0, 10), spelled)


def _readings(parts: Any, given: int | None) -> tuple[Days, Mask]:
    """Each date under each order, and whether its spelling leaves the order open."""
    texts = [parts.field(name) for name in ("first", "second", "third")]
    first, second, third = map(_number, texts)
    is_short = ~matches(texts[2], r"\d{4}")
    year = np.where(is_short, _with_century(third), third)
    leads_with_year = matches(texts[0], r"\d{4}")
    days = np.array(
        [
            _day(year, second, first),
            _day(year, first, second),
            _day(np.where(leads_with_year, first, _with_century(first)), second, third),
        ]
    )
    fixed = np.select(
        [
            leads_with_year,
            matches(texts[0], r"\D"),
            matches(texts[1], r"\D") | (matches(parts.field("gap"), r"\.") & (given is None)),
        ],
        [_YEAR_FIRST, _MONTH_FIRST, _DAY_FIRST],
        -1,
    )
    is_open = fixed < 0
    days[:, ~is_open] = days[fixed[~is_open], np.flatnonzero(~is_open)]
    if given != _YEAR_FIRST:
        # Unasked, only 24-01-31 may begin with its year.
        days[_YEAR_FIRST, is_open & ~matches(parts.field("gap"), "-")] = "NaT"
    return days, is_open


def _number(texts: Any) -> NDArray[np.int64]:
    """Of digits, or of a month's name. Empty text is 0."""
    month = pc.index_in(
        pc.ascii_lower(pc.utf8_slice_codeunits(texts, 0, 3)), pa.array(_SHORT_MONTHS)
    )
    digits = pc.if_else(pc.ascii_is_decimal(texts), texts, "0").cast(pa.int64())
    return np.asarray(pc.coalesce(pc.add(month, 1), digits), np.int64)


def _with_century(years: NDArray[np.int64]) -> NDArray[np.int64]:
    return (years - _FIRST_YEAR) % 100 + _FIRST_YEAR


def _day(year: NDArray[np.int64], month: NDArray[np.int64], day: NDArray[np.int64]) -> Days:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (year > 0) & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    return np.where(exists, days, np.datetime64("NaT", "D"))


def _spelled(days: Days, parts: Any) -> Any:
    hour, half = _number(parts.field("hour")), pc.ascii_upper(parts.field("half"))
    hour = np.where(matches(half, "."), hour % 12 + 12 * matches(half, "P"), hour)
    clock = pc.binary_join_element_wise(
        " ",
        pc.utf8_lpad(pa.array(hour).cast(pa.string()), 2, "0"),
        parts.field("rest"),
        pc.replace_substring_regex(parts.field("zone"), "(?i)^(z|utc|gmt)$", "Z"),
        "",
    )
    clock = pc.if_else(matches(parts.field("hour"), "."), clock, "")
    return pc.binary_join_element_wise(pa.array(days).cast(pa.string()), clock, "")
