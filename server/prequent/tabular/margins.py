"""The rows of a report that are no data: units under the header, and totals at the end."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prequent.tabular.numbers import BLANKS, GAPS, UNIT, Numerals, are_numbers, to_floats
from prequent.tabular.texts import Mask, blanked, mask, matches

ROWS_UNDER_UNITS = 2
"""It takes so many rows to tell units from a row."""
_MOST_TOTALS = 5
_MOST_SUMMED_COLUMNS, _ROWS_JUDGED, _FEWEST_TERMS, _ROUNDING = 12, 50, 10, 1e-12
_NOTHING = (*BLANKS, *GAPS)
_RULE = re.compile(":?-{3,}:?")
"""Markdown and SQL shells draw one under the header."""
_TOTAL = (
    "(grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|total général|somme|totale"
    "|totaal|suma|summa|итого|всего|合计|合計|总计|합계"
)


def looks_like_units(row: Sequence[str]) -> bool:
    """For a row with too few below it: it has no number, but a blank, brackets or a unit."""
    return _may_be_units(row) and bool(matches(pa.array(row), rf"^(|-|[\[(].*|{UNIT})$").any())


def _may_be_units(row: Sequence[str]) -> bool:
    if len(row) < 2 or any(cell[:1].isdigit() for cell in row):
        return False
    return not are_numbers(pa.array(row)).any()


def is_units_row(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It holds no number, has text where all rows below have numbers, and no text of theirs."""
    if any(row) and all(map(_RULE.fullmatch, filter(None, row))):
        return True
    if len(below) < ROWS_UNDER_UNITS or not _may_be_units(row):
        return False
    nothing = set(_NOTHING)
    columns = zip_longest(*below, fillvalue="")
    texts = [
        (cell, under) for cell, under in zip(row, columns, strict=False) if cell not in nothing
    ]
    if any(cell in under for cell, under in texts):
        return False
    filled = [list(set(under) - nothing) for _, under in texts]
    over_numbers = sum(bool(cells and are_numbers(pa.array(cells)).all()) for cells in filled)
    # One such cell beside other text is more likely a bad row.
    return over_numbers > 1 or over_numbers == len(texts) == 1


class LabelledTotals:
    """Finds a file's last rows, if they hold only a label such as Total, and numbers.

    A label that an earlier row has, that comes twice or that the model knows is a category.
    """

    def __init__(self, delimiter: str, states: Collection[str]) -> None:
        """A label that is among the model's `states` is a category."""
        self._delimiter, self._states = delimiter, states
        gap = rf"\x{{{ord(delimiter):x}}}"
        self._label = rf'(?i)^[ "{gap}]*({_TOTAL}):?[ "]*{gap}'
        self._summary = rf'(?i)^[ "{gap}]*({_TOTAL}|average|mean):?[ "]*{gap}(\PL|\de)*\d\PL*$'
        self._has_rows = self._is_category = False

    def count(self, rows: Any) -> int:
        """How many of the last `rows`, which are lines of text, are totals if no row follows."""
        if self._is_category or not len(rows):
            return 0
        is_labelled = matches(rows, self._label)
        is_summary = matches(rows[-_MOST_TOTALS - 1 :], self._summary)
        run = is_labelled[len(rows) - np.cumprod(is_summary[::-1]).sum() :]
        # An average counts only under a total, since it is a common rating too.
        totals = len(run) - int(run.argmax()) if run.any() else 0
        self._has_rows |= totals < len(rows)
        # A label that also stands among the rows is one of its column's values.
        is_among_rows = is_labelled[: len(rows) - totals].any() or totals > _MOST_TOTALS
        labels = list(map(self._label_of, rows[len(rows) - totals :].to_pylist()))
        is_value = len(set(labels)) < totals or any(name in self._states for name in labels[:1])
        self._is_category = bool(is_among_rows or is_value or not self._has_rows)
        return 0 if self._is_category else totals

    def _label_of(self, row: str) -> str:
        cells = (cell.strip(' "') for cell in row.split(self._delimiter))
        return next(filter(None, cells))


class ColumnSums:
    """Finds a last row that has no label, but holds the sums of the rows above it.

    They must be exact to 12 digits, so rounded totals, and those of under ten rows, stay a row.
    """

    def __init__(self, has_decimal_commas: bool) -> None:
        self._are_plain = not has_decimal_commas
        self._summed: list[str] | None = None
        self._texts: list[str] = []
        # Each has a row for either decimal mark, since the marks are chosen later.
        self._sums: Any = 0.0
        self._largest: Any = 0.0
        self._terms: Any = 0

    def end_with_total(self, columns: dict[str, Any]) -> bool:
        """Add up some rows. The last is left out if it is their total."""
        if self._summed is None:
            has_text = _are_text([cells[:_ROWS_JUDGED] for cells in columns.values()])
            self._texts = [name for name, text in zip(columns, has_text, strict=True) if text]
            others = [name for name, text in zip(columns, has_text, strict=True) if not text]
            self._summed = others[:_MOST_SUMMED_COLUMNS]
        if not self._summed:
            return False
        numbers = self._numbers(pa.concat_arrays([columns[name] for name in self._summed]))
        numbers = numbers.reshape(len(numbers), len(self._summed), -1)
        with np.errstate(all="ignore"):
            self._add(numbers[..., :-1])
            if self._are_sums(numbers[..., -1]) and self._lacks_text(columns):
                return True
            self._add(numbers[..., -1:])
        return False

    def _numbers(self, texts: Any) -> NDArray[np.float64]:
        texts = blanked(texts, mask(pc.is_in(texts, pa.array(_NOTHING))))
        if self._are_plain:
            with suppress(pa.ArrowInvalid):
                return np.asarray(texts.cast(pa.float64()))[None]
        self._are_plain = False
        coded = texts.dictionary_encode("encode")
        readings = [to_floats(plain) for plain in Numerals(coded.dictionary).under_each_mark()]
        return np.array(readings)[:, np.asarray(coded.indices)]

    def _add(self, numbers: NDArray[np.float64]) -> None:
        sizes = np.abs(numbers)
        self._sums = self._sums + np.nansum(numbers, axis=-1)
        self._largest = np.maximum(self._largest, np.fmax.reduce(sizes, axis=-1, initial=0))
        self._terms = self._terms + (sizes > 0).sum(axis=-1)

    def _are_sums(self, last: NDArray[np.float64]) -> bool:
        """Chance is ruled out by an exact sum of many terms, and a blank or a second."""
        is_blank, sizes = np.isnan(last), np.abs(self._sums)
        fits = np.abs(last - self._sums) < _ROUNDING * np.maximum(sizes, self._largest)
        fits |= last == self._sums
        # A value that doubles from row to row fits too, but is only twice the largest.
        exceeds = sizes > (2 + _ROUNDING) * self._largest
        telling = (fits & exceeds & (self._terms >= _FEWEST_TERMS)).sum(axis=1)
        is_enough = telling > np.where(is_blank.any(axis=1) | bool(self._texts), 0, 1)
        return bool(((fits | is_blank).all(axis=1) & is_enough).any())

    def _lacks_text(self, columns: dict[str, Any]) -> bool:
        are_blank = all(columns[name][-1].as_py() in _NOTHING for name in self._texts)
        return are_blank and not _are_text([cells[-1:] for cells in columns.values()]).any()


def _are_text(columns: Sequence[Any]) -> Mask:
    """For each of some equally long columns, whether it has more text than numbers."""
    cells = pa.concat_arrays(columns)
    is_number = are_numbers(cells)
    is_text = ~is_number & ~mask(pc.is_in(cells, pa.array(_NOTHING)))
    texts, numbers = (kind.reshape(len(columns), -1).sum(axis=1) for kind in (is_text, is_number))
    return np.asarray(texts > numbers)
