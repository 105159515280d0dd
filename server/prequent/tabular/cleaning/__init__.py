"""Give cells the one spelling that the server reads: real blanks, plain numbers, ISO dates.

What a cell means depends on what its column has held. A file's cell goes by its column up to the
end of its block. A feed's goes by its column up to its own row, so that it does not matter which
rows came together. The rules are the same.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from prequent.tabular.base import Source
from prequent.tabular.batch import Batch, Note
from prequent.tabular.cleaning.cells import Cells, States
from prequent.tabular.cleaning.date_rules import with_iso_dates
from prequent.tabular.cleaning.habits import Habits, adopt, passed_on, shared_traits
from prequent.tabular.cleaning.number_rules import with_plain_numbers
from prequent.tabular.cleaning.remarks import FeedRemarks, FileRemarks, Remarks, Undecided
from prequent.tabular.layout import Layout
from prequent.tabular.origins import LINES_A_FILE
from prequent.tabular.texts import is_text


class Cleaner:
    """Cleans one source's batches. A file goes by its own cells first, and then by the others'."""

    def __init__(
        self, source: Source, habits: Habits | None = None, remarks: Remarks | None = None
    ) -> None:
        self._source, self._remarks = source, remarks or FileRemarks(source)
        self.habits = habits or {}
        """Those of the file that was cleaned last, which has `_delimiter`."""
        self._delimiter: str | None = None
        self._by_file: dict[int, Habits] = {}
        """Only for the files of the last batch."""
        self._unsettled: set[tuple[str | None, ...]] = set()
        """Each delimiter and columns about which the other files were asked in vain."""

    def clean(self, batch: Batch, states: States, numeric: Collection[str] = ()) -> Batch:
        """A value among its column's `states` is left as it is. `numeric` columns hold numbers.

        A column whose `states` are mostly text, or empty, has no numbers or dates rewritten.
        """
        if not ((rows := _texts_of(batch)).columns and batch.lines):
            return batch
        files = self._files_of(batch)
        if len(files) == 1:
            cleaned = self._clean_file(next(iter(files)), rows, states, numeric)
        else:
            parts = [self._clean_file(f, rows.take(at), states, numeric) for f, at in files.items()]
            cleaned = Batch.joined(parts).take(np.argsort(np.concatenate(list(files.values()))))
        self._by_file = {file: self._by_file[file] for file in files}
        return replace(batch, columns=batch.columns | cleaned.columns)

    def _files_of(self, batch: Batch) -> dict[int, Any]:
        """Each file's rows. In a mix, those with no delimiter count as one, which is quicker."""
        if not self._source.origins.files:
            return {0: None}
        files = np.asarray(batch.lines) // LINES_A_FILE
        if len(numbers := np.unique(files).tolist()) > 1:
            typed = [file for file in numbers if not self._source.delimiter_at(file * LINES_A_FILE)]
            files[np.isin(files, typed)] = -1
        return {file: np.flatnonzero(files == file) for file in np.unique(files).tolist()}

    def _clean_file(
        self, file: int, rows: Batch, states: States, numeric: Collection[str]
    ) -> Batch:
        def cleaned(rows: Batch, habits: Habits, remarks: Remarks) -> Batch:
            layout = replace(
                self._source.layout, delimiter=self._source.delimiter_at(rows.lines[0])
            )
            cells = Cells(rows, states, numeric, habits)
            return Batch(_cleaned(cells, layout, remarks), rows.lines)

        self._turn_to(file, self._source.delimiter_at(rows.lines[0]))
        try:
            return cleaned(rows, self.habits, self._remarks)
        except Undecided:
            # A file of one day, 01/03/2024, cannot show its order. That of the 13th does.
            question = (self._delimiter, *rows.columns)
            for head in () if question in self._unsettled else self._source.heads():
                shown: Habits = {}
                if (texts := _texts_of(head)).columns:
                    cleaned(texts, shown, FeedRemarks(lambda _: None, ()))
                shared = shared_traits(self._delimiter, self._source.delimiter_at(head.lines[0]))
                adopt(self.habits, next(iter(rows.columns)), passed_on(shown, shared), shared)
                with suppress(Undecided):
                    return cleaned(rows, self.habits, self._remarks)
            self._unsettled.add(question)
            raise

    def _turn_to(self, file: int, delimiter: str | None) -> None:
        if not self._by_file:
            self._by_file[file] = self.habits
        elif file not in self._by_file:
            self._by_file[file] = passed_on(self.habits, shared_traits(delimiter, self._delimiter))
        self.habits, self._delimiter = self._by_file[file], delimiter


def _texts_of(batch: Batch) -> Batch:
    return Batch({n: c for n, c in batch.columns.items() if is_text(c.type)}, batch.lines)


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
