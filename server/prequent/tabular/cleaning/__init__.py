"""Give cells the one spelling that the server reads: real blanks, plain numbers, ISO dates.

What a cell means depends on what its column has held. A file's cell goes by its column up to the
end of its block. A feed's goes by its column up to its own row, so that it does not matter which
rows came together. The rules are the same.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from prequent.tabular.batch import Batch, Note
from prequent.tabular.cleaning.cells import Cells, States
from prequent.tabular.cleaning.date_rules import with_iso_dates
from prequent.tabular.cleaning.habits import Habits
from prequent.tabular.cleaning.number_rules import with_plain_numbers
from prequent.tabular.cleaning.remarks import FeedRemarks, FileRemarks, Remarks
from prequent.tabular.layout import Layout
from prequent.tabular.source import Source
from prequent.tabular.texts import is_text


class Cleaner:
    """Cleans one file's batches."""

    def __init__(self, source: Source) -> None:
        self._source, self._remarks = source, FileRemarks(source)
        self._habits: Habits = {}

    def clean(self, batch: Batch, states: States, numeric: Collection[str] = ()) -> Batch:
        """A value among its column's `states` is left as it is. `numeric` columns hold numbers.

        A column whose `states` are mostly text, or empty, has no numbers or dates rewritten.
        """
        texts = {name: column for name, column in batch.columns.items() if is_text(column.type)}
        if not (texts and batch.lines):
            return batch
        cells = Cells(replace(batch, columns=texts), states, numeric, self._habits)
        layout = replace(self._source.layout, delimiter=self._source.delimiter)
        return replace(batch, columns=batch.columns | _cleaned(cells, layout, self._remarks))


def clean_row_by_row(
    batch: Batch,
    layout: Layout,
    states: States,
    numeric: Collection[str],
    habits: Habits,
    note: Note,
    possible_times: Collection[str] = (),
) -> dict[str, Any]:
    """For a feed, which stores the `habits` with its position. They are brought up to date."""
    cells = Cells(batch, states, numeric, habits, is_row_by_row=True)
    return _cleaned(cells, layout, FeedRemarks(note, possible_times))


def _cleaned(cells: Cells, layout: Layout, remarks: Remarks) -> dict[str, Any]:
    values = cells.values
    if layout.delimiter:  # other formats have one way to write a number
        values = with_plain_numbers(cells, layout, remarks)
    values = with_iso_dates(cells, values, layout, remarks)
    cells.keep_habits()
    return cells.columns(values)
