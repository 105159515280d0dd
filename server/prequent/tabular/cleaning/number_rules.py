"""Which cells are numbers, and which marks, signs and units they are written with."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from prequent.errors import quoted
from prequent.tabular.cleaning.cells import Cells
from prequent.tabular.cleaning.habits import Trait
from prequent.tabular.cleaning.remarks import Doubt, Remarks
from prequent.tabular.layout import Layout
from prequent.tabular.numbers import Numerals, are_mostly
from prequent.tabular.texts import Mask, blanked, mask, matches

_FEW_VALUES = 12
_LONGEST_NUMBER = 40
_LONG_BARE, _LONG_BARE_IF_BINNED = 1_000, 100
"""A unit that first comes after so many bare numbers is a change of type, and must be seen."""
_NEGATIVE = "is read as a negative number; a model's `--column NAME=category` keeps it as a code"
_KEPT = "is kept as a code; a model's `--column NAME=number` reads it as a negative number"
_COMMA = Doubt("the comma of {} may mark decimals or thousands", "decimal", ("comma", "point"))
_POINT = Doubt("the point of {} may mark decimals or thousands", "decimal", ("comma", "point"))


def with_plain_numbers(cells: Cells, layout: Layout, remarks: Remarks) -> Any:
    """Rewrite the columns that the model bins, or in which about nine cells in ten are numbers.

    A column holds measurements once it has shown a fraction, a currency, or over 12 numbers.
    There a dash is a blank, and (5) and 5- are negative. They are also negative beside a negative
    state, or beside nothing but plain numbers. Elsewhere they are codes, as is 10g beside 10.
    """
    numerals = Numerals(cells.distinct).take(cells.at)
    numbers = cells.seen(Trait.NUMBER, numerals.is_number)
    is_mostly = are_mostly(numbers, cells.filled)
    is_bare = numerals.is_number & ~numerals.may_be_code & ~numerals.has_unit
    has_bare = cells.seen(Trait.BARE_NUMBER, is_bare) > 0
    has_amounts = cells.seen(Trait.AMOUNT, numerals.is_amount) > 0
    has_many = _has_many(cells, numerals.is_number) & (has_bare | numerals.has_unit)
    shows_measurements = numerals.is_number & is_mostly & (has_amounts | has_many)
    is_measured = (cells.seen(Trait.MEASUREMENT, shows_measurements) > 0) | cells.is_numeric
    is_measured &= ~cells.is_literal
    is_number = numerals.is_number & (is_mostly | is_measured) & ~cells.is_literal

    may_hold_codes = ~is_measured & ~cells.has_negative_states
    has_signs = has_bare & (numbers == cells.filled)
    is_code = is_number & may_hold_codes & numerals.may_be_code & (numerals.has_point | ~has_signs)
    remarks.once(cells, is_code & ~numerals.has_point, _KEPT)
    is_number &= ~is_code & ~(may_hold_codes & numerals.has_unit & has_bare)
    is_number &= ~_with_a_late_unit(cells, is_bare, is_number & numerals.has_unit)
    is_number &= ~_in_other_units(cells, numerals.units, is_number & numerals.has_unit, remarks)

    uses_comma, is_unclear = _decimal_marks(cells, numerals, is_number, layout, remarks)
    values, is_read = numerals.plain(is_number & ~is_unclear, uses_comma)
    remarks.once(cells, is_read & numerals.may_be_code & ~numerals.has_point, _NEGATIVE)
    # Where the model knows that a column holds numbers, it names the bad rows itself.
    is_stray = is_measured & cells.is_filled & ~is_read & ~cells.is_numeric
    if is_stray.any():
        is_stray &= ~matches(values, r"(?i)^[-+]?(inf(inity)?|\d*\.\d+)$")
    remarks.once(cells, is_stray, "is text among numbers")
    remarks.once(cells, is_measured & cells.is_gap, "is read as a blank")
    return blanked(values, is_measured & cells.is_gap)


def _has_many(cells: Cells, is_number: Mask) -> Mask:
    """Whether the column has shown more than a few different numbers."""
    before = np.array([len(habit.numbers) for habit in cells.habits])
    is_new = np.zeros(len(is_number), np.bool_)
    for column in cells.having(is_number & cells.spread(before <= _FEW_VALUES)):
        span, known = cells.span(column), cells.habits[column].numbers
        entries = np.flatnonzero(is_number[span]) + span.start
        firsts = np.sort(np.unique(cells.at[entries], return_index=True)[1])
        for entry in entries[firsts]:
            if (text := cells.values[entry].as_py()[:_LONGEST_NUMBER]) not in known:
                known.append(text)
                is_new[entry] = True
            if len(known) > _FEW_VALUES:
                break
    return cells.visible(is_new, before) > _FEW_VALUES


def _with_a_late_unit(cells: Cells, is_bare: Mask, has_unit: Mask) -> Mask:
    is_late = np.zeros(len(has_unit), np.bool_)
    for column in cells.having(has_unit):
        span = cells.span(column)
        most = _LONG_BARE_IF_BINNED if cells.is_numeric[span.start] else _LONG_BARE
        bare = cells.seen_before(Trait.BARE_NUMBER, is_bare, column, has_unit)
        if not cells.habits[column].unit and bare >= most:
            is_late[span] = has_unit[span]
    return is_late


def _in_other_units(cells: Cells, units: Any, has_unit: Mask, remarks: Remarks) -> Mask:
    """A column loses its first unit, unless others come with it: 5 kg and 300 g both stay text."""
    is_other = np.zeros(len(units), np.bool_)
    firsts = {}
    for column in cells.having(has_unit):
        span = cells.span(column)
        firsts[column] = span.start + int(has_unit[span].argmax())
        unit = cells.habits[column].unit or units[firsts[column]].as_py()
        is_other[span] = has_unit[span] & mask(pc.not_equal(units[span], unit))
    is_mixed = (cells.visible(is_other) > 0) | cells.has_units_in_states
    for column, first in firsts.items():
        habit, span = cells.habits[column], cells.span(column)
        if habit.unit:
            continue
        if is_mixed[first]:
            is_other[span] = has_unit[span]
        else:
            habit.unit = units[first].as_py()
            name = quoted(cells.names[column])
            remarks.say(f"Column {name} is read without its {quoted(habit.unit)}.")
    return is_other


def _decimal_marks(
    cells: Cells, numerals: Numerals, is_number: Mask, layout: Layout, remarks: Remarks
) -> tuple[Mask, Mask]:
    """Where commas mark decimals, and which numbers cannot be read without knowing that.

    A column has the mark that it has shown more often, or else the one that nearly all others have.
    With neither, a point marks decimals, except between semicolons, which go with commas.
    """
    points = cells.seen(Trait.POINT, numerals.shows_point)
    commas = cells.seen(Trait.COMMA, numerals.shows_comma)
    all_points = cells.seen_anywhere(Trait.SETTLED_POINT, is_number & numerals.shows_point)
    all_commas = cells.seen_anywhere(Trait.SETTLED_COMMA, is_number & numerals.shows_comma)
    if layout.decimal:
        return np.full(len(is_number), layout.decimal == "comma"), np.zeros_like(is_number)
    others_use_comma = are_mostly(all_commas, all_commas + all_points)
    uses_comma = np.where(points == commas, others_use_comma, commas > points)
    is_open = (points == commas) & ~others_use_comma
    is_open &= ~are_mostly(all_points, all_commas + all_points)
    is_open &= is_number & numerals.by_comma & ~cells.is_state

    is_unclear = is_open & numerals.has_comma
    remarks.refuse(cells, is_unclear, _COMMA)
    if (has_open_point := is_open & numerals.by_point & numerals.has_point).any():
        has_open_point &= matches(numerals.bare, r"\d$")
        if layout.delimiter == ";":
            remarks.refuse(cells, has_open_point, _POINT)
        else:
            remarks.guess(cells, has_open_point, _POINT, "decimals")
    # Only a feed gets here with such numbers. Few who separate by commas mark decimals with them.
    return uses_comma, is_unclear & (layout.delimiter != ",")
