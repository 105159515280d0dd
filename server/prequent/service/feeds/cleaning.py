"""Clean cells as a file's are cleaned, but so that it does not matter which rows came together.

A file's cleaner goes by what a block of a column holds. Here each row goes by what its column has
held up to that row, which is stored with the feed's position.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.tabular import Batch, Layout
from prequent.tabular.cells import tidied
from prequent.tabular.dates import sure_dates
from prequent.tabular.numbers import Numerals, are_gaps, are_mostly
from prequent.tabular.texts import Distinct, Mask, mask

Shown = dict[str, Sequence[Any]]
"""For each column its first unit, and then how many of its cells have had each trait."""

TRAITS = 6
_TIDY, _DATE, _BY_POINT, _BY_COMMA = range(4)


def cleaned(
    batch: Batch,
    layout: Layout,
    states: Mapping[str, Collection[str]],
    numeric: Collection[str],
    shown: Shown,
) -> dict[str, Any]:
    """`shown` is brought up to date. Only a layout with a delimiter has its numbers rewritten."""
    cells = Distinct(batch, list(batch.columns), states)
    values = pc.if_else(cells.is_state, cells.written, tidied(cells.written))
    in_iso, is_date = sure_dates(values, layout.dates)
    numerals = Numerals(values if layout.delimiter else pa.nulls(len(values), pa.string()))
    is_number, is_gap = numerals.is_number, are_gaps(values)
    forms = pa.concat_arrays([values, in_iso, *numerals.under_each_mark()])
    is_filled = mask(values.is_valid()) & ~is_gap
    marks = (numerals.is_amount, numerals.shows_point, numerals.shows_comma)
    traits = np.array([is_filled, is_date, is_number, *marks])

    columns = {}
    for column, name in enumerate(cells.names):
        places = cells.places(column)
        at = places[is_there := places >= 0]
        unit, before = shown.get(name, ("", [0] * TRAITS))
        counts = np.column_stack([before, traits[:, at]]).cumsum(axis=1)
        filled, dates, numbers, amounts, points, commas = counts[:, 1:]
        is_free = ~cells.is_state[at] & ~cells.is_literal[column]
        is_binned = name in numeric

        among_numbers = is_free & (are_mostly(numbers, filled) | is_binned) & bool(layout.delimiter)
        among_amounts = among_numbers & ((amounts > 0) | is_binned)
        is_read = among_numbers & is_number[at]
        is_read &= among_amounts | cells.has_negatives[column] | ~numerals.may_be_code[at]
        if not layout.decimal and layout.delimiter != ",":
            is_read &= (points != commas) | ~numerals.has_comma[at]
        if (has_unit := is_read & numerals.has_unit[at]).any():
            units = numerals.units.take(at)
            unit = unit or units[int(has_unit.argmax())].as_py()
            is_read &= ~has_unit | mask(pc.equal(units, unit))
        uses_comma: Mask | bool = layout.decimal == "comma" if layout.decimal else commas > points

        form = np.select(
            [is_read & uses_comma, is_read, is_free & is_date[at] & (2 * dates >= filled)],
            [_BY_COMMA, _BY_POINT, _DATE],
            _TIDY,
        )
        places[is_there] = np.where(among_amounts & is_gap[at], -1, form * len(values) + at)
        columns[name] = forms.take(pa.array(places, mask=places < 0))
        shown[name] = unit, counts[:, -1].tolist()
    return columns
