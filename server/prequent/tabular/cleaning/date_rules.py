"""Which cells are dates, and in which order they give the day, the month and the year."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent.tabular.cleaning.cells import Cells
from prequent.tabular.cleaning.habits import FITTING_ORDERS, SETTLED_ORDERS, Trait
from prequent.tabular.cleaning.remarks import Doubt, Remarks
from prequent.tabular.dates import (
    DATE,
    DATE_NAME,
    ISO,
    SERIAL,
    VERSION,
    Days,
    WrittenDates,
    from_serials,
)
from prequent.tabular.layout import DATE_ORDERS, Layout
from prequent.tabular.numbers import are_mostly
from prequent.tabular.texts import Mask, changed, matches

_UNCLEAR = "the date {} has no clear order of day and month"
_MISFIT = "does not fit the column's order of day and month; --dates sets that"
_VERSION = "is read as a date; a model's `--column NAME=category` keeps it as a version"
_SERIAL = "is read as a spreadsheet's date; a model's `--column NAME=number` keeps it as a number"


def with_iso_dates(cells: Cells, values: Any, layout: Layout, remarks: Remarks) -> Any:
    """Rewrite the columns that are at least half dates."""
    values = _without_serials(cells, values, remarks)
    is_date = matches(cells.distinct, DATE)[cells.at] & ~cells.is_literal
    if not is_date.any():
        return values
    is_odd = is_date & ~matches(cells.distinct, ISO)[cells.at] & ~cells.is_state
    if not is_odd.any():
        cells.seen(Trait.DATE, is_date)
        return values

    given = DATE_ORDERS.index(layout.dates) if layout.dates else None
    written = WrittenDates(cells.values.filter(is_odd), given)
    days = np.full((len(DATE_ORDERS), len(values)), "NaT", "datetime64[D]")
    is_open = np.zeros(len(values), np.bool_)
    days[:, is_odd], is_open[is_odd] = written.days, written.is_open
    is_possible = np.asarray(~np.isnat(days).all(axis=0))
    is_possible &= 2 * cells.seen(Trait.DATE, is_date & (is_possible | ~is_odd)) >= cells.filled
    if given is None:
        orders, is_unclear = _orders(cells, days, is_open & is_possible, remarks)
        is_possible &= ~is_unclear
    else:
        orders = np.full(len(values), given)
    chosen = days[orders, np.arange(len(values))]
    is_read = is_possible & ~np.isnat(chosen)
    remarks.once(cells, is_possible & ~is_read, _MISFIT)
    if given is None:
        remarks.once(cells, is_read & matches(cells.values, VERSION), _VERSION)
    return changed(values, is_read, lambda _: written.in_iso(chosen[is_read], is_read[is_odd]))


def _orders(
    cells: Cells, days: Days, is_open: Mask, remarks: Remarks
) -> tuple[NDArray[np.intp], Mask]:
    """The order that most of a column's dates fit, or else the one that other columns have shown.

    Also gives the dates that read differently under the orders that are left.
    """
    fits = ~np.isnat(days) & is_open
    fitting = np.array([cells.seen(*pair) for pair in zip(FITTING_ORDERS, fits, strict=True)])
    is_likely = fitting == fitting.max(axis=0)
    settles = is_likely & is_open & (is_likely.sum(axis=0) == 1)
    settled = [cells.seen_anywhere(*pair) for pair in zip(SETTLED_ORDERS, settles, strict=True)]
    is_shown = is_likely & (np.array(settled) > 0)
    is_likely = np.where(is_shown.sum(axis=0) == 1, is_shown, is_likely)

    orders = is_likely.argmax(axis=0)
    differs = is_likely & (days != days[orders, np.arange(len(orders))])
    is_unclear = is_open & (is_likely.sum(axis=0) > 1) & differs.any(axis=0)
    choices = np.compress(is_likely[:, is_unclear.argmax()], DATE_ORDERS).tolist()
    remarks.refuse(cells, is_unclear, Doubt(_UNCLEAR, "dates", choices))
    return orders, is_unclear


def _without_serials(cells: Cells, values: Any, remarks: Remarks) -> Any:
    """Counts of days are dates if their column is named so, and holds little else."""
    is_named = [bool(DATE_NAME.search(name)) for name in cells.names]
    if not any(is_named):
        return values
    is_serial = cells.spread(is_named) & ~cells.is_literal & ~cells.is_numeric
    is_serial[is_serial] = matches(values.filter(is_serial), SERIAL)
    is_serial &= are_mostly(cells.seen(Trait.SERIAL, is_serial), cells.filled)
    remarks.once(cells, is_serial, _SERIAL)
    return changed(values, is_serial, from_serials)
