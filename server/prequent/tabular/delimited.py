"""CSV, TSV and their kin. Every cell stays text."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from prequent.errors import counted
from prequent.tabular.batch import Batch, Note, Problem
from prequent.tabular.layout import Layout, find_dialect, find_header

_SAMPLE_LINES = 500


def read_delimited(
    first: list[str], later: Iterable[list[str]], layout: Layout, note: Note
) -> Iterator[Batch]:
    """A batch for each block of lines, so that a slow pipe's rows go on as they come.

    Python's reader splits the cells, as DuckDB's cannot follow a pipe or give each row's line.
    """
    sample = first[: _SAMPLE_LINES + (layout.header_line or 0)]
    dialect = find_dialect(sample, layout)
    header = find_header(sample, dialect, layout)
    title, width = header.line - 1, len(header.names)
    if not layout.header_line and any(line.strip() for line in first[:title]):
        note(f"The header is on line {header.line:,}; what stands above it was skipped.")
    if unnamed := [str(at) for at, name in enumerate(header.names, 1) if not name]:
        note(f"Left out, with no name in the header: column {', '.join(unnamed)}.")
    block_end = 0

    def blocks() -> Iterator[list[str]]:
        nonlocal block_end
        for block in chain([first[title:]], later):
            block_end += len(block)
            yield block

    reader = dialect.reader(chain.from_iterable(blocks()))
    header_cells = next(reader)
    cells: list[str] = []
    lines: list[int] = []
    malformed: list[Problem] = []
    while True:
        line = title + reader.line_num + 1
        try:
            record = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            malformed.append(_problem(line, title + reader.line_num, f"broken quoting ({error})"))
        else:
            is_usual = len(record) == width and record[0].strip()
            if record == header_cells and width > 1:
                pass  # files that were joined end to end
            elif is_usual or "".join(record).strip():
                if is_usual or (len(record) >= width and not "".join(record[width:]).strip()):
                    cells += record[:width]
                    lines.append(line)
                else:
                    reason = f"{counted(len(record), 'cell')}, where the header has {width}"
                    malformed.append(Problem(line, reason))
        if reader.line_num == block_end:
            yield _batch(header.names, cells, lines, malformed)
            cells, lines, malformed = [], [], []


def _problem(first_line: int, last_line: int, reason: str) -> Problem:
    if last_line > first_line:
        reason += f", which runs on to line {last_line:,}"
    return Problem(first_line, reason, last_line - first_line + 1)


def _batch(names: list[str], cells: list[str], lines: list[int], malformed: list[Problem]) -> Batch:
    by_row, starts = pa.array(cells, pa.string()), np.arange(0, len(cells), len(names))
    # A column with no name is a margin, or the index that pandas and R write.
    columns = {name: by_row.take(starts + at) for at, name in enumerate(names) if name}
    return Batch(columns, lines, malformed)
