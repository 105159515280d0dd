"""CSV, TSV and their kin. Every cell stays text."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from prequent.tabular.batch import Batch, Note
from prequent.tabular.layout import Dialect, Header, Layout, find_header, sample_of
from prequent.tabular.margins import Totals, is_units_row
from prequent.tabular.splitting import Splitter

_ROWS_UNDER_UNITS = 50


def read_delimited(
    first: list[str],
    later: Iterable[list[str]],
    dialect: Dialect,
    layout: Layout,
    note: Note,
    states: Collection[str],
) -> Iterator[Batch]:
    """A batch for each block of lines, so that a slow pipe's rows go on as they come."""
    sample = sample_of(first, layout)
    header = find_header(sample, dialect, layout)
    if not layout.header_line and any(line.strip() for line in first[: header.line - 1]):
        note(f"The header is on line {header.line:,}; what stands above it was skipped.")
    if unnamed := [str(at) for at, name in enumerate(header.names, 1) if not name]:
        note(f"Left out, with no name in the header: column {', '.join(unnamed)}.")
    line = _first_row(sample, dialect, header, note)
    splitter = Splitter(dialect, header, first[header.line - 1])
    totals = Totals(splitter.delimiter, states)
    # Lines whose meaning depends on what follows: an open quote, or what may be totals.
    held: list[str] = []
    for block in chain([first[line - 1 :]], later, [None]):
        if block is None and not held:
            return
        held += block or ()
        rows = splitter.rows(held, line, is_last=block is None)
        kept, end = len(rows.lines) - totals.count(rows.texts), rows.end
        if block is None:
            for total in rows.lines[kept:]:
                note(f"Line {total:,} holds totals, and was skipped.")
        elif kept < len(rows.lines):
            end = int(rows.lines[kept])
        malformed = [problem for problem in rows.malformed if problem.line < end]
        held, line = held[end - line :], end
        if kept or malformed:
            yield Batch(splitter.columns(rows.texts[:kept]), rows.lines[:kept].tolist(), malformed)


def _first_row(sample: list[str], dialect: Dialect, header: Header, note: Note) -> int:
    """The line after the header, and after any units."""
    line = dialect.line_after(sample, header.line)
    under = list(islice(dialect.records(sample[line - 1 :], trim=False).items(), _ROWS_UNDER_UNITS))
    if not under or not is_units_row(under[0][1], [cells for _, cells in under[1:]]):
        return line
    units = line + under[0][0] - 1
    note(f"Line {units:,} holds units, not a row, and was skipped.")
    return dialect.line_after(sample, units)
