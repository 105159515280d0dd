"""Clean cells as a file's are cleaned, but so that it does not matter which rows came together.

A file's cleaner goes by what most of a column holds. So here numbers, words and the rest are each
given to it as a column of their own, and what it would have to guess is kept from it.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.tabular import Batch, Cleaner, Source
from prequent.tabular.numbers import are_numbers
from prequent.tabular.texts import Distinct, Mask, matches

_DAY_OR_MONTH_FIRST = r"^\d\d?[-/]\d\d?[-/]\d\d"
_NO_UNIT = r"\d[eE]|[-+().,'\d\p{Z}\x{2013}\x{2019}]"
_NUMBERS, _WORDS, _OTHERS, _LEFT_ALONE = range(4)


def cleaned(
    batch: Batch,
    source: Source,
    states: Mapping[str, Collection[str]],
    numeric: Collection[str],
    units: dict[str, str],
) -> dict[str, Any]:
    """`units` has the first that each column showed, and grows. A number in another stays text."""
    cells = Distinct(batch, list(batch.columns), states)
    values = cells.written
    kinds = np.where(matches(values, r"\d"), _OTHERS, _WORDS)
    if source.is_delimited:
        kinds[is_number := are_numbers(values) & ~cells.is_state] = _NUMBERS
        kinds[_in_other_units(cells, is_number, units)] = _LEFT_ALONE
    if not source.layout.dates:
        kinds[matches(values, _DAY_OR_MONTH_FIRST)] = _LEFT_ALONE
    kinds[cells.is_state] = _LEFT_ALONE

    groups = cells.owner * 4 + kinds
    order = np.argsort(groups, kind="stable")
    keys, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    in_order = values.take(order)
    parts = {str(k): in_order.slice(*span) for k, *span in zip(keys, starts, sizes, strict=True)}
    given = {key: own for key, own in parts.items() if int(key) % 4 != _LEFT_ALONE}
    measured = [key for key in given if cells.names[int(key) // 4] in numeric]
    parts |= Cleaner(source).clean(Batch(given, batch.lines), {}, measured).columns
    joined = pa.concat_arrays([values[:0], *parts.values()])
    return cells.columns(joined.take(np.argsort(order)))


def _in_other_units(cells: Distinct, is_number: Mask, units: dict[str, str]) -> Mask:
    shown = pc.replace_substring_regex(cells.written, _NO_UNIT, "")
    is_other = is_number & matches(shown, ".")
    for column, name in cells.having(is_other):
        own = shown[span := cells.span(column)]
        unit = units.setdefault(name, own[int(is_other[span].argmax())].as_py())
        is_other[span] &= np.asarray(pc.not_equal(own, unit))
    return is_other
