"""Dates as people write them, turned into ISO 8601."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.errors import InvalidInput
from prequent.tabular.layout import DATE_ORDERS
from prequent.tabular.texts import Distinct, Mask, Remarks, changed, mask, matches

if TYPE_CHECKING:
    from prequent.tabular.source import Source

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
_DATE = rf"(?i)^(?:{_DAY}){_CLOCK}"
_PARTS = rf"(?i)^(?P<first>\w+)(?P<gap>\W+)(?P<second>\w+)\W+(?P<third>\d+){_CLOCK}"
_ISO = r"^\d{4}-\d\d-\d\d([ T]\d\d:[\d:.]+(Z|[-+][\d:]+)?)?$"
_VERSION = r"^\d\d\.\d\d\.\d\d$"
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datum|datetime|timestamp|day|when)($|[\W_])")
_SERIAL = r"^[34]\d{4}([.,]\d+)?$"
"""A spreadsheet's count of days, for 1982 to 2036."""
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = range(len(DATE_ORDERS))
_FIRST_YEAR = 1969
"""Two digits stand for a year from this one on, as in POSIX."""

_Days = NDArray[np.datetime64]


class Dates:
    """Remembers the order of day and month that each column of one file has shown."""

    def __init__(self, source: "Source") -> None:
        self._source = source
        self._given = DATE_ORDERS.index(source.layout.dates) if source.layout.dates else None
        self._orders: dict[str, int] = {}
        self._remarks = Remarks(source)

    def in_iso(self, cells: Distinct, values: Any) -> Any:
        """Rewrite the columns that are mostly dates."""
        self._note_serials(cells, values)
        is_date = matches(values, _DATE) & ~cells.is_literal[cells.owner]
        if not is_date.any():
            return values
        is_odd = is_date & ~matches(values, _ISO) & ~cells.is_state
        if not is_odd.any():
            return values
        days = np.full((len(DATE_ORDERS), len(values)), "NaT", "datetime64[D]")
        is_open = np.zeros(len(values), np.bool_)
        parts = pc.extract_regex(values.filter(is_odd), _PARTS)
        days[:, is_odd], is_open[is_odd] = _readings(parts, self._given)
        fits = ~np.isnat(days)
        is_possible = np.asarray(fits.any(axis=0))
        dates = cells.count(is_date & (is_possible | ~is_odd))
        counts = (2 * dates > cells.count(mask(values.is_valid()))) | cells.among(self._orders)
        is_possible &= counts[cells.owner]
        orders = self._choose_orders(cells, days, is_open & is_possible)
        chosen = days[orders[cells.owner], np.arange(len(values))]
        is_read = is_possible & ~np.isnat(chosen)
        remark = "does not fit the column's order of day and month; --dates sets that"
        self._remarks.once(cells, is_possible & ~is_read, remark)
        if self._given is None:
            remark = "is read as a date; a model's `--column NAME=category` keeps it as a version"
            self._remarks.once(cells, is_read & matches(values, _VERSION), remark)
        return changed(
            values, is_read, lambda _: _spelled(chosen[is_read], parts.filter(is_read[is_odd]))
        )

    def _note_serials(self, cells: Distinct, values: Any) -> None:
        if names := set(filter(_DATE_NAME.search, cells.names)):
            is_serial = matches(values, _SERIAL)
            are_all = cells.among(names) & (cells.count(mask(values.is_valid()) & ~is_serial) == 0)
            remark = "is read as a number; if it is a spreadsheet's date, save it formatted as one"
            self._remarks.once(cells, is_serial & are_all[cells.owner], remark)

    def _choose_orders(self, cells: Distinct, days: _Days, is_open: Mask) -> NDArray[np.intp]:
        """Each column's order: the one that most of its dates fit, or else the other columns'."""
        orders = np.full(len(cells.names), self._given or 0)
        if self._given is not None:
            return orders
        fitting = np.array([cells.count(is_open & ~np.isnat(own)) for own in days])
        best = {at: np.flatnonzero(own == own.max()) for at, own in enumerate(fitting.T)}
        for column, name in cells.having(is_open):
            if len(best[column]) == 1:
                self._orders.setdefault(name, int(best[column][0]))
        for column, name in cells.having(is_open):
            likely = best[column].tolist()
            shown = [order for order in likely if order in self._orders.values()]
            if name not in self._orders and len(shown) != 1:
                differs = (days[likely] != days[likely[0]]).any(axis=0)
                self._refuse(cells, column, is_open & differs & (cells.owner == column), likely)
            orders[column] = self._orders.get(name, (shown or likely)[0])
        return orders

    def _refuse(self, cells: Distinct, column: int, is_doubtful: Mask, likely: list[int]) -> None:
        if is_doubtful.any():
            line, value = cells.first(column, is_doubtful)
            cures = " or ".join(f"--dates {DATE_ORDERS[order]}" for order in likely)
            raise InvalidInput(
                f"cannot read {self._source.name}: on {self._source.unit} {line:,}, the date "
                f"{value} has no clear order of day and month; pass {cures}"
            )


def sure_dates(values: Any, order: str | None) -> tuple[Any, Mask]:
    """The texts with ISO 8601 for each date that takes no guess, and which of them are dates."""
    is_iso = matches(values, _ISO)
    is_odd = matches(values, _DATE) & ~is_iso
    if order is None and is_odd.any():
        is_odd &= ~matches(values, _VERSION)
    if not is_odd.any():
        return values, is_iso
    given = DATE_ORDERS.index(order) if order else None
    parts = pc.extract_regex(values.filter(is_odd), _PARTS)
    readings, is_open = _readings(parts, given)
    days = readings[given or 0]
    is_sure = ~np.isnat(days) & (~is_open | (given is not None))
    is_odd[is_odd] = is_sure
    values = changed(values, is_odd, lambda _: _spelled(days[is_sure], parts.filter(is_sure)))
    return values, is_iso | is_odd


def _readings(parts: Any, given: int | None) -> tuple[_Days, Mask]:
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


def _day(year: NDArray[np.int64], month: NDArray[np.int64], day: NDArray[np.int64]) -> _Days:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (year > 0) & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    return np.where(exists, days, np.datetime64("NaT", "D"))


def _spelled(days: _Days, parts: Any) -> Any:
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
