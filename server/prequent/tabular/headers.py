"""Which of a delimited file's first lines names its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from prequent.errors import InvalidInput, quoted
from prequent.tabular.dates import DATE
from prequent.tabular.dialects import Dialect
from prequent.tabular.formulas import unguarded
from prequent.tabular.layout import Layout
from prequent.tabular.numbers import are_numbers
from prequent.tabular.texts import Mask, matches

_FEWEST_RECURRING = 3
"""Fewer columns may all have their own name as a value, as `rain` and `wet` do."""


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    written: list[str]
    """The names as the file spells them."""
    has_row_labels: bool = False
    """R leaves their column out of the header. Here it has an empty name."""


def find_header(sample: Sequence[str], dialect: Dialect, layout: Layout) -> Header:
    """The first record that is as wide as most are. What stands above it is a title."""
    records = dialect.records(sample)
    if not records:
        raise InvalidInput("it holds no rows")
    widths = Counter(map(len, records.values()))
    width = max(widths, key=lambda width: (widths[width], width))
    widest = next(at for at, cells in records.items() if len(cells) >= width)
    rows = [cells for at, cells in records.items() if at >= widest]
    has_row_labels = layout.header_line in (None, widest - 1)
    has_row_labels &= _lacks_only_labels(records.get(widest - 1, []), rows)
    line = layout.header_line or (widest - 1 if has_row_labels else widest)
    if line not in records:
        raise InvalidInput(f"--header-line is {line:,}, but that line holds no names")
    written = ["", *records[line]] if has_row_labels else records[line]
    composed = [unicodedata.normalize("NFC", name) for name in written]
    names = unguarded(pa.array(composed)).to_pylist()
    if not layout.header_line:
        _refuse_short_header(line, names, records.get(line - 1, []))
        _refuse_row(line, written, rows)
    if not layout.delimiter:
        _refuse_doubtful_delimiter(line, names, sample[line - 1], dialect)
    [(name, uses)] = Counter(filter(None, names)).most_common(1)
    if uses > 1:
        raise InvalidInput(f"the header on line {line:,} has {uses} columns named {quoted(name)}")
    return Header(line, names, written, has_row_labels)


def _lacks_only_labels(above: list[str], rows: list[list[str]]) -> bool:
    """Whether names stand above rows that are one cell wider, and each begin with their own."""
    if len(above) < 2 or len(above) != len(rows[0]) - 1 or not all(above):
        return False
    if len({row[0] for row in rows}) < len(rows):
        return False
    # Otherwise a title with commas in it would pass for the names.
    is_data = _are_values(rows[0]) | _recur(rows[0], rows)
    return bool(is_data[0] or 2 * is_data.sum() >= len(above))


def _are_values(cells: Sequence[str]) -> Mask:
    texts = pa.array(cells, pa.string())
    return are_numbers(texts) | matches(texts, DATE)


def _recur(cells: list[str], rows: list[list[str]]) -> list[bool]:
    """For each cell, whether its column has it in a row that is not the same throughout."""
    others = [row for row in rows if row[1:] != cells[1:]]
    return [
        bool(cell) and any(row[at : at + 1] == [cell] for row in others)
        for at, cell in enumerate(cells)
    ]


def _refuse_short_header(line: int, names: Sequence[str], above: Sequence[str]) -> None:
    if len(above) > max(len(names) / 2, 1):
        raise InvalidInput(
            f"line {line - 1:,} has {len(above)} cells and the rows have {len(names)}; if it is "
            f"the header, name every column, and if it is a title, pass --header-line {line}"
        )


def _refuse_row(line: int, names: list[str], rows: list[list[str]]) -> None:
    """Half of it is numbers, dates and words that come again below, or all is such words."""
    is_value, named = _are_values(names), sum(map(bool, names))
    is_data = is_value | _recur(names, rows)
    if is_value.any():
        is_row = 2 * is_data.sum() >= named
    else:
        is_row = is_data.sum() == named >= _FEWEST_RECURRING
    if is_row:
        shown = names[is_value.argmax() if is_value.any() else is_data.argmax()]
        raise InvalidInput(
            f"line {line:,} looks like a row, not a header, as it holds {quoted(shown)}; "
            f"add a line of column names, or pass --header-line {line} if these are the names"
        )


def _refuse_doubtful_delimiter(line: int, names: list[str], text: str, dialect: Dialect) -> None:
    unquoted = re.sub(r'"[^"]*"', "", text).strip()
    for other in ";\t,|" if len(names) == 1 else ";\t":
        if other != dialect.delimiter and unquoted.count(other) >= max(len(names) - 2, 1):
            raise InvalidInput(
                f"the cells of line {line:,} may be separated by {dialect.delimiter!r} or by "
                f"{other!r}; say which with --delimiter"
            )
