"""The rows of a report that are no data: units under the header, and totals at the end."""

from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from prequent.tabular.numbers import BLANKS, GAPS, are_numbers
from prequent.tabular.texts import matches

_FEWEST_ROWS = 2
_MOST_TOTALS = 5
_TOTAL = (
    "(grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|total général|somme|totale"
    "|totaal|suma|summa|итого|всего|合计|合計|总计|합계"
)


def is_units_row(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It holds no number, has text where all rows below have numbers, and no text of theirs."""
    if len(row) < 2 or len(below) < _FEWEST_ROWS or any(cell[:1].isdigit() for cell in row):
        return False
    if are_numbers(pa.array(row)).any():
        return False
    nothing = {*BLANKS, *GAPS}
    columns = zip_longest(*below, fillvalue="")
    texts = [(cell, own) for cell, own in zip(row, columns, strict=False) if cell not in nothing]
    if any(cell in own for cell, own in texts):
        return False
    filled = [list(set(own) - nothing) for _, own in texts]
    over_numbers = sum(bool(own and are_numbers(pa.array(own)).all()) for own in filled)
    # One such cell beside other text is more likely a bad row.
    return over_numbers > 1 or over_numbers == len(texts) == 1


class Totals:
    """Finds a file's last rows, if they hold only a label such as Total, and numbers."""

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
        is_value = len(set(labels)) < totals or any(own in self._states for own in labels[:1])
        self._is_category = bool(is_among_rows or is_value or not self._has_rows)
        return 0 if self._is_category else totals

    def _label_of(self, row: str) -> str:
        cells = (cell.strip(' "') for cell in row.split(self._delimiter))
        return next(filter(None, cells))
