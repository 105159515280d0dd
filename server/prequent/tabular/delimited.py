"""CSV, TSV and their kin. Every cell stays text."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from prequent.tabular.batch import Batch, Note
from prequent.tabular.dialects import Dialect
from prequent.tabular.headers import find_header
from prequent.tabular.layout import Layout, sample_of
from prequent.tabular.margins import (
    ROWS_UNDER_UNITS,
    ColumnSums,
    LabelledTotals,
    is_units_row,
    looks_like_units,
)
from prequent.tabular.splitting import Splitter

_ROWS_JUDGED = 50


class Table:
    """Where the header, the rows and the totals of one delimited text are. Lines count from 1."""

    def __init__(
        self, sample: list[str], dialect: Dialect, layout: Layout, states: Collection[str] = ()
    ) -> None:
        self.header = header = find_header(sample, dialect, layout)
        self.splitter = Splitter(dialect, header, sample[header.line - 1])
        self.after_header = self.first_row = line = dialect.line_after(sample, header.line)
        under = dict(islice(dialect.records(sample[line - 1 :], trim=False).items(), _ROWS_JUDGED))
        top, *below = under.values() or [[]]
        self.units_line: int | None = None
        if is_units_row(top, below):
            self.units_line = line + min(under) - 1
            self.first_row = dialect.line_after(sample, self.units_line)
        self.is_settled = bool(top) and (
            len(below) >= ROWS_UNDER_UNITS or not looks_like_units(top)
        )
        """Whether the sample was long enough to show the first row."""
        self._labelled = LabelledTotals(self.splitter.delimiter, states)
        self._sums = ColumnSums(layout.decimal == "comma")

    def without_totals(self, texts: Any) -> tuple[dict[str, Any], int]:
        """The columns of the next rows, and their length.

        Last rows that may be totals are left out. If more rows follow, they must come again.
        """
        kept = len(texts) - self._labelled.count(texts)
        columns = self.splitter.columns(texts[:kept])
        if kept and self._sums.end_with_total(columns):
            return {name: cells[:-1] for name, cells in columns.items()}, kept - 1
        return columns, kept


def read_delimited(
    first: list[str],
    later: Iterable[list[str]],
    dialect: Dialect,
    layout: Layout,
    note: Note,
    states: Collection[str],
) -> Iterator[Batch]:
    """A batch for each block of lines, so that a slow pipe's rows go on as they come."""
    table = Table(sample_of(first, layout), dialect, layout, states)
    header, line = table.header, table.first_row
    if not layout.header_line and any(title.strip() for title in first[: header.line - 1]):
        note(f"The header is on line {header.line:,}; what stands above it was skipped.")
    if unnamed := [str(at) for at, name in enumerate(header.names, 1) if not name]:
        note(f"Left out, with no name in the header: column {', '.join(unnamed)}.")
    if table.units_line:
        note(f"Line {table.units_line:,} holds units, not a row, and was skipped.")
    # Lines whose meaning depends on what follows: an open quote, or what may be totals.
    held: list[str] = []
    for block in chain([first[line - 1 :]], later, [None]):
        if block is None and not held:
            return
        held += block or ()
        rows = table.splitter.rows(held, line, is_last=block is None)
        (columns, kept), end = table.without_totals(rows.texts), rows.end
        if block is None:
            for total in rows.lines[kept:]:
                note(f"Line {total:,} holds totals, and was skipped.")
        elif kept < len(rows.lines):
            end = int(rows.lines[kept])
        malformed = [problem for problem in rows.malformed if problem.line < end]
        held, line = held[end - line :], end
        if kept or malformed:
            yield Batch(columns, rows.lines[:kept].tolist(), malformed)
